//! An opened table.

use std::sync::OnceLock;

use super::formats::{self, Opened};
use super::grid::{Grid, Positions, Wanted};
use super::values::{Census, Evidence, Meaning};
use super::{
    Cell, Container, DateOrder, Input, Kind, Options, ReadError, Remarks, Rows, Spelling, pipeline,
};

pub(crate) const SAMPLE_ROWS: usize = 1000;

pub struct Reader {
    pub(super) opened: Opened,
    pub(super) names: Vec<String>,
    /// What the options say, before any evidence.
    pub(super) given: Spelling,
    pub(super) usual_order: Option<DateOrder>,
    censuses: OnceLock<Vec<Census>>,
}

impl Reader {
    /// Recognises the format and reads the first rows.
    pub fn open(input: Input, options: &Options) -> Result<Self, ReadError> {
        let opened = formats::open(input, options)?;
        let given = Spelling::new(options, opened.trusts_points).or_order(opened.date_order);
        let names = opened.names.clone();
        Ok(Self { opened, names, given, usual_order: None, censuses: OnceLock::new() })
    }

    pub fn container(&self) -> Container {
        self.opened.container
    }

    /// Such as "CSV, separated by semicolons".
    pub fn description(&self) -> String {
        self.opened.description.clone()
    }

    /// Zeek's `#path`, ARFF's relation, or the sheet's name.
    pub fn title(&self) -> Option<&str> {
        self.opened.title.as_deref()
    }

    /// Without one, the names are `column_1` and so on.
    pub fn has_header(&self) -> bool {
        self.opened.has_header
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Renames the first columns. Names beyond the last column are ignored.
    pub fn rename(&mut self, names: Vec<String>) {
        self.names.iter_mut().zip(names).for_each(|(old, new)| *old = new);
    }

    /// The column's first rows: up to 1000, fewer in a wide table, and none if there is no such
    /// column.
    pub fn sample(&self, name: &str) -> Vec<Cell<'_>> {
        let cells = self.position(name).map(|column| self.opened.sample.column(column));
        cells.into_iter().flatten().take(SAMPLE_ROWS).collect()
    }

    /// The order of dates that neither the options nor the file settle.
    pub fn set_date_order(&mut self, order: DateOrder) {
        self.usual_order = Some(order);
    }

    /// How the column writes numbers or times, going by the options and the first rows.
    pub fn spelling(&self, name: &str, kind: Kind) -> Result<Spelling, ReadError> {
        let own = self.position(name).map(|column| self.censuses()[column].evidence.clone());
        let own = own.unwrap_or_default();
        let spelling = self
            .informed(name, Some(kind), &own, &self.shared_evidence())
            .or_order(self.usual_order);
        spelling.check(name, kind, &own).map(|()| spelling)
    }

    /// Reads the named columns in bounded memory. `parse` runs on rayon's threads, and `take` gets
    /// its results in file order. A column that the file lacks is all missing.
    pub fn stream<T: Send, E: From<ReadError> + Send>(
        self,
        columns: &[&str],
        parse: impl Fn(Rows<'_>) -> T + Sync,
        take: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<Remarks, E> {
        let positions: Positions = columns.iter().map(|name| self.position(name)).collect();
        let names = (columns.iter().zip(&positions.all))
            .map(|(name, at)| at.map_or(*name, |at| &self.opened.names[at]).to_owned())
            .collect();
        let wanted = Wanted { names, positions, takes_new: false, is_sample: false };
        let Opened { source, mut remarks, .. } = self.opened;
        let parse = |grid: &Grid| parse(Rows { grid, places: (0..grid.width).map(Some).collect() });
        remarks.merge(pipeline::run(source, wanted, parse, take)?);
        Ok(remarks)
    }

    /// A column's spelling, as far as the options and the first rows settle it.
    pub(super) fn informed(
        &self,
        name: &str,
        kind: Option<Kind>,
        own: &Evidence,
        shared: &Evidence,
    ) -> Spelling {
        let spelling = self.given.informed(own).informed(shared);
        match (kind, self.container()) {
            (Some(Kind::Time), Container::Delimited | Container::Workbook) => {
                spelling.with_days_if_among(&self.sample(name))
            }
            _ => spelling,
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    /// What each column holds in the first rows.
    pub(super) fn censuses(&self) -> &[Census] {
        let sample = &self.opened.sample;
        let census_of = |column| {
            let mut census = Census::default();
            for (cell, &line) in sample.column(column).zip(&sample.lines).take(SAMPLE_ROWS) {
                census.add(cell, &Meaning::of(cell, &self.given), line, 1);
            }
            census
        };
        self.censuses.get_or_init(|| (0..self.names.len()).map(census_of).collect())
    }

    pub(super) fn shared_evidence(&self) -> Evidence {
        Evidence::shared_by(self.censuses())
    }
}
