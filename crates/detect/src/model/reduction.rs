//! The two stages that may come ahead of any classifier: choosing features, and NMF.

use std::sync::atomic::{AtomicUsize, Ordering};

use flowsift_learn::{Error, Factors, Matrix, NmfParams, SelectionParams, Standing, check_range};
use flowsift_neural::{Step, Watcher};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::fitness::{Exam, Fitness};
use super::methods::{fields, with_defaults};
use super::recipe::SEED;
use super::{Data, Encoder, ModelError, Recipe};

const SELECT: &str = "select";
const NMF: &str = "nmf";
/// By default there are three for every four columns, within these bounds. A narrow table has no
/// column to spare.
const USUAL_COMPONENTS: [usize; 2] = [16, 32];

pub(super) struct Reduction {
    choosing: Stage<Choosing>,
    factoring: Stage<Factoring>,
}

struct Stage<T> {
    is_on: bool,
    settings: T,
}

#[derive(Serialize, Deserialize)]
struct Choosing {
    fitness: Fitness,
    /// The most rows that a fitness is trained and measured on.
    fitness_rows: usize,
    #[serde(flatten)]
    search: SelectionParams,
}

impl Default for Choosing {
    fn default() -> Self {
        Self { fitness: Fitness::Lstm, fitness_rows: 15_000, search: SelectionParams::default() }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Factoring {
    nmf_components: Option<usize>,
}

/// How a model's features were chosen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    /// How many there were to choose from.
    pub offered: usize,
    pub left_out: Vec<String>,
    /// Before the first iteration, and after each.
    pub history: Vec<Standing>,
    pub masks_tried: usize,
    /// For comparison.
    pub fitness_of_all: f64,
}

/// Training rows as the classifier takes them.
pub(super) struct Reduced {
    pub selection: Option<Selection>,
    pub factors: Option<Factors>,
    pub matrix: Matrix,
    /// How many columns each component or feature has.
    pub widths: Vec<usize>,
}

impl<T: Default + Serialize + for<'de> Deserialize<'de>> Stage<T> {
    /// Unless its `switch` is given, it is on where it `is_usual` or has a setting of its own.
    fn new(switch: &str, given: &Map<String, Value>, is_usual: bool) -> serde_json::Result<Self> {
        let is_set = fields(&T::default()).keys().any(|key| key != SEED && given.contains_key(key));
        let is_on = given.get(switch).map_or(Ok(is_usual || is_set), bool::deserialize)?;
        Ok(Self { is_on, settings: with_defaults(given.clone())? })
    }

    fn listed(&self, switch: &str, all: bool) -> Vec<(String, Value)> {
        let own = (all || self.is_on).then(|| fields(&self.settings)).into_iter().flatten();
        [(switch.into(), self.is_on.into())].into_iter().chain(own).collect()
    }
}

impl Reduction {
    pub fn new(given: &Map<String, Value>, is_usual: bool) -> serde_json::Result<Self> {
        let choosing = Stage::new(SELECT, given, is_usual)?;
        Ok(Self { choosing, factoring: Stage::new(NMF, given, is_usual)? })
    }

    pub fn validate(&self) -> Result<(), Error> {
        check_range("fitness_rows", self.choosing.settings.fitness_rows, 100, 10_000_000)?;
        self.choosing.settings.search.validate()?;
        self.nmf(1).validate()
    }

    /// Those of a stage that is off are left out, unless `all` are wanted.
    pub fn settings(&self, all: bool) -> Vec<(String, Value)> {
        [self.choosing.listed(SELECT, all), self.factoring.listed(NMF, all)].concat()
    }

    /// Encodes these `rows`, which have these `classes`, and puts them through the stages that are on.
    /// The features that are not chosen leave `encoder`, unless a distance still needs them.
    pub fn apply(
        &self,
        recipe: &Recipe,
        data: &Data<'_>,
        (rows, classes): (&[usize], &[u32]),
        has_benign: bool,
        encoder: &mut Encoder,
    ) -> Result<Reduced, ModelError> {
        let has_one_class = classes.iter().all(|class| Some(class) == classes.first());
        if has_one_class && recipe.is_auto() && (self.choosing.is_on || self.factoring.is_on) {
            return Err(ModelError::NothingToReduce);
        }
        let mut chosen = vec![true; encoder.widths().len()];
        let mut selection = None;
        // With one class, any features would do as well as any others.
        if self.choosing.is_on && !has_one_class {
            let Choosing { fitness, fitness_rows, .. } = self.choosing.settings;
            let exam =
                Exam::new(fitness, fitness_rows, recipe.seed, (rows, classes), encoder, data)?;
            let found = self.search(&exam, chosen.len(), &recipe.watcher)?;
            let fitness_of_all = exam.mark(&chosen)?;
            chosen = found.chosen;
            let left_out = encoder.names().zip(&chosen).filter(|it| !it.1).map(|it| it.0.into());
            selection = Some(Selection {
                offered: chosen.len(),
                left_out: left_out.collect(),
                history: found.history,
                masks_tried: found.masks_tried,
                fitness_of_all,
            });
        }
        if !recipe.is_auto() {
            encoder.narrow(&chosen);
            chosen.retain(|&is_chosen| is_chosen);
        }
        let (mut matrix, mut are_numbers) =
            (encoder.bind(data)?.encode(rows)?, encoder.are_numbers());
        // Trees never split on a column that was constant.
        for (columns, _) in encoder.places().zip(chosen).filter(|(_, is_chosen)| !is_chosen) {
            are_numbers[columns.clone()].fill(false);
            matrix.update_rows(|row| row[columns.clone()].fill(0.0));
        }

        let numbers = are_numbers.iter().filter(|&&is_number| is_number).count();
        if !self.factoring.is_on || numbers == 0 {
            return Ok(Reduced { selection, factors: None, matrix, widths: encoder.widths() });
        }
        let normal: Vec<usize> =
            (0..rows.len()).filter(|&at| classes[at] == 0 || !has_benign).collect();
        let factors = Factors::fit(&self.nmf(numbers), &matrix, &are_numbers, &normal)?;
        let others = encoder.places().filter(|it| !are_numbers[it.start]).map(|it| it.len());
        let widths = factors.nmf().axes().map(|_| 1).chain(others).collect();
        Ok(Reduced {
            selection,
            matrix: factors.transform(&matrix)?,
            factors: Some(factors),
            widths,
        })
    }

    fn search(
        &self,
        exam: &Exam,
        features: usize,
        watcher: &Watcher,
    ) -> Result<flowsift_learn::Selection, Error> {
        let (search, done) = (&self.choosing.settings.search, AtomicUsize::new(0));
        search.select(features, |mask| {
            let (done, most) = (done.fetch_add(1, Ordering::Relaxed), search.budget());
            watcher.tell(Step { job: "choosing features", unit: "set", done, most, loss: None });
            exam.mark(mask)
        })
    }

    fn nmf(&self, numbers: usize) -> NmfParams {
        let usual = (numbers - numbers / 4).clamp(USUAL_COMPONENTS[0], USUAL_COMPONENTS[1]);
        let components = self.factoring.settings.nmf_components.unwrap_or(usual);
        NmfParams { components, seed: self.choosing.settings.search.seed, ..Default::default() }
    }
}
