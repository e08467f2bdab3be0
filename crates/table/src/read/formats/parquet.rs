//! Parquet, a few thousand rows at a time, whatever the size of its row groups.

use std::fs::File;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::tz::TimeZone;
use parquet::column::reader::ColumnReader;
use parquet::errors::Result as ParquetResult;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;

use super::parquet_values::Run;
use super::{Opened, parquet_durations, unique_names, without_panic};
use crate::read::error::check_width;
use crate::read::grid::{Grid, Span, Wanted};
use crate::read::pipeline::{Job, Source};
use crate::{Container, Options, ReadError};

const FORMAT: &str = "Parquet file";
const BATCH_CELLS: usize = 64_000;

pub fn open(file: File, options: &Options) -> Result<Opened, ReadError> {
    let file = Arc::new(without_panic(FORMAT, || SerializedFileReader::new(file))?);
    let columns = file.metadata().file_metadata().schema_descr().columns().to_vec();
    check_width(columns.len())?;
    let names = unique_names(columns.iter().map(name_of));
    let durations: HashMap<_, _> =
        parquet_durations::units(file.metadata().file_metadata()).into_iter().flatten().collect();
    let units: Vec<_> =
        columns.iter().map(|column| durations.get(&name_of(column)).copied()).collect();
    let zone = options.zone();
    let from_start = || Groups {
        file: file.clone(),
        columns: columns.clone(),
        units: units.clone(),
        zone: zone.clone(),
        next_group: 0,
        readers: Vec::new(),
        rows_left: 0,
        next_row: 1,
    };
    let mut sample = Grid::default();
    sample.reset(names.len());
    if let Some(fill) = from_start().next(&Wanted::all(&names).into(), Vec::new())? {
        fill(&mut sample)?;
    }
    Ok(Opened::new(Container::Parquet, "Parquet", names, sample, from_start()))
}

/// The path, without the levels that only wrap a list's items.
fn name_of(column: &ColumnDescPtr) -> String {
    const WRAPPERS: [&str; 7] =
        ["list", "element", "item", "array", "bag", "array_element", "key_value"];
    let is_kept = |(depth, part): &(usize, &String)| {
        *depth == 0 || column.max_rep_level() == 0 || !WRAPPERS.contains(&part.as_str())
    };
    let parts = column.path().parts().iter().enumerate().filter(is_kept);
    parts.map(|(_, part)| part.as_str()).collect::<Vec<_>>().join(".")
}

struct Groups {
    file: Arc<SerializedFileReader<File>>,
    columns: Vec<ColumnDescPtr>,
    /// For durations, the nanoseconds in their unit.
    units: Vec<Option<i64>>,
    zone: TimeZone,
    next_group: usize,
    /// For each wanted column that the file has.
    readers: Vec<Option<(ColumnDescPtr, ColumnReader)>>,
    rows_left: usize,
    next_row: u64,
}

impl Groups {
    fn read(&mut self, wanted: &Wanted) -> ParquetResult<Option<(usize, Vec<Option<Run>>)>> {
        while self.rows_left == 0 {
            if self.next_group == self.file.num_row_groups() || self.columns.is_empty() {
                return Ok(None);
            }
            let group = self.file.get_row_group(self.next_group)?;
            let open = |at: usize| Ok((self.columns[at].clone(), group.get_column_reader(at)?));
            self.readers = wanted
                .positions
                .all
                .iter()
                .map(|at| at.map(open).transpose())
                .collect::<ParquetResult<_>>()?;
            self.rows_left = group.metadata().num_rows().try_into()?;
            self.next_group += 1;
        }
        let rows = self.rows_left.min((BATCH_CELLS / self.readers.len().max(1)).clamp(64, 8192));
        self.rows_left -= rows;
        let read = |(column, reader): &mut (ColumnDescPtr, _)| Run::read(column, reader, rows);
        let runs = self.readers.iter_mut().map(|reader| reader.as_mut().map(read).transpose());
        Ok(Some((rows, runs.collect::<ParquetResult<_>>()?)))
    }
}

impl Source for Groups {
    fn next(&mut self, wanted: &Arc<Wanted>, _: Vec<u8>) -> Result<Option<Job>, ReadError> {
        let Some((rows, runs)) = without_panic(FORMAT, || self.read(wanted))? else {
            return Ok(None);
        };
        let (first_row, zone) = (self.next_row, self.zone.clone());
        let units: Vec<_> = wanted.positions.all.iter().map(|at| self.units[(*at)?]).collect();
        self.next_row += rows as u64;
        Ok(Some(Box::new(move |grid| {
            grid.lines.extend((first_row..).take(rows));
            grid.spans.resize(rows * grid.width, Span::MISSING);
            for (column, run) in runs.iter().enumerate() {
                without_panic(FORMAT, || {
                    run.as_ref().map_or(Ok(()), |run| run.fill(column, units[column], &zone, grid))
                })?;
            }
            Ok(())
        })))
    }
}
