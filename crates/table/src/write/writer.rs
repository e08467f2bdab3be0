//! Writes rows in order, formatting them on all threads.

use std::io::{self, Write};

use parquet::errors::ParquetError;
use rayon::prelude::*;

use super::cells::announced;
use super::parquet::{Columns, ParquetFile};
use super::{Layout, csv, jsonl};

const ROWS_PER_TASK: usize = 256;
/// Bounds the memory for formatted rows, however many come in one call.
const TASKS_PER_ROUND: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    JsonLines,
    Parquet,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Parquet(ParquetError),
}

/// Keeps the kind, by which a closed pipe is known.
impl From<WriteError> for io::Error {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Io(cause) => cause,
            other => Self::other(other),
        }
    }
}

impl From<ParquetError> for WriteError {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(cause) => match cause.downcast() {
                Ok(io_error) => Self::Io(*io_error),
                Err(other) => Self::Parquet(ParquetError::External(other)),
            },
            other => Self::Parquet(other),
        }
    }
}

enum Sink<W: Write, L: Layout> {
    Text { out: W, push_row: fn(&mut Vec<u8>, &L, &L::Row), buffers: Vec<Vec<u8>> },
    Parquet(Box<ParquetFile<W>>),
}

pub struct Writer<W: Write, L: Layout> {
    sink: Sink<W, L>,
    layout: L,
}

impl<W: Write + Send, L: Layout> Writer<W, L> {
    /// The columns are taken from `example`, which is not written.
    pub fn new(
        mut out: W,
        format: Format,
        layout: L,
        example: &L::Row,
    ) -> Result<Self, WriteError> {
        let example = Columns::from_rows(&layout, std::slice::from_ref(example));
        let buffers = vec![Vec::new(); TASKS_PER_ROUND];
        let sink = match format {
            Format::Csv => {
                out.write_all(&csv::header(example.columns.iter().map(|column| &*column.name)))?;
                Sink::Text { out, push_row: csv::push_row, buffers }
            }
            Format::JsonLines => Sink::Text { out, push_row: jsonl::push_row, buffers },
            Format::Parquet => Sink::Parquet(Box::new(ParquetFile::new(out, &example)?)),
        };
        Ok(Self { sink, layout })
    }

    pub fn write(&mut self, rows: &[L::Row]) -> Result<(), WriteError> {
        let layout = &self.layout;
        for round in rows.chunks(ROWS_PER_TASK * TASKS_PER_ROUND) {
            let tasks = round.par_chunks(ROWS_PER_TASK).with_max_len(1);
            match &mut self.sink {
                Sink::Text { out, push_row, buffers } => {
                    let buffers = &mut buffers[..tasks.len()];
                    tasks.zip(&mut *buffers).for_each(|(rows, shared)| {
                        // Neighbouring buffers' lengths share a cache line; work on a local one.
                        let mut buffer = std::mem::take(shared);
                        buffer.clear();
                        announced(layout, rows).for_each(|row| push_row(&mut buffer, layout, row));
                        *shared = buffer;
                    });
                    buffers.iter().try_for_each(|buffer| out.write_all(buffer))?;
                }
                Sink::Parquet(file) => {
                    file.push(tasks.map(|rows| Columns::from_rows(layout, rows)).collect())?
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<(), WriteError> {
        match self.sink {
            Sink::Text { mut out, .. } => Ok(out.flush()?),
            Sink::Parquet(file) => Ok(file.finish()?),
        }
    }
}
