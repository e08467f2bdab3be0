//! Fitting a model, and setting its threshold.

use flowsift_learn::{Labelled, splits};
use flowsift_neural::Lesson;

use super::description::input_names;
use super::features::Form;
use super::methods::{ClassifierParams, Learner, Params};
use super::reduction::Reduced;
use super::{
    Alarm, Classes, Data, Encoder, Model, ModelError, Novelty, Reading, Recipe, Recollection, Truth,
};
use crate::span::HOUR;

/// One normal row in this many is kept from the model, to set its threshold on.
const HELD_BACK_ONE_IN: usize = 5;
/// Enough for a budget of 1 in 10,000.
const MOST_HELD_BACK: usize = 50_000;
/// Of the normal rows in a model, which makes about 100 MB.
const MOST_KEPT_CELLS: usize = 25_000_000;
/// Flows are held back in one stretch for each hour, within these bounds.
const STRETCHES: [usize; 2] = [5, 50];

impl Model {
    /// Learns from these `rows` alone. Without labels, traffic is all taken as normal, and a
    /// table as holding some outliers.
    pub fn train(
        recipe: &Recipe,
        data: &Data<'_>,
        truth: Option<&Truth<'_>>,
        rows: &[usize],
        reading: Reading,
    ) -> Result<Self, ModelError> {
        if let Some(truth) = truth
            && let Some(samples) = recipe.samples(data, truth, reading.is_of_flows)?
        {
            return Self::train_on_samples(recipe, samples, (data, truth), rows, reading);
        }
        let is_traffic = reading.is_of_flows || data.flows.iter().any(Option::is_some);
        let has_lesson = truth.is_some() || is_traffic && recipe.is_auto();
        let (common, params, reduction) = match (recipe.parts(), recipe.reduction()) {
            (Ok((common, Params::Classifier(params))), Ok(reduction)) if has_lesson => {
                (common, params, reduction)
            }
            _ => return Self::train_outliers(recipe, data, rows, reading),
        };
        let budget = recipe.budget();
        budget.map(Alarm::check).transpose()?;
        let auto = if let ClassifierParams::Auto(auto) = &params { Some(auto) } else { None };
        let (classes, labelled) = number_classes(truth, rows, recipe.is_binary)?;
        if budget.is_some() && auto.is_none() && !classes.has_benign {
            return Err(classes.lack_benign("a budget of false alarms"));
        }

        let data = &Data { windows: data.windows.filter(|_| recipe.needs().windows), ..*data };

        // Without a benign class, what is normal is to be of any class.
        let is_normal = |class: u32| class == 0 || !classes.has_benign;
        let normal: Vec<usize> =
            labelled.iter().filter(|it| is_normal(it.1)).map(|it| it.0).collect();
        let mut held_back = match budget {
            Some(_) => hold_back(&normal, data, recipe.seed),
            None => Vec::new(),
        };
        let is_free = |row: &usize| held_back.binary_search(row).is_err();
        // Where the threshold is on distances alone, the classifier may see every row.
        let (fitted, fitted_classes): (Vec<usize>, Vec<u32>) =
            labelled.iter().filter(|(row, _)| !classes.has_benign || is_free(row)).copied().unzip();

        let offered = fitted.len();
        let (fitted, fitted_classes, split) = match &params {
            ClassifierParams::RateRad(params) => params.choose(data, &fitted, &fitted_classes),
            _ => (fitted, fitted_classes, splits::Split::default()),
        };

        let mut encoder =
            Encoder::fit(data, &fitted, &normal, Form::OneHot(common.categories.into()))?
                .of_flows(reading.is_of_flows);
        let Reduced { selection, factors, matrix, widths } = reduction.apply(
            recipe,
            data,
            (&fitted, &fitted_classes),
            classes.has_benign,
            &mut encoder,
        )?;
        let examples = Lesson {
            examples: Labelled::new(&matrix, &fitted_classes, classes.names.len())?,
            widths: &widths,
            has_normal_class: classes.has_benign,
            device: recipe.device.clone(),
            watcher: recipe.watcher.clone(),
        };
        let classifier = match &params {
            ClassifierParams::Auto(_) if classes.names.len() == 1 => None,
            ClassifierParams::Auto(auto) if !classes.has_benign => {
                Some(Learner::Boost(auto.boosting().fit(&examples)?.into()))
            }
            ClassifierParams::Auto(auto) => {
                let kinds: Vec<u32> = fitted.iter().filter_map(|&row| truth?.class(row)).collect();
                Some(Learner::Auto(auto.fit_by_kind(&examples, &kinds)?.into()))
            }
            ClassifierParams::RateRad(params) => {
                let others = encoder.bind(data)?.encode(&params.unlabelled(truth, rows))?;
                let factored = factors.as_ref().map(|it| it.transform(&others)).transpose()?;
                let (others, names) =
                    (factored.unwrap_or(others), input_names(&encoder, factors.as_ref()));
                let parts = params.fit_in(&examples, (data, &fitted), split, &names, &others)?;
                Some(Learner::RateRad(parts.into()))
            }
            _ => Some(params.fit(&examples)?),
        };
        drop(matrix);
        let most_kept =
            auto.map_or(0, |auto| auto.normal_rows.min(MOST_KEPT_CELLS / encoder.width()));
        // With another seed, or it would favour the rows that were held back.
        let kept = splits::sample_of(&normal, most_kept, !recipe.seed);
        let (mut kept_at_once, mut kept_later): (Vec<_>, Vec<_>) =
            kept.into_iter().partition(is_free);
        if kept_at_once.is_empty() {
            std::mem::swap(&mut kept_at_once, &mut kept_later);
        }
        let encode = |rows: &[usize]| encoder.bind(data)?.encode(rows);
        let (kept_at_once, kept_later) = (encode(&kept_at_once)?, encode(&kept_later)?);
        let novelty =
            auto.map(|auto| Novelty::fit(&kept_at_once, auto.neighbours, &[])).transpose()?;

        let learned_from = match &classifier {
            Some(Learner::Svm(svm)) => svm.training_rows(),
            _ => fitted.len(),
        };
        let sampled_rows = Some(learned_from).filter(|&rows| rows < offered);
        let mut model = Self {
            recollection: Recollection::of(data, &labelled, classes.has_benign),
            classifier,
            novelty,
            sampled_rows,
            selection,
            factors,
            ..Self::untrained(recipe, reading, classes, encoder)
        };
        if let Some(false_alarms) = budget {
            if held_back.is_empty() {
                held_back = normal;
            }
            model.alarm = Some(Alarm::fit(&model.part_scores(data, &held_back)?, false_alarms)?);
        }
        // Or whatever happened only in the held-back rows, such as a nightly backup, would be new.
        model.novelty.iter_mut().try_for_each(|novelty| novelty.extend(&kept_later))?;
        Ok(model)
    }

    /// Sets the threshold afresh on `normal` rows, and changes nothing that was learned.
    pub fn calibrate(
        &mut self,
        data: &Data<'_>,
        normal: &[usize],
        false_alarms: f64,
    ) -> Result<(), ModelError> {
        if !self.classes.has_benign && self.novelty.is_none() {
            return Err(self.classes.lack_benign("a budget of false alarms"));
        }
        let is_scored = |row: &usize| {
            self.applications.as_ref().is_none_or(|it| it.background(data, *row).is_none())
        };
        let normal: &Vec<usize> = &normal.iter().copied().filter(is_scored).collect();
        if normal.is_empty() {
            return Err(ModelError::NoNormalRows);
        }
        let sample = splits::sample_of(normal, 4 * MOST_HELD_BACK, 0);
        if self.is_detector() {
            Alarm::check(false_alarms)?;
            self.set_cutoff(data, &sample, false_alarms)?;
        } else {
            self.alarm = Some(Alarm::fit(&self.part_scores(data, &sample)?, false_alarms)?);
        }
        self.recollection.add_normal(data, normal.iter().copied());
        Ok(())
    }
}

impl Classes {
    pub(super) fn lack_benign(&self, purpose: &'static str) -> ModelError {
        ModelError::lack_benign(purpose, &self.names)
    }
}

/// The classes that `rows` have, and each labelled row with its index among them.
pub(super) fn number_classes(
    truth: Option<&Truth<'_>>,
    rows: &[usize],
    is_binary: bool,
) -> Result<(Classes, Vec<(usize, u32)>), ModelError> {
    let has_benign = truth.is_none_or(|truth| rows.iter().any(|&row| truth.is_benign(row)));
    let merges = is_binary && has_benign;
    let (names, stranger): (Vec<&str>, _) = match truth {
        _ if merges => (vec!["benign", "attack"], "attack"),
        Some(truth) => (truth.classes.iter().map(String::as_str).collect(), "unknown"),
        None => (vec![Classes::NORMAL], Classes::OUTLIER),
    };
    let class = |row: usize| truth.map_or(Some(0), |truth| truth.class(row));
    let class = |row: usize| class(row).map(|class| if merges { class.min(1) } else { class });
    let mut labelled: Vec<(usize, u32)> =
        rows.iter().filter_map(|&row| Some((row, class(row)?))).collect();
    if labelled.is_empty() {
        return Err(if rows.is_empty() { ModelError::NoRows } else { ModelError::NoLabelledRows });
    }
    let mut sizes = vec![0; names.len()];
    labelled.iter().for_each(|&(_, class)| sizes[class as usize] += 1);
    let present: Vec<u32> =
        (0..names.len() as u32).filter(|&class| sizes[class as usize] > 0).collect();
    labelled
        .iter_mut()
        .for_each(|(_, class)| *class = present.partition_point(|other| other < class) as u32);
    let classes = Classes {
        names: present.iter().map(|&class| names[class as usize].into()).collect(),
        rows: present.iter().map(|&class| sizes[class as usize]).collect(),
        has_benign,
        is_binary,
        stranger: stranger.into(),
    };
    if is_binary && !has_benign {
        Err(classes.lack_benign("--binary"))
    } else {
        Ok((classes, labelled))
    }
}

/// In rising order. Flows that are close in time share their windows, so whole stretches of them are
/// held back; single ones would have their twins in the model, and promise too few false alarms.
fn hold_back(normal: &[usize], data: &Data<'_>, seed: u64) -> Vec<usize> {
    let time = |row: usize| data.flow(row)?.timed_end();
    let times = || normal.iter().filter_map(|&row| time(row));
    let mut held = normal.to_vec();
    let mut wanted = (normal.len().div_ceil(HELD_BACK_ONE_IN)).min(normal.len() - 1);
    if data.windows.is_some()
        && wanted >= STRETCHES[0]
        && let Some((first, last)) = times().min().zip(times().max())
    {
        let hours = (last.saturating_sub(first) / HOUR) as usize;
        let parts = hours.clamp(STRETCHES[0], STRETCHES[1].min(wanted)) * HELD_BACK_ONE_IN;
        let turn = (seed % HELD_BACK_ONE_IN as u64) as usize;
        let is_held = |place: usize| {
            (place * parts / normal.len() + turn + 1).is_multiple_of(HELD_BACK_ONE_IN)
        };
        held.sort_by_cached_key(|&row| time(row));
        held = (0..held.len()).filter(|&place| is_held(place)).map(|place| held[place]).collect();
        wanted = held.len();
    }
    let mut held = splits::sample_of(&held, wanted.min(MOST_HELD_BACK), seed);
    held.sort_unstable();
    held
}
