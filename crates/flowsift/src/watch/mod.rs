//! `flowsift watch`

mod arguments;
mod settings_file;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
pub use arguments::WatchArguments;
use clap::Parser;
use flowsift_detect::Policy;
use flowsift_detect::model::Model;
use flowsift_engine::monitor::Brief;
use flowsift_flow::{MeterSettings, Nanos};
use flowsift_live::{Interruption, Notice, Sensor, Settings, Source, Watch};
use flowsift_report::live::{Lines, Style};
pub use settings_file::with_settings_file;

use crate::arguments::{Arguments, Command};
use crate::live::EventFormat;
use crate::{console, formats};

/// What SIGHUP reads again.
struct Knowledge {
    model: Option<Model>,
    policy: Policy,
    meter: MeterSettings,
    history: Nanos,
    style: Style,
}

impl Knowledge {
    fn load(arguments: &WatchArguments) -> Result<Self> {
        let model =
            arguments.model.as_deref().map(|path| arguments.hardware.load(path)).transpose()?;
        let meter = arguments.meter.settings(model.as_ref());
        meter.validate()?;
        let by_ending = if formats::is_json(arguments.output.as_deref()) {
            EventFormat::Json
        } else {
            EventFormat::Text
        };
        let format = arguments.format.unwrap_or(by_ending);
        ensure!(
            !arguments.flows || format != EventFormat::Eve,
            "--flows needs --format text or json"
        );
        let names_applications = model.as_ref().is_some_and(|model| !model.classes().has_benign);
        let style = format.style(arguments.min_severity, arguments.flows || names_applications);
        Ok(Self {
            model,
            policy: arguments.knowledge.policy()?,
            meter,
            history: arguments.history,
            style,
        })
    }

    fn brief(&self) -> Brief<'_> {
        Brief { history: self.history, ..Brief::new(self.model.as_ref(), &self.policy, self.meter) }
    }
}

pub fn run(arguments: &WatchArguments) -> Result<()> {
    let (source, destination) = (arguments.source()?, arguments.destination()?);
    let mut knowledge = Knowledge::load(arguments)?;
    let output = arguments.output.as_deref().filter(|path| path.as_os_str() != "-");
    let out: Box<dyn Write + Send> = match output {
        Some(path) => Box::new(append_to(path, arguments, &source)?),
        None => Box::new(io::stdout()),
    };
    let tell = |notice| match notice {
        Notice::Progress(text) => console::say(&text),
        Notice::Warning(text) => console::warn(&[text]),
    };
    let (meter, state, metrics) =
        (knowledge.brief().meter, arguments.state.clone(), arguments.metrics);
    if let Some(broker) = destination {
        // The workers' model is not known here, and most need no more than this.
        let first_packets = meter.first_packets.max(MeterSettings::default().first_packets);
        let settings = Settings {
            source,
            meter: MeterSettings { first_packets, ..meter },
            state,
            metrics,
            tell,
        };
        return Ok(Sensor::start(settings, broker, arguments.workers)?.run()?);
    }

    let lines = Lines { out, style: knowledge.style };
    let mut watch = Watch::start(
        Settings { source, meter, state, metrics, tell },
        knowledge.model.as_ref(),
        lines,
    )?;
    while watch.run(knowledge.brief())? == Interruption::Reload {
        // Whatever else fails, a log that was rotated has to be let go.
        match output.map(open) {
            Some(Ok(file)) => watch.redirect(file),
            Some(Err(error)) => {
                console::warn(&[format!("{error:#}; the old file is still written")])
            }
            None => {}
        }
        let outcome = reload(&watch, arguments).map(|new| knowledge = new);
        watch.reloaded(outcome.map(|()| knowledge.style).map_err(|error| format!("{error:#}")));
    }
    Ok(())
}

fn reload(watch: &Watch, running: &WatchArguments) -> Result<Knowledge> {
    let Command::Watch(arguments) = with_settings_file(Arguments::try_parse()?)?.command else {
        bail!("the command has changed")
    };
    ensure!(
        arguments.is_wired_as(running),
        "the source and its options, output, format, state and metrics change only with a restart"
    );
    let knowledge = Knowledge::load(&arguments)?;
    knowledge.model.as_ref().map(|model| watch.check(model)).transpose()?;
    Ok(knowledge)
}

fn append_to(path: &Path, arguments: &WatchArguments, source: &Source) -> Result<File> {
    let followed = if let Source::Follow(path) = source { Some(path) } else { None };
    let read = [&arguments.model, &arguments.state, &arguments.config].into_iter().flatten();
    let mut read = read.chain(followed).chain(&arguments.knowledge.allow_list);
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    ensure!(
        !read.any(|input| real(input) == real(path)),
        "{}: is an input, and would be written to",
        path.display()
    );
    open(path)
}

fn open(path: &Path) -> Result<File> {
    File::options()
        .create(true)
        .append(true)
        .open(path)
        .with_context(|| format!("cannot write {}", path.display()))
}
