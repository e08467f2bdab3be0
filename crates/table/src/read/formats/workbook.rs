//! Excel's xlsx.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use jiff::tz::TimeZone;

use super::outline::{MAX_FOOTER_ROWS, Outline, Row, TOP_ROWS, footer_line};
use super::workbook_values::{cell, is_empty};
use super::{Opened, damaged, misfit, without_panic};
use crate::read::grid::{Grid, Wanted};
use crate::read::pipeline::{Job, Source};
use crate::{Cell, Container, Options, ReadError};

const FORMAT: &str = "workbook";
const MAX_UNPACKED_GIB: usize = 8;
const BATCH_CELLS: usize = 32_000;

type Workbook = Xlsx<BufReader<File>>;

/// Rows that are not blank, each with its number.
struct Batch {
    rows: Vec<(u64, Vec<Data>)>,
    is_last: bool,
}

pub fn open(mut file: File, options: &Options) -> Result<Opened, ReadError> {
    check_archive(&file)?;
    file.rewind()?;
    let zone = options.zone();
    let (mut workbook, sheets) = without_panic(FORMAT, || {
        let workbook = Workbook::new(BufReader::new(file))?;
        let sheets = workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
        let is_offered =
            |it: &&calamine::Sheet| it.visible == SheetVisible::Visible || options.sheet.is_some();
        let sheets: Vec<_> = sheets.filter(is_offered).map(|sheet| sheet.name.clone()).collect();
        Ok::<_, XlsxError>((workbook, sheets))
    })?;
    let mut tops = Vec::new();
    for name in &sheets {
        let mut top = Vec::new();
        read_sheet(&mut workbook, name, TOP_ROWS, |batch| {
            top = batch.rows;
            false
        })?;
        tops.push(top);
    }
    let chosen = choose_sheet(&sheets, &tops, options.sheet.as_deref())?;
    let (name, top) = (sheets[chosen].clone(), &tops[chosen][..tops[chosen].len().min(TOP_ROWS)]);
    let margins = top.iter().filter_map(|(_, row)| row.iter().position(|data| !is_empty(data)));
    let margin = margins.min().ok_or(ReadError::Empty)?;
    let full_width = top.iter().map(|(_, row)| row.len()).max().unwrap_or(0) - margin;
    let outline = Outline::find(&cells(top, margin, full_width, &zone), options.has_header)?;
    let above = outline.first_data.checked_sub(1).map_or(0, |above| top[above].0);
    let shape = Shape { margin, width: outline.names.len(), above, zone };

    // calamine's cell reader borrows the workbook, so a thread of its own keeps the two together.
    let (sender, batches) = mpsc::sync_channel(1);
    let sheet = name.clone();
    std::thread::spawn(move || {
        let read = read_sheet(&mut workbook, &sheet, 1000 + TOP_ROWS, |batch| {
            sender.send(Ok(batch)).is_ok()
        });
        read.err().map(|error| sender.send(Err(error)).is_ok())
    });
    let (first, mut sample) = (batches.recv().ok().transpose()?, Grid::default());
    sample.reset(shape.width);
    first.iter().for_each(|batch| shape.fill(batch, &Wanted::all(&outline.names), &mut sample));

    let (title_rows, description) = (outline.title_rows(), format!("xlsx, sheet '{name}'"));
    let source = Sheet { first, batches, shape };
    let mut opened = Opened::new(Container::Workbook, description, outline.names, sample, source);
    let is_other = |(sheet, top): &(String, &Vec<_>)| {
        *sheet != name && !top.is_empty() && options.sheet.is_none()
    };
    opened.remarks.other_sheets =
        sheets.into_iter().zip(&tops).filter(is_other).map(|it| it.0).collect();
    opened.remarks.title_rows = title_rows;
    Ok(Opened {
        title: Some(name),
        has_header: outline.header.is_some(),
        trusts_points: false,
        ..opened
    })
}

fn check_archive(file: &File) -> Result<(), ReadError> {
    let archive =
        zip::ZipArchive::new(BufReader::new(file)).map_err(|error| damaged("zip file", error))?;
    if !archive.file_names().flatten().any(|name| name.ends_with("workbook.xml")) {
        return Err(ReadError::NotATable(
            "it is a zip file, but not an xlsx workbook; unpack it, or save it as xlsx",
        ));
    }
    match archive.decompressed_size() {
        Some(size) if size > (MAX_UNPACKED_GIB as u128) << 30 => {
            Err(ReadError::TooMany { limit: MAX_UNPACKED_GIB, what: "GiB when unpacked" })
        }
        _ => Ok(()),
    }
}

/// The one asked for, or else the first with a table, passing over cover sheets.
fn choose_sheet(
    sheets: &[String],
    tops: &[Vec<(u64, Vec<Data>)>],
    wanted: Option<&str>,
) -> Result<usize, ReadError> {
    if let Some(wanted) = wanted {
        let found = sheets
            .iter()
            .position(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
        return found.ok_or_else(|| ReadError::NoSuchSheet {
            wanted: wanted.into(),
            sheets: sheets.into(),
        });
    }
    let first_with = |rows: usize, columns: usize| {
        let is_wide =
            |(_, row): &&(u64, Vec<Data>)| row.iter().filter(|it| !is_empty(it)).count() >= columns;
        tops.iter().position(|top| top.iter().filter(is_wide).count() >= rows)
    };
    let found = [(2, 3), (10, 2), (2, 2), (1, 1)]
        .into_iter()
        .find_map(|(rows, columns)| first_with(rows, columns));
    found.ok_or(ReadError::Empty)
}

/// Hands over batches until `take` returns false. The last one holds any footer whole.
fn read_sheet(
    workbook: &mut Workbook,
    name: &str,
    batch_rows: usize,
    mut take: impl FnMut(Batch) -> bool,
) -> Result<(), ReadError> {
    const HELD_BACK: usize = 2 * MAX_FOOTER_ROWS;
    without_panic(FORMAT, || {
        let mut reader = workbook.worksheet_cells_reader(name)?;
        let (mut rows, mut size) = (Vec::<(u64, Vec<Data>)>::new(), 0);
        while let Some(cell) = reader.next_cell()? {
            let (line, column) =
                (u64::from(cell.get_position().0) + 1, cell.get_position().1 as usize);
            let data = Data::from(cell.get_value().clone());
            if is_empty(&data) || column >= 1 << 14 {
                continue;
            }
            if rows.last().is_none_or(|(last, _)| *last != line) {
                size += rows.last().map_or(0, |(_, row)| row.len());
                if rows.len() >= HELD_BACK + if size < BATCH_CELLS { batch_rows } else { TOP_ROWS }
                {
                    let rest = rows.split_off(rows.len() - HELD_BACK);
                    if !take(Batch { rows, is_last: false }) {
                        return Ok(());
                    }
                    (rows, size) = (rest, 0);
                }
                rows.push((line, Vec::new()));
            }
            if let Some((_, row)) = rows.last_mut() {
                row.resize(row.len().max(column + 1), Data::Empty);
                row[column] = data;
            }
        }
        take(Batch { rows, is_last: true });
        Ok::<_, XlsxError>(())
    })
}

fn cells<'a>(
    rows: &'a [(u64, Vec<Data>)],
    margin: usize,
    width: usize,
    zone: &TimeZone,
) -> Vec<Row<'a>> {
    let convert = |(line, row): &'a (u64, Vec<Data>)| {
        let mut cells: Vec<_> = row.iter().skip(margin).map(|data| cell(data, zone)).collect();
        cells.resize(cells.len().max(width), Cell::Missing);
        Row { line: *line, cells }
    };
    rows.iter().map(convert).collect()
}

/// Where the table is on its sheet.
#[derive(Clone)]
struct Shape {
    margin: usize,
    width: usize,
    /// The last row before the data.
    above: u64,
    zone: TimeZone,
}

impl Shape {
    fn fill(&self, batch: &Batch, wanted: &Wanted, grid: &mut Grid) {
        let mut rows = cells(&batch.rows, self.margin, self.width, &self.zone);
        rows.retain(|row| row.line > self.above);
        let footer = batch.is_last.then(|| footer_line(&rows, self.width)).flatten();
        for Row { line, cells } in rows {
            if footer.is_some_and(|footer| line >= footer) {
                grid.remarks.footer_rows += 1;
            } else if cells.len() > self.width {
                grid.bad_rows.push((line, misfit(cells.len(), self.width)));
            } else {
                let fields: Vec<_> = cells.into_iter().map(|cell| grid.store(cell)).collect();
                grid.push_row(line, &fields, &wanted.positions);
            }
        }
    }
}

struct Sheet {
    first: Option<Batch>,
    batches: Receiver<Result<Batch, ReadError>>,
    shape: Shape,
}

impl Source for Sheet {
    fn next(&mut self, wanted: &Arc<Wanted>, _: Vec<u8>) -> Result<Option<Job>, ReadError> {
        let batch = self.first.take().map(Ok).or_else(|| self.batches.recv().ok()).transpose()?;
        let (shape, wanted) = (self.shape.clone(), wanted.clone());
        Ok(batch.map(|batch| -> Job {
            Box::new(move |grid| {
                shape.fill(&batch, &wanted, grid);
                Ok(())
            })
        }))
    }
}
