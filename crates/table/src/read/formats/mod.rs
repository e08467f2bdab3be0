//! Recognises a format by its content, and opens it.

mod arff;
mod blocks;
mod delimited;
mod fields;
mod json;
mod members;
mod outline;
mod parquet;
mod parquet_durations;
mod parquet_values;
mod separator;
mod workbook;
mod workbook_values;
mod zeek;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use foldhash::{HashMap, HashSet};

use self::blocks::Text;
use super::grid::Grid;
use super::pipeline::Source;
use super::{Container, DateOrder, Input, Kind, Options, ReadError, Remarks, Stream};

pub(crate) struct Opened {
    pub container: Container,
    pub description: String,
    pub title: Option<String>,
    pub has_header: bool,
    pub names: Vec<String>,
    /// The kinds that the file itself declares, by position.
    pub kinds: Vec<Option<Kind>>,
    /// The order that the file itself declares.
    pub date_order: Option<DateOrder>,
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
            date_order: None,
            trusts_points: true,
            remarks: Remarks::default(),
            sample,
            source: Box::new(source),
        }
    }
}

pub(crate) fn open(mut input: Input, options: &Options) -> Result<Opened, ReadError> {
    let mut magic = Vec::new();
    let stream: &mut dyn Read = match &mut input {
        Input::File(file) => file,
        Input::Stream(stream) => stream,
    };
    stream.take(8).read_to_end(&mut magic).map_err(stream_error)?;
    match options.container.map_or_else(|| by_magic(&magic), |given| Ok(Some(given)))? {
        Some(Container::Parquet) => parquet::open(seekable(&magic, input)?, options),
        Some(Container::Workbook) => workbook::open(seekable(&magic, input)?, options),
        container => {
            let text = Text::open(rejoin(magic, input))?;
            match container.unwrap_or_else(|| by_text(text.head())) {
                Container::Zeek => zeek::open(text),
                Container::Json => json::open(text),
                Container::Arff => arff::open(text),
                _ => delimited::open(text, options),
            }
        }
    }
}

fn by_magic(magic: &[u8]) -> Result<Option<Container>, ReadError> {
    match magic {
        // A table may have a column named PAR1, but then text follows.
        [b'P', b'A', b'R', b'1', 0..=8 | 0x0e..=0x1f, ..] => Ok(Some(Container::Parquet)),
        [b'P', b'K', 3, 4, ..] => Ok(Some(Container::Workbook)),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Err(ReadError::NotATable(
            "it is an old Office file, or has a password; save it as xlsx or CSV, with none",
        )),
        [b'%', b'P', b'D', b'F', b'-', ..] => Err(ReadError::NotATable("it is a PDF")),
        _ => Ok(None),
    }
}

fn by_text(head: &[u8]) -> Container {
    if zeek::is_zeek(head) {
        Container::Zeek
    } else if arff::is_arff(head) {
        Container::Arff
    } else if json::is_json(head) {
        Container::Json
    } else {
        Container::Delimited
    }
}

fn rejoin(magic: Vec<u8>, rest: Input) -> Stream {
    let rest = match rest {
        Input::File(file) => Box::new(file),
        Input::Stream(stream) => stream,
    };
    Box::new(Cursor::new(magic).chain(rest))
}

fn seekable(magic: &[u8], rest: Input) -> Result<File, ReadError> {
    match rest {
        Input::File(file) => Ok(file),
        Input::Stream(stream) => {
            let mut file = tempfile::tempfile()?;
            io::copy(&mut magic.chain(stream), &mut file).map_err(stream_error)?;
            Ok(file)
        }
    }
}

/// An error that is not the system's is a decompressor's.
fn stream_error(error: io::Error) -> ReadError {
    if error.raw_os_error().is_some() { error.into() } else { damaged("stream", error) }
}

fn damaged(format: &'static str, cause: impl ToString) -> ReadError {
    ReadError::Damaged { format, cause: cause.to_string() }
}

/// The decoders of binary formats panic on some damaged files.
fn without_panic<T, E: ToString>(
    format: &'static str,
    read: impl FnOnce() -> Result<T, E>,
) -> Result<T, ReadError> {
    thread_local!(static IS_GUARDED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    static QUIETENED: Once = Once::new();
    // Such a panic becomes an error, so it must not be printed as a crash too.
    QUIETENED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                usual(info);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    outcome
        .map_err(|_| damaged(format, "its parts contradict each other"))?
        .map_err(|error| damaged(format, error))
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
