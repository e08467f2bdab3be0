//! Reading a whole table, in one pass.
//!
//! The first rows say how each column is best read. A cell that does not fit is kept as text, so
//! the column's kind and spelling can still be decided at the end, on the evidence of every row.

mod counts;
mod lexicon;
mod packed;
mod parse;
mod piece;
mod plan;
mod profile;
mod recent;
mod summary;
mod table;
mod tally;
mod verdict;

use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use rayon::prelude::*;

use self::lexicon::Lexicon;
use self::parse::Scratch;
use self::piece::Piece;
pub use self::plan::Plan;
use self::plan::Recipe;
pub use self::profile::{ColumnProfile, Level, Profile, Strays};
pub use self::summary::Summary;
pub use self::table::{Categories, Column, Numbers, Table, Times};
use self::tally::Tally;
use super::formats::{Opened, placeholder};
use super::grid::{Grid, Wanted};
use super::pipeline::{self, Spares};
use super::reader::SAMPLE_ROWS;
use super::values::{Census, Evidence};
use super::{BadRows, Cell, Kind, ReadError, Reader, Rows};

impl Reader {
    /// Reads every value into memory.
    pub fn load(self, plan: &Plan) -> Result<Table, ReadError> {
        self.read_all(plan, true, |_| ()).map(|(table, _)| table)
    }

    /// Loads the table, and in the same pass gives the named columns to `parse`, as
    /// [`stream`](Self::stream) does.
    pub fn load_with<T: Send>(
        self,
        plan: &Plan,
        columns: &[&str],
        parse: impl Fn(Rows<'_>) -> T + Sync,
    ) -> Result<(Table, Vec<T>), ReadError> {
        let names = self.names.clone();
        self.read_all(plan, true, |grid| {
            let place = |name: &&str| names.iter().chain(&grid.new_names).position(|it| it == name);
            parse(Rows { grid, places: columns.iter().map(place).collect() })
        })
    }

    /// Gives the same profile as [`load`](Self::load), in bounded memory.
    pub fn profile(self, plan: &Plan) -> Result<Profile, ReadError> {
        self.read_all(plan, false, |_| ()).map(|(table, _)| table.profile)
    }

    /// Whether the first rows have so many different words that the rest need not be examined.
    fn is_free_text(&self, column: usize) -> bool {
        let census @ Census { words, numbers, times, .. } = &self.censuses()[column];
        let mut distinct = Lexicon::default();
        let is_hundredth = |cell| matches!(cell, Cell::Text(text) if distinct.number(text) == 99);
        *words > 10 * (numbers + times)
            && !census.has_units()
            && self.opened.sample.column(column).take(SAMPLE_ROWS).any(is_hundredth)
    }

    fn read_all<T: Send>(
        self,
        plan: &Plan,
        keeps_values: bool,
        also: impl Fn(&Grid) -> T + Sync,
    ) -> Result<(Table, Vec<T>), ReadError> {
        let shared = self.shared_evidence();
        let has_names = self.opened.has_header || self.names != self.opened.names;
        let recipes: Vec<_> = (self.censuses().iter().enumerate())
            .map(|(column, census)| {
                let name = &self.names[column];
                let spelling = self.informed(name, plan.declared(name), &census.evidence, &shared);
                let own_kind = self.opened.kinds.get(column).copied().flatten();
                let own_kind =
                    own_kind.or_else(|| self.is_free_text(column).then_some(Kind::Category));
                plan.recipe(name, own_kind, census.kind(), spelling)
            })
            .collect();
        let late_recipe = |name: &str| plan.recipe(name, None, None, self.given.informed(&shared));
        let Opened { source, names: own_names, mut remarks, .. } = self.opened;

        let scratches = Spares::<Scratch>::default();
        let parse = |grid: &Grid| {
            let late: Vec<_> = grid.new_names.iter().map(|name| late_recipe(name)).collect();
            let mut scratch = scratches.take();
            let pieces = (recipes.iter().chain(&late).enumerate())
                .map(|(column, recipe)| Piece::read(grid, column, recipe, &mut scratch))
                .collect();
            scratches.put(scratch);
            (Block::new(grid, pieces), also(grid))
        };
        let mut all = Gathered::new(&self.names, keeps_values);
        let mut others = Vec::new();
        let take = |(block, other)| {
            others.push(other);
            all.add(block, &recipes)
        };
        remarks.merge(pipeline::run(source, Wanted::all(&own_names), parse, take)?);
        all.bad_rows.check(all.rows as u64)?;

        let late: Vec<_> =
            all.columns[recipes.len()..].iter().map(|it| late_recipe(&it.name)).collect();
        let shared = Evidence::shared_by(all.columns.iter().map(|column| &column.tally.census));
        let finished: Vec<_> =
            (all.columns.into_par_iter().zip(recipes.par_iter().chain(&late)).enumerate())
                .filter(|(index, (column, _))| {
                    // Trailing separators and spacer columns; a headerless file keeps its positions.
                    let is_unnamed = has_names && column.name == placeholder(*index);
                    !(is_unnamed && column.tally.is_empty())
                })
                .map(|(_, (Gathering { name, tally, pieces }, recipe))| {
                    let verdict = tally.verdict(&name, recipe, &shared, self.usual_order)?;
                    let column = Column::new(pieces, verdict, all.rows);
                    Ok((tally.into_profile(name, recipe, verdict, all.rows as u64), column))
                })
                .collect();
        let (profiles, columns) = finished.into_iter().collect::<Result<_, ReadError>>()?;
        let profile =
            Profile { rows: all.rows as u64, columns: profiles, bad_rows: all.bad_rows, remarks };
        Ok((Table { profile, columns, line_runs: all.line_runs }, others))
    }
}

struct Block {
    rows: usize,
    pieces: Vec<Piece>,
    new_names: Vec<String>,
    bad_rows: BadRows,
    line_runs: Vec<(usize, u64)>,
}

impl Block {
    fn new(grid: &Grid, pieces: Vec<Piece>) -> Self {
        let mut bad_rows = BadRows::default();
        grid.bad_rows.iter().for_each(|(line, cause)| bad_rows.add(*line, cause));
        let lines = &grid.lines;
        let starts_run = |&(row, line): &(usize, u64)| row == 0 || lines[row - 1] + 1 != line;
        let line_runs = lines.iter().copied().enumerate().filter(starts_run).collect();
        Self { rows: lines.len(), pieces, new_names: grid.new_names.clone(), bad_rows, line_runs }
    }
}

struct Gathering {
    name: String,
    tally: Tally,
    /// Each with its first row. A column that JSON adds later has none for the blocks that lack it.
    pieces: Vec<(usize, Piece)>,
}

impl Gathering {
    fn new(name: &str) -> Self {
        Self { name: name.into(), tally: Tally::default(), pieces: Vec::new() }
    }
}

#[derive(Default)]
struct Gathered {
    keeps_values: bool,
    rows: usize,
    columns: Vec<Gathering>,
    late_columns: HashMap<String, usize>,
    bad_rows: BadRows,
    line_runs: Vec<(usize, u64)>,
}

impl Gathered {
    fn new(names: &[String], keeps_values: bool) -> Self {
        let columns = names.iter().map(|name| Gathering::new(name)).collect();
        Self { keeps_values, columns, ..Self::default() }
    }

    fn add(&mut self, block: Block, recipes: &[Recipe]) -> Result<(), ReadError> {
        let mut places: Vec<_> = (0..recipes.len()).collect();
        for name in block.new_names {
            places.push(*self.late_columns.entry(name).or_insert_with_key(|name| {
                self.columns.push(Gathering::new(name));
                self.columns.len() - 1
            }));
        }
        super::error::check_width(self.columns.len())?;
        for (place, mut piece) in places.into_iter().zip(block.pieces) {
            let column = &mut self.columns[place];
            column.tally.add(&mut piece);
            if let Some(recipe) = recipes.get(place).filter(|_| column.tally.has_many_levels()) {
                recipe.has_many_levels.store(true, Relaxed);
            }
            if self.keeps_values {
                column.pieces.push((self.rows, piece));
            }
        }
        if self.keeps_values {
            self.line_runs
                .extend(block.line_runs.iter().map(|(row, line)| (self.rows + row, *line)));
        }
        self.rows += block.rows;
        self.bad_rows.merge(block.bad_rows);
        self.bad_rows.check_so_far(self.rows as u64)
    }
}
