//! What one model got right on one set of test rows.

use flowsift_detect::model::{Judgements, Model};
use flowsift_ingest::{Labels, class_key};
use flowsift_learn::metrics::{Confusion, Tally, average_precision, roc_auc};

use super::Fold;

/// The classes that runs are counted in.
pub struct Scheme {
    /// Those of the test rows, then any that only training had, and last `unknown`; or else just
    /// `benign` and `attack`.
    pub classes: Vec<String>,
    /// Whether the first class is benign, so that the others can be detected as attacks.
    pub has_benign: bool,
    pub is_binary: bool,
    /// The classes of the test rows, which a binary scheme does not tell apart.
    pub labels: Vec<String>,
    /// For each of them, its index into `classes`.
    places: Vec<u32>,
}

pub struct Run {
    /// The family that was left out, or the fold's number, or nothing.
    pub fold: String,
    pub seed: u64,
    pub train_rows: u64,
    pub test_rows: u64,
    pub confusion: Confusion,
    /// With all attacks as one, where there is a benign class.
    pub detection: Option<Tally>,
    /// For each of [`Scheme::labels`]: its rows that were taken for attacks, and all its rows.
    pub flagged: Vec<[u64; 2]>,
    /// For attacks against benign rows; or else the mean over each class against the rest.
    pub roc_auc: Option<f64>,
    pub pr_auc: Option<f64>,
    /// The rate of false alarms that the threshold was set for.
    pub promised: Option<f64>,
    pub fit_seconds: Option<f64>,
    pub predict_seconds: Option<f64>,
}

impl Scheme {
    /// `trained` are the classes of the training rows, and `has_benign` is about them.
    pub(super) fn new(
        labels: &Labels,
        trained: &[String],
        has_benign: bool,
        is_binary: bool,
    ) -> Self {
        let is_binary = is_binary && has_benign;
        let mut classes = labels.classes.clone();
        let shift = u32::from(has_benign && !labels.has_benign);
        classes.splice(..0, trained.iter().take(shift as usize).cloned());
        let place = |class: u32| if is_binary { (class + shift).min(1) } else { class + shift };
        let places = (0..labels.classes.len() as u32).map(place).collect();
        for name in &trained[usize::from(has_benign)..] {
            classes.extend(find(&classes, name).is_none().then(|| name.clone()));
        }
        classes.push("unknown".into());
        if is_binary {
            classes = vec!["benign".into(), "attack".into()];
        }
        Self { classes, has_benign, is_binary, labels: labels.classes.clone(), places }
    }

    /// For each class that the model can give, its index into `classes`.
    fn places_of(&self, model: &Model) -> Vec<u32> {
        let (classes, last) = (model.classes(), self.classes.len() as u32 - 1);
        let place = |(class, name): (usize, &String)| match class {
            0 if classes.has_benign => 0,
            _ if self.is_binary => last,
            _ => find(&self.classes, name).unwrap_or(last),
        };
        classes.names.iter().enumerate().map(place).chain([last]).collect()
    }

    /// The classes of the fold's test rows that the model cannot give.
    pub(super) fn unknown_to(&self, model: &Model, fold: &Fold, labels: &Labels) -> Vec<String> {
        let (known, mut is_tested) = (self.places_of(model), vec![false; self.labels.len()]);
        fold.test
            .iter()
            .filter_map(|&row| labels.rows[row])
            .for_each(|class| is_tested[class as usize] = true);
        let is_new = |&class: &usize| is_tested[class] && !known.contains(&self.places[class]);
        (0..self.labels.len()).filter(is_new).map(|class| self.labels[class].clone()).collect()
    }

    /// `predicted` has the model's class for each test row. Shortcuts have no scores.
    pub(super) fn run(
        &self,
        model: &Model,
        fold: &Fold,
        labels: &Labels,
        predicted: &[u32],
        judged: Option<&Judgements>,
    ) -> Run {
        let places = self.places_of(model);
        let (mut confusion, mut detection) = (Confusion::new(self.classes.len()), Tally::default());
        let (mut flagged, mut truths) = (vec![[0; 2]; self.labels.len()], Vec::new());
        for (label, &class) in fold.test.iter().filter_map(|&row| labels.rows[row]).zip(predicted) {
            let (truth, answer) = (self.places[label as usize], places[class as usize]);
            confusion.add(truth, answer);
            detection.add(truth > 0, answer > 0);
            flagged[label as usize][0] += u64::from(answer > 0);
            flagged[label as usize][1] += 1;
            truths.push(truth);
        }
        let area = |measure| self.area(measure, model, judged?, &truths);
        Run {
            fold: fold.name.clone(),
            seed: fold.seed,
            train_rows: model.classes().rows.iter().sum(),
            test_rows: truths.len() as u64,
            confusion,
            detection: self.has_benign.then_some(detection),
            flagged,
            roc_auc: area(roc_auc),
            pr_auc: area(average_precision),
            promised: None,
            fit_seconds: None,
            predict_seconds: None,
        }
    }

    fn area(
        &self,
        measure: fn(&[f32], &[bool]) -> Option<f64>,
        model: &Model,
        judged: &Judgements,
        truths: &[u32],
    ) -> Option<f64> {
        if model.classes().has_benign {
            let scores: Vec<f32> = judged.rows.iter().map(|judgement| judgement.score).collect();
            return measure(&scores, &truths.iter().map(|&truth| truth > 0).collect::<Vec<_>>());
        }
        let (count, places) = (model.classes().names.len(), self.places_of(model));
        let of_class = |class: usize| {
            let shares: Vec<f32> =
                judged.shares.iter().skip(class).step_by(count).copied().collect();
            let is_positive: Vec<bool> =
                truths.iter().map(|&truth| truth == places[class]).collect();
            measure(&shares, &is_positive).filter(|_| shares.len() == truths.len())
        };
        let areas: Vec<f64> = (0..count).filter_map(of_class).collect();
        (!areas.is_empty()).then(|| areas.iter().sum::<f64>() / areas.len() as f64)
    }
}

fn find(classes: &[String], name: &str) -> Option<u32> {
    let wanted = class_key(name);
    classes.iter().position(|class| class_key(class) == wanted).map(|place| place as u32)
}
