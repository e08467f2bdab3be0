//! The rows behind a comparison, as CSV, so that its figures can be checked with other tools.

use std::io::Write;

use flowsift_detect::model::{Classes, Judgement, Model};
use flowsift_table::{Cells, Format, Layout, WriteError, Writer};

use super::Fold;
use crate::learning::{Dataset, part_cells};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Features,
    TestFeatures,
    Splits,
    Scores,
}

impl Part {
    pub const ALL: [Self; 4] = [Self::Features, Self::TestFeatures, Self::Splits, Self::Scores];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Features => "features.csv",
            Self::TestFeatures => "test_features.csv",
            Self::Splits => "splits.csv",
            Self::Scores => "scores.csv",
        }
    }
}

#[derive(Default)]
pub struct Export {
    /// The rows to train on, and those to test on if they are others.
    datasets: Vec<Dataset>,
    folds: Vec<Fold>,
    scored: Vec<Scored>,
}

/// One run's judgements.
pub struct Scored {
    method: String,
    classes: Classes,
    fold: Fold,
    judgements: Vec<Judgement>,
}

impl Scored {
    pub fn new(method: &str, model: &Model, fold: &Fold, judgements: Vec<Judgement>) -> Self {
        let fold = Fold {
            name: fold.name.clone(),
            seed: fold.seed,
            test: fold.test.clone(),
            ..Fold::default()
        };
        Self { method: method.into(), classes: model.classes().clone(), fold, judgements }
    }
}

/// A row is a run or fold, and an index within it.
struct Table<'a>(&'a Export, Part);

impl Export {
    pub(super) fn new(
        training: Dataset,
        test: Option<Dataset>,
        folds: Vec<Fold>,
        scored: Vec<Scored>,
    ) -> Self {
        Self { datasets: [training].into_iter().chain(test).collect(), folds, scored }
    }

    pub fn has(&self, part: Part) -> bool {
        self.lengths(part).iter().any(|&rows| rows > 0)
    }

    pub fn write(&self, part: Part, out: impl Write + Send) -> Result<(), WriteError> {
        if !self.has(part) {
            return Ok(());
        }
        let mut writer = Writer::new(out, Format::Csv, Table(self, part), &(0, 0))?;
        for (outer, rows) in self.lengths(part).into_iter().enumerate() {
            writer.write(&(0..rows).map(|inner| (outer, inner)).collect::<Vec<_>>())?;
        }
        writer.finish()
    }

    fn lengths(&self, part: Part) -> Vec<usize> {
        let rows = |place: usize| self.datasets.get(place).map(|it| it.examples.features.rows());
        match part {
            Part::Features => rows(0).into_iter().collect(),
            Part::TestFeatures => rows(1).into_iter().collect(),
            Part::Splits => {
                self.folds.iter().map(|fold| fold.train.len() + fold.test.len()).collect()
            }
            Part::Scores => self.scored.iter().map(|scored| scored.judgements.len()).collect(),
        }
    }
}

impl Layout for Table<'_> {
    type Row = (usize, usize);

    fn cells(&self, &(outer, inner): &Self::Row, cells: &mut impl Cells) {
        let Self(Export { datasets, folds, scored }, part) = self;
        let (training, tested) = (&datasets[0], &datasets[datasets.len() - 1]);
        match part {
            Part::Features | Part::TestFeatures => {
                let dataset = if *part == Part::Features { training } else { tested };
                row_cells(dataset, inner, cells);
                dataset.examples.features.cells(inner, cells);
                dataset.windows.iter().for_each(|windows| windows.cells(inner, cells));
            }
            Part::Splits => {
                let fold = &folds[outer];
                let (side, dataset, row) = match fold.train.get(inner) {
                    Some(&row) => ("train", training, row),
                    None => ("test", tested, fold.test[inner - fold.train.len()]),
                };
                fold_cells(fold, cells);
                cells.text("side", Some(side));
                row_cells(dataset, row, cells);
            }
            Part::Scores => {
                let Scored { method, classes, fold, judgements } = &scored[outer];
                cells.text("method", Some(method));
                fold_cells(fold, cells);
                row_cells(tested, fold.test[inner], cells);
                cells.text("prediction", Some(classes.name(judgements[inner].class)));
                cells.real("score", judgements[inner].score);
                part_cells(Some(judgements[inner].parts), cells);
            }
        }
    }
}

fn fold_cells(fold: &Fold, cells: &mut impl Cells) {
    cells.number::<0>("seed", Some(fold.seed));
    cells.text("fold", Some(&fold.name));
}

fn row_cells(dataset: &Dataset, row: usize, cells: &mut impl Cells) {
    cells.number::<0>("row", Some(dataset.examples.numbers[row]));
    let class = dataset.truth().and_then(|truth| Some(&*truth.classes[truth.class(row)? as usize]));
    cells.text("label", class);
}
