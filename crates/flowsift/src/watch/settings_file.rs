//! `--config`: a TOML file whose keys are the long options, and `source`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, ValueHint};
use toml::{Spanned, Value};

use super::arguments::split_source;
use crate::arguments::{Arguments, Command};
use crate::reading::read_text;

/// The command line, with the file's settings put ahead of its own.
pub fn with_settings_file(arguments: Arguments) -> Result<Arguments> {
    let Command::Watch(watch) = &arguments.command else { return Ok(arguments) };
    let Some(path) = &watch.config else { return Ok(arguments) };
    let name = path.display();
    let text = read_text(path).with_context(|| name.to_string())?;
    let at = |offset: usize| {
        format!(
            "{name}, line {}",
            1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
        )
    };
    let settings: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(|error| {
        anyhow!("{}: {}", at(error.span().map_or(0, |span| span.start)), error.message())
    })?;

    let folder = path.parent().unwrap_or(Path::new(""));
    let (mut options, mut source, mut keys) = (Vec::new(), None, Vec::new());
    for (written, value) in &settings {
        let key =
            written.get_ref().trim().trim_start_matches("--").to_lowercase().replace('_', "-");
        let place = at(written.span().start);
        match value {
            _ if keys.contains(&key) => bail!("{place}: {key} is set twice"),
            Value::String(text) if key == "source" => source = Some(source_in(folder, text)),
            _ if key == "source" => {
                bail!("{place}: the source is one text in quotes, such as \"iface:eth0\"")
            }
            _ => options.extend(words(&key, value, folder).context(place)?),
        }
        keys.push(key);
    }

    let mut line: Vec<OsString> = std::env::args_os().collect();
    let after_command =
        line.iter().position(|word| word == "watch").map_or(line.len(), |at| at + 1);
    line.splice(after_command..after_command, options);
    let mut merged =
        Arguments::try_parse_from(line).map_err(first_line).with_context(|| name.to_string())?;
    merged.threads = arguments.threads.or(merged.threads);
    if let Command::Watch(watch) = &mut merged.command {
        watch.source = watch.source.take().or(source);
    }
    Ok(merged)
}

fn source_in(folder: &Path, text: &str) -> String {
    match split_source(text) {
        (kind, path) if kind == "follow" && !path.is_empty() => {
            format!("follow:{}", folder.join(path).display())
        }
        _ => text.into(),
    }
}

/// A setting as it would be typed. Paths count from the file's folder.
fn words(key: &str, value: &Value, folder: &Path) -> Result<Vec<OsString>> {
    let mut command = Arguments::command();
    command.build();
    let options =
        command.find_subcommand("watch").into_iter().flat_map(|watch| watch.get_arguments());
    let options: Vec<_> =
        options.filter(|it| !matches!(it.get_long(), None | Some("help" | "config"))).collect();
    let option = match (options.iter().find(|option| option.get_long() == Some(key)), value) {
        (_, Value::Table(_)) => {
            bail!("the file has no sections; take out [{key}], and leave its settings")
        }
        (Some(option), _) => option,
        (None, _) => {
            let known: Vec<_> = options.iter().filter_map(|option| option.get_long()).collect();
            bail!("there is no setting '{key}'; they are source, {}", known.join(", "))
        }
    };
    let is_repeatable = matches!(option.get_action(), clap::ArgAction::Append);
    let values = match value {
        Value::Boolean(is_on) if !option.get_action().takes_values() => {
            return Ok(is_on.then(|| format!("--{key}").into()).into_iter().collect());
        }
        _ if !option.get_action().takes_values() => bail!("{key} is true or false, without quotes"),
        Value::Array(values) if is_repeatable => &values[..],
        value => std::slice::from_ref(value),
    };
    let word = |value: &Value| {
        let mut word = OsString::from(format!("--{key}="));
        match value {
            Value::String(path) if option.get_value_hint() == ValueHint::AnyPath => {
                word.push(folder.join(path))
            }
            Value::String(text) => word.push(text),
            Value::Integer(number) => word.push(number.to_string()),
            _ => bail!("{key} takes text in quotes or a whole number"),
        }
        match Arguments::try_parse_from(["flowsift".into(), "watch".into(), word.clone()]) {
            Err(error) if error.kind() != ErrorKind::MissingRequiredArgument => {
                Err(first_line(error))
            }
            _ => Ok(word),
        }
    };
    values.iter().map(word).collect()
}

/// Without the advice that is about the command line.
fn first_line(error: clap::Error) -> anyhow::Error {
    let text = error.to_string();
    let lines: Vec<_> = text.lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
    anyhow!("{}", lines.join(" ").trim_start_matches("error: "))
}
