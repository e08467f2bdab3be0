//! The figures that sum runs up.

use flowsift_learn::metrics::{Confusion, Estimate};

use super::{Comparison, Entry, Run, Split};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Share,
    /// From 0 to 1, and shown so.
    Index,
    Seconds,
}

pub struct Measure {
    /// For scripts.
    pub key: &'static str,
    pub title: &'static str,
    pub unit: Unit,
    pub of: fn(&Run) -> Option<f64>,
}

const fn measure(
    key: &'static str,
    title: &'static str,
    unit: Unit,
    of: fn(&Run) -> Option<f64>,
) -> Measure {
    Measure { key, title, unit, of }
}

/// From the third to the eighth, they take all attacks as one class.
pub const MEASURES: [Measure; 12] = [
    measure("accuracy", "accuracy", Unit::Share, |run| run.confusion.accuracy()),
    measure("macro_f1", "macro-F1", Unit::Index, |run| run.confusion.macro_f1()),
    measure("binary_accuracy", "binary accuracy", Unit::Share, |run| run.detection?.accuracy()),
    measure("precision", "attack precision", Unit::Share, |run| run.detection?.precision()),
    measure("recall", "attack recall", Unit::Share, |run| run.detection?.recall()),
    measure("f1", "attack F1", Unit::Index, |run| run.detection?.f1()),
    measure("false_positive_rate", "false alarms", Unit::Share, |run| {
        run.detection?.false_positive_rate()
    }),
    measure("promised_false_positive_rate", "promised false alarms", Unit::Share, |run| {
        run.promised
    }),
    measure("roc_auc", "ROC area", Unit::Index, |run| run.roc_auc),
    measure("pr_auc", "PR area", Unit::Index, |run| run.pr_auc),
    measure("fit_seconds", "time to train", Unit::Seconds, |run| run.fit_seconds),
    measure("predict_seconds", "time to predict", Unit::Seconds, |run| run.predict_seconds),
];

impl Comparison {
    /// Over the runs that have the figure. Families differ by more than chance, so there it is over
    /// the seeds, each with its mean over the families.
    pub fn estimate(&self, entry: &Entry, of: impl Fn(&Run) -> Option<f64>) -> Option<Estimate> {
        let by_seed = !self.families().is_empty();
        let mean = |runs: &[Run]| {
            Some(Estimate::of(&runs.iter().filter_map(&of).collect::<Vec<_>>())?.mean)
        };
        let replicates = entry.runs.chunk_by(|one, next| by_seed && one.seed == next.seed);
        Estimate::of(&replicates.filter_map(mean).collect::<Vec<_>>())
    }

    /// Those that were left out in turn.
    pub fn families(&self) -> Vec<&str> {
        let is_by_family =
            self.protocol.as_ref().is_some_and(|protocol| protocol.split == Split::Family);
        let runs =
            self.entries.first().filter(|_| is_by_family).map_or(&[][..], |entry| &entry.runs);
        runs.iter()
            .take_while(|run| run.seed == runs[0].seed)
            .map(|run| run.fold.as_str())
            .collect()
    }

    /// The recall of one of the [`families`](Self::families).
    pub fn family_recall(&self, entry: &Entry, family: &str) -> Option<Estimate> {
        self.estimate(entry, |run| run.detection.filter(|_| run.fold == family)?.recall())
    }

    /// Of all the entry's runs together.
    pub fn confusion(&self, entry: &Entry) -> Confusion {
        let mut all = Confusion::new(self.scheme.classes.len());
        entry.runs.iter().for_each(|run| all.merge(&run.confusion));
        all
    }

    /// For each class that test rows have: its name, how many of them were taken for attacks in all
    /// the entry's runs, and how many there were. Nothing, without a benign class.
    pub fn flagged<'a>(&'a self, entry: &Entry) -> Vec<(&'a str, u64, u64)> {
        let sum =
            |label: usize, side: usize| entry.runs.iter().map(|run| run.flagged[label][side]).sum();
        let labels = self.scheme.labels.iter().enumerate().filter(|_| self.scheme.has_benign);
        labels
            .map(|(at, name)| (name.as_str(), sum(at, 0), sum(at, 1)))
            .filter(|it| it.2 > 0)
            .collect()
    }
}
