//! Recognises a format by its content, and opens it.

mod blocks;
mod delimited;
mod fields;
mod json;
mod members;
mod outline;
mod separator;
mod zeek;

use foldhash::{HashMap, HashSet};

use self::blocks::Text;
use super::grid::Grid;
use super::pipeline::Source;
use super::{Container, Input, Kind, Options, ReadError, Remarks};

pub(crate) struct Opened {
    pub container: Container,
    pub description: String,
    pub title: Option<String>,
    pub has_header: bool,
    pub names: Vec<String>,
    /// The kinds that the file itself declares, by position.
    pub kinds: Vec<Option<Kind>>,
    /// Whether 1.234 can be taken to have a decimal point.
    pub trusts_points: bool,
    pub remarks: Remarks,
    /// The first rows, which `source` gives again.
    pub sample: Grid,
    pub source: Box<dyn Source>,
}

impl Opened {
    fn new(
        container: Container,
        description: impl Into<String>,
        names: Vec<String>,
        sample: Grid,
        source: impl Source + 'static,
    ) -> Self {
        Self {
            container,
            description: description.into(),
            title: None,
            has_header: true,
            names,
            kinds: Vec::new(),
            trusts_points: true,
            remarks: Remarks::default(),
            sample,
            source: Box::new(source),
        }
    }
}

pub(crate) fn open(input: Input, options: &Options) -> Result<Opened, ReadError> {
    let text = Text::open(match input {
        Input::File(file) => Box::new(file),
        Input::Stream(stream) => stream,
    })?;
    match options.container.unwrap_or_else(|| recognise(text.head())) {
        Container::Zeek => zeek::open(text),
        Container::Json => json::open(text),
        _ => delimited::open(text, options),
    }
}

fn recognise(head: &[u8]) -> Container {
    if zeek::is_zeek(head) {
        Container::Zeek
    } else if json::is_json(head) {
        Container::Json
    } else {
        Container::Delimited
    }
}

/// The name of a column that has none, counting from 0.
pub(crate) fn placeholder(column: usize) -> String {
    format!("column_{}", column + 1)
}

/// Names the unnamed, and numbers repeats as pandas does: `x`, `x.1`.
fn unique_names(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let names: Vec<_> = names.into_iter().map(|name| name.trim().to_owned()).collect();
    let written: HashSet<&String> = names.iter().collect();
    let mut repeats = HashMap::<String, usize>::default();
    let unique = |(column, name): (usize, &String)| {
        let name = if name.is_empty() { placeholder(column) } else { name.clone() };
        let count = repeats.entry(name.clone()).or_default();
        loop {
            *count += 1;
            let numbered = format!("{name}.{}", *count - 1);
            if *count == 1 {
                return name;
            } else if !written.contains(&numbered) {
                return numbered;
            }
        }
    };
    names.iter().enumerate().map(unique).collect()
}

/// Why a row of the wrong width is bad.
fn misfit(found: usize, expected: usize) -> String {
    format!("it has {found} field{}, not {expected}", if found == 1 { "" } else { "s" })
}
