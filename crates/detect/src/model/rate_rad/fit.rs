//! Trains the parts of `rate-rad` in turn, each on what the ones before it give.

use flowsift_learn::splits::{self, Split};
use flowsift_learn::{
    Boost, BoostParams, Error, Fusion, Labelled, Matrix, PathModel, PcaParams, UnitScale,
};
use flowsift_neural::{Lesson, Step};

use super::columns::Columns;
use super::embedders::{Embedders, in_tasks};
use super::{Part, RateRad, RateRadParams, Scorer, Surroundings};
use crate::model::{Data, Needs, naming};

/// Plenty for principal components, and for what is typical.
const SAMPLED_ROWS: usize = 4000;
const MOST_ROWS_PER_SIDE: usize = 20_000;
const MOST_MADE_ROWS: usize = 2000;
const NAMING_TREES: usize = 100;
const NO_PARTS: Error = Error::BadLabels(
    "no part of rate-rad is left for these rows; switch on boost, contrast or gan",
);
const NO_EMBEDDING: Error =
    Error::BadLabels("`raw_features` is off, and no part that embeds these rows is on");

/// All that it learns from.
struct Course<'a> {
    params: &'a RateRadParams,
    lesson: &'a Lesson<'a>,
    around: Surroundings<'a>,
    columns: Columns<'a>,
    split: Split,
    are_attacks: Vec<bool>,
}

impl RateRadParams {
    /// For rows without surroundings, or names for their columns.
    pub fn fit(&self, lesson: &Lesson<'_>) -> Result<RateRad, Error> {
        let split = self.divide(lesson.classes(), None);
        self.fit_all(lesson, split, &[], Surroundings::none(), None)
    }

    /// The lesson's rows are these `rows` of the data, and `split` has places among them.
    pub fn fit_in(
        &self,
        lesson: &Lesson<'_>,
        (data, rows): (&Data<'_>, &[usize]),
        split: Split,
        names: &[String],
        unlabelled: &Matrix,
    ) -> Result<RateRad, Error> {
        let around = Surroundings::available(self.needs(true), data, rows);
        self.fit_all(lesson, split, names, around, Some(unlabelled))
    }

    fn fit_all(
        &self,
        lesson: &Lesson<'_>,
        split: Split,
        names: &[String],
        around: Surroundings<'_>,
        unlabelled: Option<&Matrix>,
    ) -> Result<RateRad, Error> {
        self.validate()?;
        let (rows, class_count) = (lesson.rows(), lesson.class_sizes().len());
        let are_attacks = lesson.classes().iter().map(|&class| class > 0).collect();
        let columns = Columns::new(names, lesson);
        let course = Course { params: self, lesson, around, columns, split, are_attacks };
        let has_both = [false, true].map(|it| course.sample(it, 1).len()) == [1, 1];
        let scorer = has_both.then(|| course.scorer(unlabelled)).transpose()?.map(Box::new);
        let needs = if has_both { around.needs } else { Needs::default() };
        Ok(RateRad { columns: rows.columns(), class_count, needs, scorer })
    }
}

impl Course<'_> {
    /// Of the attacks among the training rows, or of the normal ones.
    fn sample(&self, of_attacks: bool, most: usize) -> Vec<usize> {
        let mut rows = self.split.train.clone();
        rows.retain(|&row| self.are_attacks[row] == of_attacks);
        splits::sample_of(&rows, most, self.params.schedule.seed)
    }

    fn cases(&self, embedders: &Embedders, places: &[usize]) -> Result<Matrix, Error> {
        in_tasks(places, |places| embedders.cases(self.lesson.rows(), &self.around, places))
    }

    fn scorer(&self, unlabelled: Option<&Matrix>) -> Result<Scorer, Error> {
        let (params, rows) = (self.params, self.lesson.rows());
        let embedders = self.embedders(unlabelled)?;
        let (all, mut parts): (Vec<usize>, _) = ((0..rows.rows()).collect(), embedders.parts());
        let found = in_tasks(&all, |places| {
            let embedded = embedders.embed(&embedders.cases(rows, &self.around, places)?)?;
            let (scores, view) = (embedders.scores(&embedded)?, embedders.view(&embedded)?);
            Matrix::beside(&scores.iter().chain([&view]).collect::<Vec<_>>())
        })?;
        let view = found.narrow(parts.len()..found.columns())?;
        let terms = (0..parts.len()).map(|part| found.narrow(part..part + 1));
        let mut terms = terms.collect::<Result<Vec<_>, _>>()?;
        drop(found);

        let step = Step { job: "boosted trees", unit: "set", done: 0, most: 2, loss: None };
        self.lesson.watcher.tell(step);
        let trees = params
            .boost
            .then(|| self.trees(&view, self.made_anomalies(&embedders)?))
            .transpose()?;
        if let Some(trees) = &trees {
            parts.push(Part::Boost);
            terms.push(trees.log_odds(&view, 1)?);
        }
        let is_plain = params.boost && params.raw_features && params.plain;
        let plain_trees = is_plain.then(|| self.trees(rows, None)).transpose()?;
        if let Some(trees) = &plain_trees {
            parts.push(Part::Plain);
            terms.push(trees.log_odds(rows, 1)?);
        }
        if terms.is_empty() {
            return Err(NO_PARTS);
        }
        self.lesson.watcher.tell(Step { done: 1, ..step });
        let naming = BoostParams {
            trees: params.trees.min(NAMING_TREES),
            balance: 0.25,
            ..params.boosting()
        };
        let labelled =
            Labelled::new(&view, self.lesson.classes(), self.lesson.class_sizes().len())?;
        let namer = naming::fit(&labelled, &naming)?;

        let scaled = embedders.scaled(rows)?;
        let paths = params.sem.then(|| self.paths(&scaled, &parts, &terms)).transpose()?;
        terms.extend(paths.as_ref().map(|paths| paths.predict(&scaled)).transpose()?);
        parts.extend(params.sem.then_some(Part::Sem));
        Ok(Scorer {
            fusion: self.fusion(&Matrix::beside(&terms.iter().collect::<Vec<_>>())?, &parts)?,
            validation_rows: self.split.test.len(),
            usual: self
                .columns
                .typical(&self.cases(&embedders, &self.sample(false, SAMPLED_ROWS))?),
            features: self.lesson.features(),
            has_normal_class: self.lesson.has_normal_class,
            embedders,
            trees,
            plain_trees,
            paths,
            namer,
        })
    }

    fn embedders(&self, unlabelled: Option<&Matrix>) -> Result<Embedders, Error> {
        let (params, rows, venue) = (self.params, self.lesson.rows(), self.lesson.venue());
        let mut seen = rows.select(&self.split.train).into_values();
        seen.extend(unlabelled.into_iter().flat_map(Matrix::values));
        let seen = Matrix::new(rows.columns(), seen)?;
        let scale = UnitScale::fit(&seen, true);
        let learn = || params.sim_clr().fit(&seen, &scale, &self.columns.augmentation(), venue);
        let contrast = params.contrast.then(learn).transpose()?;
        drop(seen);

        let shape = params.joint(self.around.needs);
        if shape.is_none() && !params.raw_features {
            return Err(NO_EMBEDDING);
        }
        let mut embedders = Embedders {
            scale,
            contrast,
            joint: None,
            gan: None,
            projections: Vec::new(),
            trees_see_columns: params.raw_features,
        };
        if let Some(shape) = shape {
            let all: Vec<usize> = (0..rows.rows()).collect();
            let given = embedders.contrast.as_ref().map(|contrast| {
                in_tasks(&all, |places| contrast.embed(&embedders.scaled(&rows.select(places))?))
            });
            let (given, labels) = (given.transpose()?, (&self.are_attacks[..], self.split.clone()));
            embedders.joint =
                Some(shape.fit(&self.around, given.as_ref(), labels, &params.schedule, venue)?);

            // As many attacks as normal rows, or the components would ignore a few.
            let sample = [false, true].map(|side| self.sample(side, SAMPLED_ROWS / 2)).concat();
            let embeddings =
                embedders.embeddings(&embedders.embed(&self.cases(&embedders, &sample)?)?)?;
            let pca = PcaParams { components: Some(params.components) };
            embedders.projections =
                embeddings.iter().map(|it| pca.fit(&it.1)).collect::<Result<_, _>>()?;
        }
        if params.gan {
            let side =
                |side| embedders.scaled(&rows.select(&self.sample(side, MOST_ROWS_PER_SIDE)));
            embedders.gan = Some(params.cycle_gan().fit([&side(false)?, &side(true)?], venue)?);
        }
        Ok(embedders)
    }

    /// `made` are further attacks, with the same columns.
    fn trees(&self, view: &Matrix, made: Option<Matrix>) -> Result<Boost, Error> {
        let mut values = view.select(&self.split.train).into_values();
        let mut classes: Vec<u32> =
            self.split.train.iter().map(|&it| self.are_attacks[it].into()).collect();
        let mut weights = vec![1.0; classes.len()];
        if let Some(made) = made {
            let real = f64::from(classes.iter().sum::<u32>());
            let weight = (self.params.synthetic * real / made.rows() as f64) as f32;
            values.extend_from_slice(made.values());
            classes.extend(vec![1; made.rows()]);
            weights.extend(vec![weight; made.rows()]);
        }
        let rows = Matrix::new(view.columns(), values)?;
        self.params.boosting().fit_weighted(&Labelled::new(&rows, &classes, 2)?, &weights)
    }

    /// The trees' view of what the generator makes of normal rows, in the surroundings of real
    /// attacks. Those that the discriminators still take for normal are left out.
    fn made_anomalies(&self, embedders: &Embedders) -> Result<Option<Matrix>, Error> {
        let Some(gan) = embedders.gan.as_ref().filter(|_| self.params.synthetic > 0.0) else {
            return Ok(None);
        };
        let normal = self.lesson.rows().select(&self.sample(false, MOST_MADE_ROWS));
        let mut made = gan.anomalies(&embedders.scaled(&normal)?)?;
        made.update_rows(|row| {
            embedders.scale.restore(row);
            self.columns.settle(row);
        });
        let scores = gan.score(&embedders.scaled(&made)?)?;
        let attacks = self.cases(embedders, &self.sample(true, MOST_MADE_ROWS))?;
        let mut cases = Vec::new();
        for ((row, score), attack) in
            made.iter_rows().zip(scores.values()).zip(attacks.iter_rows().cycle())
        {
            if *score > 0.0 {
                cases.extend(row.iter().chain(&attack[row.len()..]));
            }
        }
        let cases = Matrix::new(attacks.columns(), cases)?;
        (cases.rows() > 0).then(|| embedders.view(&embedders.embed(&cases)?)).transpose()
    }

    /// Of the weighted score of the trees and the LSTM; without those, of all other parts.
    fn paths(&self, scaled: &Matrix, parts: &[Part], terms: &[Matrix]) -> Result<PathModel, Error> {
        let is_main = |part: &Part| matches!(part, Part::Boost | Part::Plain | Part::Lstm);
        let has_main = parts.iter().any(is_main);
        let (terms, parts): (Vec<_>, Vec<Part>) =
            terms.iter().zip(parts).filter(|it| is_main(it.1) || !has_main).unzip();
        let terms = Matrix::beside(&terms)?;
        let (mean, train) = (self.fusion(&terms, &parts)?, &self.split.train);
        let total: f32 = mean.weights().iter().sum();
        let outcome = |&row: &usize| mean.weighted(terms.row(row)).sum::<f32>() / total;
        let outcomes: Vec<f32> = train.iter().map(outcome).collect();
        PathModel::fit(&scaled.select(train), &self.columns.degrees(), &outcomes)
    }

    fn fusion(&self, terms: &Matrix, parts: &[Part]) -> Result<Fusion, Error> {
        let Split { train, test } = &self.split;
        let rows = if test.is_empty() { train } else { test };
        let are_attacks: Vec<bool> = rows.iter().map(|&row| self.are_attacks[row]).collect();
        let leanings: Vec<f64> = parts.iter().map(|part| part.leaning()).collect();
        Fusion::fit(&terms.select(rows), &are_attacks, &leanings)
    }
}
