//! Tests models, and gathers their runs.

use std::time::Instant;

use flowsift_detect::model::Model;
use flowsift_ingest::Labels;

use super::export::Scored;
use super::{Comparison, Entry, Export, Fold, Protocol, Run, Scheme, Trial};
use crate::Error;
use crate::learning::{Account, Caution, Dataset};

/// A smaller share of repeated rows is not worth a word.
const NOTABLE_SHARE: f64 = 0.01;

pub struct Bench<'a> {
    dataset: &'a Dataset,
    labels: &'a Labels,
    scheme: Scheme,
    entries: Vec<Entry>,
    repeated: Vec<f64>,
    pub cautions: Vec<Caution>,
    scored: Option<Vec<Scored>>,
}

impl<'a> Bench<'a> {
    pub fn new(dataset: &'a Dataset, labels: &'a Labels, scheme: Scheme, trial: &Trial) -> Self {
        let scored = trial.keeps_scores.then(Vec::new);
        Self {
            dataset,
            labels,
            scheme,
            entries: Vec::new(),
            repeated: Vec::new(),
            cautions: Vec::new(),
            scored,
        }
    }

    pub fn test(
        &mut self,
        name: &str,
        model: &Model,
        fold: &Fold,
        fit_seconds: Option<f64>,
    ) -> Result<(), Error> {
        let start = Instant::now();
        let judged = model.judge(&self.dataset.data(), &fold.test)?;
        let predict_seconds = Some(start.elapsed().as_secs_f64());
        let classes: Vec<u32> = judged.rows.iter().map(|judgement| judgement.class).collect();
        let run = self.scheme.run(model, fold, self.labels, &classes, Some(&judged));
        let promised = model
            .budget()
            .filter(|_| model.classes().has_benign && !model.is_detector())
            .map(|budget| budget.promised);
        self.add(name, false, Run { promised, fit_seconds, predict_seconds, ..run }).settings =
            model.settings().to_vec();
        self.cautions.extend(model.sampled_rows().map(|rows| Caution::Sampled { rows }));
        if let Some(scored) = &mut self.scored {
            scored.push(Scored::new(name, model, fold, judged.rows));
        }
        Ok(())
    }

    /// They are the same for every model of one fold.
    pub fn test_shortcuts(&mut self, model: &Model, fold: &Fold) {
        let data = self.dataset.data();
        self.repeated.extend(model.repeated_share(&data, &fold.test));
        let new_classes = self.scheme.unknown_to(model, fold, self.labels);
        self.cautions.extend((!new_classes.is_empty()).then_some(Caution::NewClasses(new_classes)));
        if model.classes().names.len() > 1 {
            for (shortcut, classes) in model.shortcuts(&data, &fold.test) {
                let run = self.scheme.run(model, fold, self.labels, &classes, None);
                self.add(shortcut.name(), true, run);
            }
        }
    }

    fn add(&mut self, name: &str, is_shortcut: bool, run: Run) -> &mut Entry {
        let place = self.entries.iter().position(|entry| entry.name == name).unwrap_or_else(|| {
            self.entries.push(Entry {
                name: name.into(),
                is_shortcut,
                settings: Vec::new(),
                runs: Vec::new(),
            });
            self.entries.len() - 1
        });
        self.entries[place].runs.push(run);
        &mut self.entries[place]
    }

    pub fn finish(
        self,
        protocol: Option<Protocol>,
        mut account: Account,
    ) -> (Comparison, Vec<Scored>) {
        let Self { scheme, entries, repeated, cautions, scored, .. } = self;
        let repeated_share =
            (!repeated.is_empty()).then(|| repeated.iter().sum::<f64>() / repeated.len() as f64);
        let repeated = repeated_share
            .filter(|&share| share >= NOTABLE_SHARE)
            .map(|share| Caution::Repeated { share });
        for caution in cautions.into_iter().chain(repeated) {
            let is_alike =
                |other: &Caution| std::mem::discriminant(other) == std::mem::discriminant(&caution);
            if !account.cautions.iter().any(is_alike) {
                account.cautions.push(caution);
            }
        }
        let export = Export::default();
        (
            Comparison { protocol, scheme, entries, repeated_share, account, export },
            scored.unwrap_or_default(),
        )
    }
}
