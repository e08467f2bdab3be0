//! Which columns of a Parquet file are durations, and in what unit.
//!
//! Parquet has no such type. pandas and Polars write plain integers, and say what they are in an
//! Arrow schema among the file's metadata: a FlatBuffer, of which only these few fields are read.

use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::file::metadata::FileMetaData;

const DURATION_TYPE: u8 = 18;

/// Each such column's name, with the nanoseconds in its unit.
pub fn units(metadata: &FileMetaData) -> Option<Vec<(String, i64)>> {
    let entry = metadata.key_value_metadata()?.iter().find(|entry| entry.key == "ARROW:schema")?;
    let bytes = BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // After a continuation mark and the length.
    let message = Place { bytes: bytes.get(8..)?, at: 0 }.follow()?;
    let fields = message.field(2)?.follow()?.field(1)?.follow()?;
    let count = fields.word()?.min(crate::read::error::MAX_COLUMNS);
    Some((1..=count).filter_map(|index| duration(fields.ahead(4 * index).follow()?)).collect())
}

fn duration(field: Place<'_>) -> Option<(String, i64)> {
    const LONGEST_NAME: usize = 1024;
    field.field(2)?.read().filter(|kind| *kind == [DURATION_TYPE])?;
    let unit =
        field.field(3)?.follow()?.field(0).and_then(Place::read).map_or(1, u16::from_le_bytes);
    let name = field.field(0)?.follow()?;
    let name = name.bytes.get(name.at + 4..)?.get(..name.word()?.min(LONGEST_NAME))?;
    let nanos = [1_000_000_000, 1_000_000, 1000, 1].get(usize::from(unit))?;
    Some((String::from_utf8_lossy(name).into(), *nanos))
}

#[derive(Clone, Copy)]
struct Place<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Place<'_> {
    fn ahead(self, by: usize) -> Self {
        Self { at: self.at.saturating_add(by), ..self }
    }

    fn read<const N: usize>(self) -> Option<[u8; N]> {
        self.bytes.get(self.at..)?.first_chunk().copied()
    }

    fn word(self) -> Option<usize> {
        self.read().map(|word| u32::from_le_bytes(word) as usize)
    }

    fn follow(self) -> Option<Self> {
        Some(self.ahead(self.word()?)).filter(|target| target.at < self.bytes.len())
    }

    /// A field of the table here; `None` if it has its default value.
    fn field(self, index: usize) -> Option<Self> {
        let back = i32::from_le_bytes(self.read()?);
        let directory = Self { at: self.at.checked_add_signed(-(back as isize))?, ..self };
        let half =
            |at| directory.ahead(at).read().map(|half| usize::from(u16::from_le_bytes(half)));
        let entry = 4 + 2 * index;
        let offset = half(entry).filter(|offset| *offset != 0 && Some(entry) < half(0))?;
        Some(self.ahead(offset))
    }
}
