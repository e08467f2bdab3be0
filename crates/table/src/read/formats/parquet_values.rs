//! Parquet's physical values and logical types, as cells.

use std::io::Write;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use crate::Cell;
use crate::read::grid::{Grid, Span};
use crate::read::values::nanos;

/// Spans have 32 bits.
const MAX_BATCH_TEXT: usize = 1 << 30;
const DAY: i64 = 86_400_000_000_000;

#[derive(Clone, Copy)]
enum Logical {
    Plain,
    Unsigned,
    Decimal {
        scale: i32,
    },
    /// Units of so many nanoseconds since the epoch, in UTC or on the local clock.
    Time {
        unit: i64,
        is_utc: bool,
    },
    /// A duration or a time of day, in units of so many nanoseconds.
    Seconds {
        unit: i64,
    },
    Half,
    Uuid,
}

impl Logical {
    fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Old;
        let length = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time)), _) => {
                Self::Time { unit: length(&time.unit), is_utc: time.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Time(time)), _) => Self::Seconds { unit: length(&time.unit) },
            (Some(LogicalType::Float16), _) => Self::Half,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, Old::DECIMAL) => Self::Decimal { scale: column.type_scale() },
            (_, Old::DATE) => Self::Time { unit: DAY, is_utc: false },
            (_, Old::TIMESTAMP_MILLIS) => Self::Time { unit: 1_000_000, is_utc: true },
            (_, Old::TIMESTAMP_MICROS) => Self::Time { unit: 1000, is_utc: true },
            (_, Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            _ => Self::Plain,
        }
    }

    #[inline]
    fn integer<'a>(self, value: i128, zone: &TimeZone, text: &'a mut Vec<u8>) -> Cell<'a> {
        let cell = match self {
            Self::Decimal { scale } if scale != 0 => {
                // Text rounds once, where converting and dividing would round twice.
                printed(text, format_args!("{value}e{}", -i64::from(scale)));
                fast_float2::parse(&text).ok().map(Cell::Number)
            }
            Self::Time { unit, is_utc } => {
                let local = |time: i64| {
                    let clock =
                        Offset::UTC.to_datetime(Timestamp::from_nanosecond(time.into()).ok()?);
                    nanos(clock, None, zone)
                };
                let time = value.checked_mul(unit.into()).and_then(|time| time.try_into().ok());
                let time = if is_utc { time } else { time.and_then(local) };
                Some(time.map_or(Cell::Text(b"#DATE"), Cell::Time))
            }
            Self::Seconds { unit } => Some(Cell::Number(value as f64 * unit as f64 / 1e9)),
            _ => value.try_into().ok().map(Cell::Integer),
        };
        cell.unwrap_or_else(|| printed(text, format_args!("{value}")))
    }

    fn bytes<'a>(self, bytes: &'a [u8], zone: &TimeZone, text: &'a mut Vec<u8>) -> Cell<'a> {
        let signed = || {
            let sign = -i128::from(bytes.first().is_some_and(|first| *first >= 128));
            bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
        };
        match (self, bytes) {
            (Self::Decimal { .. }, _) => self.integer(signed(), zone, text),
            (Self::Uuid, _) => printed(text, format_args!("{:032x}", signed())),
            (Self::Half, &[low, high]) => real(half::f16::from_le_bytes([low, high]).into()),
            _ => Cell::from_text(bytes),
        }
    }
}

fn printed<'a>(text: &'a mut Vec<u8>, value: std::fmt::Arguments) -> Cell<'a> {
    text.clear();
    // Writing to memory cannot fail.
    let _ = text.write_fmt(value);
    Cell::Text(text)
}

/// pandas writes a gap as NaN.
fn real(value: f64) -> Cell<'static> {
    if value.is_nan() { Cell::Missing } else { Cell::Number(value) }
}

enum Values {
    Booleans(Vec<bool>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Times(Vec<i64>),
    Reals(Vec<f64>),
    Bytes(Vec<ByteArray>),
}

#[derive(Default)]
struct Levels {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl Levels {
    fn read<T: DataType, V>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        convert: impl Fn(T::T) -> V,
    ) -> Result<Vec<V>> {
        let mut values = Vec::with_capacity(rows);
        let (definitions, repetitions) = (Some(&mut self.definitions), Some(&mut self.repetitions));
        match reader.read_records(rows, definitions, repetitions, &mut values)? {
            (read, ..) if read == rows => Ok(values.into_iter().map(convert).collect()),
            _ => Err(ParquetError::General("a column has too few rows".into())),
        }
    }
}

/// Some rows of one column.
pub struct Run {
    column: ColumnDescPtr,
    rows: usize,
    levels: Levels,
    values: Values,
}

impl Run {
    pub fn read(column: &ColumnDescPtr, reader: &mut ColumnReader, rows: usize) -> Result<Self> {
        use ColumnReader::*;
        let mut levels = Levels::default();
        let values = match reader {
            BoolColumnReader(it) => Values::Booleans(levels.read(it, rows, bool::from)?),
            Int32ColumnReader(it) => Values::Int32(levels.read(it, rows, i32::from)?),
            Int64ColumnReader(it) => Values::Int64(levels.read(it, rows, i64::from)?),
            Int96ColumnReader(it) => Values::Times(levels.read(it, rows, |time| time.to_nanos())?),
            FloatColumnReader(it) => Values::Reals(levels.read(it, rows, f64::from)?),
            DoubleColumnReader(it) => Values::Reals(levels.read(it, rows, f64::from)?),
            ByteArrayColumnReader(it) => Values::Bytes(levels.read(it, rows, ByteArray::from)?),
            FixedLenByteArrayColumnReader(it) => {
                Values::Bytes(levels.read(it, rows, ByteArray::from)?)
            }
        };
        Ok(Self { column: column.clone(), rows, levels, values })
    }

    #[inline]
    fn cell<'a>(
        &'a self,
        index: usize,
        logical: Logical,
        zone: &TimeZone,
        text: &'a mut Vec<u8>,
    ) -> Cell<'a> {
        let is_unsigned = matches!(logical, Logical::Unsigned);
        match &self.values {
            Values::Booleans(all) => Cell::from_bool(all[index]),
            Values::Int32(all) if is_unsigned => Cell::Integer((all[index] as u32).into()),
            Values::Int64(all) if is_unsigned => {
                logical.integer((all[index] as u64).into(), zone, text)
            }
            Values::Int32(all) => logical.integer(all[index].into(), zone, text),
            Values::Int64(all) => logical.integer(all[index].into(), zone, text),
            Values::Times(all) => Cell::Time(all[index]),
            Values::Reals(all) => real(all[index]),
            Values::Bytes(all) => logical.bytes(all[index].data(), zone, text),
        }
    }

    /// Fills one column of the grid. A list becomes its items, with spaces between them.
    pub fn fill(
        &self,
        column: usize,
        duration_unit: Option<i64>,
        zone: &TimeZone,
        grid: &mut Grid,
    ) -> Result<()> {
        let logical = duration_unit
            .map_or_else(|| Logical::of(&self.column), |unit| Logical::Seconds { unit });
        let present = self.column.max_def_level();
        let Levels { definitions, repetitions } = &self.levels;
        let (mut row, mut index, mut text) = (0, 0, Vec::new());
        for level in 0..definitions.len().max(self.rows) {
            row += usize::from(level > 0 && repetitions.get(level).is_none_or(|depth| *depth == 0));
            if definitions.get(level).is_some_and(|depth| *depth < present) {
                continue;
            }
            let (cell, slot) =
                (self.cell(index, logical, zone, &mut text), row * grid.width + column);
            index += 1;
            grid.spans[slot] = if repetitions.is_empty() {
                grid.store(cell)
            } else {
                let so_far = grid.spans[slot];
                let start = if so_far.end == 0 { grid.text.len() } else { so_far.start as usize };
                write!(grid.text, "{cell} ")?;
                Span::new(start, grid.text.len())
            };
            if grid.text.len() > MAX_BATCH_TEXT {
                return Err(ParquetError::General("a batch of rows has over 1 GiB of text".into()));
            }
        }
        Ok(())
    }
}
