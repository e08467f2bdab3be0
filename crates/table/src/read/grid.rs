//! A block of rows, split into cells. Every format is read into this shape.

use super::{Cell, Remarks};

/// Where a cell is: a range of the grid's text, or one of its typed values.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const MISSING: Self = Self { start: 0, end: 0 };
    /// As `start`, it makes `end` an index into the typed values.
    const TYPED: u32 = u32::MAX;

    /// Sources keep a block's text well below 4 GiB.
    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub fn of(self, text: &[u8]) -> &[u8] {
        text.get(self.start as usize..self.end as usize).unwrap_or_default()
    }

    #[inline(always)]
    pub fn cell(self, text: &[u8]) -> Cell<'_> {
        Cell::from_text(self.of(text))
    }
}

/// For each wanted column, which field of a row it is.
pub(crate) struct Positions {
    pub all: Vec<Option<usize>>,
    are_in_order: bool,
}

impl FromIterator<Option<usize>> for Positions {
    fn from_iter<I: IntoIterator<Item = Option<usize>>>(positions: I) -> Self {
        let all: Vec<_> = positions.into_iter().collect();
        Self { are_in_order: all.iter().copied().eq((0..all.len()).map(Some)), all }
    }
}

/// The columns that a caller asked for.
pub(crate) struct Wanted {
    pub names: Vec<String>,
    /// Where each is in a format whose columns are fixed.
    pub positions: Positions,
    /// Whether columns that turn up on the way are added, as [`Grid::new_names`].
    pub takes_new: bool,
    /// A first look, in which having too many columns is no fault yet.
    pub is_sample: bool,
}

impl Wanted {
    pub fn all(names: &[String]) -> Self {
        let positions = (0..names.len()).map(Some).collect();
        Self { names: names.to_vec(), positions, takes_new: true, is_sample: false }
    }
}

#[derive(Default)]
pub(crate) struct Grid {
    pub text: Vec<u8>,
    typed: Vec<Cell<'static>>,
    pub width: usize,
    /// The good rows, one after another.
    pub spans: Vec<Span>,
    pub lines: Vec<u64>,
    pub bad_rows: Vec<(u64, String)>,
    /// The names of the columns after the wanted ones.
    pub new_names: Vec<String>,
    pub remarks: Remarks,
}

impl Grid {
    /// Forgets the rows, but not the text.
    pub fn reset(&mut self, width: usize) {
        self.width = width;
        self.typed.clear();
        self.spans.clear();
        self.lines.clear();
        self.bad_rows.clear();
        self.new_names.clear();
        self.remarks = Remarks::default();
    }

    pub fn store_text(&mut self, text: &[u8]) -> Span {
        self.text.extend_from_slice(text);
        Span::new(self.text.len() - text.len(), self.text.len())
    }

    #[inline]
    pub fn store(&mut self, cell: Cell) -> Span {
        self.typed.push(match cell {
            Cell::Missing => return Span::MISSING,
            Cell::Text(text) => return self.store_text(text),
            Cell::Integer(value) => Cell::Integer(value),
            Cell::Number(value) => Cell::Number(value),
            Cell::Time(value) => Cell::Time(value),
        });
        Span { start: Span::TYPED, end: self.typed.len() as u32 - 1 }
    }

    #[inline]
    pub fn push_row(&mut self, line: u64, fields: &[Span], positions: &Positions) {
        match fields.get(..positions.all.len()) {
            Some(fields) if positions.are_in_order => self.spans.extend_from_slice(fields),
            _ => self.spans.extend(positions.all.iter().map(|position| {
                position.and_then(|at| fields.get(at).copied()).unwrap_or(Span::MISSING)
            })),
        }
        self.lines.push(line);
    }

    #[inline(always)]
    pub fn cell(&self, span: Span) -> Cell<'_> {
        match span.start {
            Span::TYPED => self.typed[span.end as usize],
            _ => span.cell(&self.text),
        }
    }

    pub fn column_spans(&self, column: usize) -> impl ExactSizeIterator<Item = Span> {
        self.spans.get(column..).unwrap_or_default().iter().step_by(self.width.max(1)).copied()
    }

    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = Cell<'_>> {
        self.column_spans(column).map(|span| self.cell(span))
    }
}

/// Some consecutive rows of a file.
pub struct Rows<'a> {
    pub(crate) grid: &'a Grid,
    /// Where the grid has each column that was asked for.
    pub(crate) places: Vec<Option<usize>>,
}

impl<'a> Rows<'a> {
    /// Visits each row in order, with its line (from 1) and its cells or the reason it is bad.
    pub fn for_each(self, mut visit: impl FnMut(u64, Result<&[Cell<'a>], String>)) {
        let Self { grid, places } = self;
        let mut bad_rows = grid.bad_rows.iter().peekable();
        let mut cells = vec![Cell::Missing; places.len()];
        for (row, &line) in grid.lines.iter().enumerate() {
            while let Some((line, cause)) = bad_rows.next_if(|(bad, _)| *bad < line) {
                visit(*line, Err(cause.clone()));
            }
            let spans = &grid.spans[row * grid.width..];
            for (cell, place) in cells.iter_mut().zip(&places) {
                *cell = place.map_or(Cell::Missing, |place| grid.cell(spans[place]));
            }
            visit(line, Ok(&cells));
        }
        bad_rows.for_each(|(line, cause)| visit(*line, Err(cause.clone())));
    }
}
