//! What one input holds, by its first bytes and its columns.

use std::fs::File;
use std::path::Path;

use flowsift_table::{Input, ReadError, Reader};

use crate::capture::is_capture;
use crate::schema::Schema;
use crate::source::{self, Peeked, Progress};
use crate::{Forced, Options, Problem};

pub enum Content {
    Capture(Peeked),
    /// NetFlow, IPFIX or sFlow messages, back to back.
    Exports(Peeked),
    Table(Box<Reader>, &'static Schema),
}

impl Content {
    pub fn open(
        path: &Path,
        options: &Options,
        progress: Option<&Progress>,
    ) -> Result<Self, Problem> {
        let mut source = source::open(path, progress.unwrap_or(&Progress::default()))?;
        if let Some(fault) = source.fault.take_if(|fault| fault.raw_os_error().is_some()) {
            return Err(fault.into());
        }
        let is_exports = flowsift_netflow::recognise(&source.head).is_some();
        let (schema, container) = match options.forced {
            None | Some(Forced::Capture | Forced::Exports) if is_capture(&source.head) => {
                return Ok(Self::Capture(source));
            }
            None | Some(Forced::Exports) if is_exports => return Ok(Self::Exports(source)),
            Some(Forced::Capture) => return Err(Problem::NotAsForced("a pcap or pcapng capture")),
            Some(Forced::Exports) => {
                return Err(Problem::NotAsForced("a capture, nor NetFlow v5, v9, IPFIX or sFlow"));
            }
            Some(Forced::Schema(schema)) => (Some(schema), None),
            Some(Forced::Container(container)) => (None, Some(container)),
            None => (None, None),
        };

        let damage = source.fault.as_ref().map(ToString::to_string);
        let looks = source::describe(&source.head);
        // These are read out of order, and a stream would first have to be copied.
        let needs_seeking = source.head.starts_with(b"PAR1") || source.head.starts_with(b"PK");
        let is_plain_file = !source.is_compressed && !source::is_stdin(path) && path.is_file();
        let input = match is_plain_file && needs_seeking {
            true => Input::File(File::open(path)?),
            false => Input::Stream(source.into_stream()),
        };
        let table_options = flowsift_table::Options { container, ..options.table.clone() };
        let mut reader = Reader::open(input, &table_options).map_err(|error| match error {
            _ if let Some(cause) = damage => Problem::DamagedArchive(cause),
            ReadError::Empty => Problem::Unrecognised(looks.unwrap_or("empty".into())),
            ReadError::NotATable(cause) => {
                Problem::Unrecognised(looks.unwrap_or(format!("no table ({cause})")))
            }
            other => other.into(),
        })?;
        let schema = Schema::of(&mut reader, schema);
        Ok(Self::Table(Box::new(reader), schema))
    }
}
