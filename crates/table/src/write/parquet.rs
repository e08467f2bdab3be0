//! Rows as Parquet, with the columns of each row group encoded in parallel.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};
use rayon::prelude::*;

use super::cells::announced;
use super::{Cells, Layout};

const ROWS_PER_GROUP: usize = 65_536;

#[derive(Clone, Copy)]
enum Kind {
    Integer,
    Real,
    Time,
    Text,
}

/// A run of one column's values, with Parquet's levels.
pub struct Column {
    pub name: String,
    kind: Kind,
    is_list: bool,
    integers: Vec<i64>,
    reals: Vec<f64>,
    text: Vec<u8>,
    text_ends: Vec<usize>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

/// Some rows, turned into columns.
#[derive(Default)]
pub struct Columns {
    pub columns: Vec<Column>,
    rows: usize,
    next: usize,
}

impl Columns {
    pub fn from_rows<L: Layout>(layout: &L, rows: &[L::Row]) -> Self {
        let mut columns = Self { rows: rows.len(), ..Self::default() };
        for row in announced(layout, rows) {
            columns.next = 0;
            layout.cells(row, &mut columns);
        }
        columns
    }

    #[inline]
    fn next(&mut self, name: &str, kind: Kind, is_list: bool) -> &mut Column {
        if self.next == self.columns.len() {
            self.columns.push(Column::new(name, kind, is_list, self.rows));
        }
        self.next += 1;
        &mut self.columns[self.next - 1]
    }
}

const fn number_kind(places: u32) -> Kind {
    if places == 0 { Kind::Integer } else { Kind::Real }
}

impl Cells for Columns {
    #[inline]
    fn number<const PLACES: u32>(&mut self, name: &str, value: Option<u64>) {
        let column = self.next(name, number_kind(PLACES), false);
        column.definitions.push(value.is_some().into());
        if let Some(value) = value {
            column.push_number::<PLACES>(value);
        }
    }

    fn numbers<const PLACES: u32>(
        &mut self,
        name: &str,
        values: Option<impl Iterator<Item = u64>>,
    ) {
        let column = self.next(name, number_kind(PLACES), true);
        let (start, is_present) = (column.definitions.len(), values.is_some());
        for value in values.into_iter().flatten() {
            column.push_number::<PLACES>(value);
            column.definitions.push(2);
        }
        if column.definitions.len() == start {
            column.definitions.push(is_present.into());
        }
        column.repetitions.push(0);
        column.repetitions.resize(column.definitions.len(), 1);
    }

    fn real(&mut self, name: &str, value: f32) {
        let column = self.next(name, Kind::Real, false);
        column.definitions.push(value.is_finite().into());
        column.reals.extend(value.is_finite().then_some(f64::from(value)));
    }

    fn time(&mut self, name: &str, value: Option<i64>) {
        let column = self.next(name, Kind::Time, false);
        column.definitions.push(value.is_some().into());
        column.integers.extend(value);
    }

    fn text(&mut self, name: &str, value: Option<&str>) {
        self.token(name, value, |out, text| out.extend_from_slice(text.as_bytes()));
    }

    fn token<T>(&mut self, name: &str, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
        let column = self.next(name, Kind::Text, false);
        column.definitions.push(value.is_some().into());
        if let Some(value) = value {
            push(&mut column.text, value);
            column.text_ends.push(column.text.len());
        }
    }
}

impl Column {
    #[cold]
    fn new(name: &str, kind: Kind, is_list: bool, rows: usize) -> Self {
        Self {
            name: name.into(),
            kind,
            is_list,
            integers: Vec::with_capacity(if matches!(kind, Kind::Integer | Kind::Time) {
                rows
            } else {
                0
            }),
            reals: Vec::with_capacity(if matches!(kind, Kind::Real) { rows } else { 0 }),
            text: Vec::new(),
            text_ends: Vec::new(),
            definitions: Vec::with_capacity(rows),
            repetitions: Vec::new(),
        }
    }

    #[inline]
    fn push_number<const PLACES: u32>(&mut self, value: u64) {
        match PLACES {
            0 => self.integers.push(value.try_into().unwrap_or(i64::MAX)),
            _ => self.reals.push(value as f64 / 10u64.pow(PLACES) as f64),
        }
    }

    fn schema(&self) -> Result<Type> {
        let (physical, logical) = match self.kind {
            Kind::Integer => (Physical::INT64, None),
            Kind::Real => (Physical::DOUBLE, None),
            Kind::Time => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::NANOS))),
            Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let value = |name, repetition| {
            Type::primitive_type_builder(name, physical)
                .with_logical_type(logical)
                .with_repetition(repetition)
                .build()
        };
        if !self.is_list {
            return value(&self.name, Repetition::OPTIONAL);
        }
        let elements = Type::group_type_builder("list")
            .with_repetition(Repetition::REPEATED)
            .with_fields(vec![value("element", Repetition::REQUIRED)?.into()])
            .build()?;
        Type::group_type_builder(&self.name)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(Some(LogicalType::List))
            .with_fields(vec![elements.into()])
            .build()
    }

    fn write_to(&self, writer: &mut ColumnWriter<'_>) -> Result<usize> {
        let (definitions, repetitions) =
            (Some(&*self.definitions), self.is_list.then_some(&*self.repetitions));
        match writer {
            ColumnWriter::Int64ColumnWriter(writer) => {
                writer.write_batch(&self.integers, definitions, repetitions)
            }
            ColumnWriter::DoubleColumnWriter(writer) => {
                writer.write_batch(&self.reals, definitions, repetitions)
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => {
                let text = Bytes::copy_from_slice(&self.text);
                let starts = std::iter::once(&0).chain(&self.text_ends);
                let values: Vec<ByteArray> = starts
                    .zip(&self.text_ends)
                    .map(|(&start, &end)| text.slice(start..end).into())
                    .collect();
                writer.write_batch(&values, definitions, repetitions)
            }
            _ => Err(ParquetError::General(format!("column {} has an unexpected type", self.name))),
        }
    }
}

pub struct ParquetFile<W: Write> {
    file: SerializedFileWriter<W>,
    pending: Vec<Columns>,
}

impl<W: Write + Send> ParquetFile<W> {
    pub fn new(out: W, example: &Columns) -> Result<Self> {
        let fields = example
            .columns
            .iter()
            .map(|column| column.schema().map(Arc::new))
            .collect::<Result<_>>()?;
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            // Columns with many distinct values give up on a dictionary early.
            .set_dictionary_page_size_limit(16 * 1024)
            .build();
        Ok(Self {
            file: SerializedFileWriter::new(out, schema.into(), properties.into())?,
            pending: Vec::new(),
        })
    }

    pub fn push(&mut self, runs: Vec<Columns>) -> Result<()> {
        self.pending.extend(runs);
        if self.pending.iter().map(|run| run.rows).sum::<usize>() >= ROWS_PER_GROUP {
            self.write_group()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if !self.pending.is_empty() {
            self.write_group()?;
        }
        self.file.close().map(drop)
    }

    fn write_group(&mut self) -> Result<()> {
        let runs = std::mem::take(&mut self.pending);
        let properties = self.file.properties();
        let encoded: Vec<_> = (self.file.schema_descr().columns().par_iter().enumerate())
            .map(|(index, descriptor)| {
                encode(runs.iter().map(|run| &run.columns[index]), descriptor, properties)
            })
            .collect::<Result<_>>()?;
        let mut group = self.file.next_row_group()?;
        for (bytes, summary) in encoded {
            group.append_column(&bytes, summary)?;
        }
        group.close().map(drop)
    }
}

fn encode<'a>(
    runs: impl Iterator<Item = &'a Column>,
    descriptor: &ColumnDescPtr,
    properties: &WriterPropertiesPtr,
) -> Result<(Bytes, ColumnCloseResult)> {
    let mut sink = TrackedWrite::new(Vec::new());
    let pages = Box::new(SerializedPageWriter::new(&mut sink));
    let mut writer = get_column_writer(descriptor.clone(), properties.clone(), pages);
    for run in runs {
        run.write_to(&mut writer)?;
    }
    let summary = writer.close()?;
    Ok((sink.into_inner()?.into(), summary))
}
