//! Which rows to train on, and which to test on.

use std::collections::{BTreeMap, BTreeSet};

use flowsift_ingest::{Examples, Labels};
use flowsift_learn::splits;

use crate::learning::Caution;

/// With fewer rows, a family's recall would be mostly chance.
const SMALLEST_FAMILY: usize = 50;
const GROUP_FOLDS: usize = 5;
const TRAIN_SHARE: f64 = 0.8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Split {
    /// Each class in proportion.
    Random,
    /// By this column, or else by the flows' ends or the first column of times.
    Time(Option<String>),
    Group(String),
    /// Each family of attacks in turn is tested on, and not trained on.
    Family,
    /// The test rows are another input.
    TestFile,
}

impl Split {
    /// Whether rows of one moment end up on both sides.
    pub(super) fn mixes_times(&self) -> bool {
        matches!(self, Self::Random | Self::Family)
    }
}

#[derive(Clone, Debug)]
pub struct Protocol {
    pub split: Split,
    pub first_seed: u64,
    pub seeds: u32,
    pub folds: Option<usize>,
    pub train_share: Option<f64>,
    pub test_share: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum SplitError {
    #[error("the shares for training and testing must be above 0, and add up to at most 1")]
    Shares,
    #[error("{0} does not apply to this split")]
    Pointless(&'static str),
    #[error("the rows have no times; name a column that orders them with --split time:COLUMN")]
    NoTimes,
    #[error("the rows are all in one group, so none can be left out")]
    OneGroup,
    #[error(
        "leaving a family out needs benign rows, and a class of attack with {SMALLEST_FAMILY} rows or more"
    )]
    NoFamilies,
    #[error("the split leaves no rows to {0} on, as there are too few, or too many with one time")]
    Empty(&'static str),
}

#[derive(Clone, Debug, Default)]
pub struct Fold {
    /// The family that is left out, or the fold's number. It is empty where a seed has one fold.
    pub name: String,
    pub seed: u64,
    pub train: Vec<usize>,
    pub test: Vec<usize>,
    /// Rows without a label that belong with the training rows.
    pub unlabelled: Vec<usize>,
}

pub fn labelled(labels: &Labels) -> Vec<usize> {
    (0..labels.rows.len()).filter(|&row| labels.rows[row].is_some()).collect()
}

impl Protocol {
    /// For training and for testing.
    pub fn shares(&self) -> [f64; 2] {
        let train =
            self.train_share.or(self.test_share.map(|test| 1.0 - test)).unwrap_or(TRAIN_SHARE);
        [train, self.test_share.unwrap_or(1.0 - train)]
    }

    pub fn validate(&self) -> Result<(), SplitError> {
        let [train, test] = self.shares();
        let has_shares = self.train_share.or(self.test_share).is_some();
        match self.split {
            _ if !(train > 0.0 && test > 0.0 && train + test <= 1.0 + 1e-9) => {
                Err(SplitError::Shares)
            }
            Split::Time(_) | Split::Family | Split::TestFile if self.folds.is_some() => {
                Err(SplitError::Pointless("--folds"))
            }
            Split::Group(_) | Split::TestFile if has_shares => {
                Err(SplitError::Pointless("a share of the rows"))
            }
            _ if has_shares && self.folds.is_some() => {
                Err(SplitError::Pointless("a share of the rows"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn folds(
        &self,
        examples: &Examples,
        labels: &Labels,
        test_labels: &Labels,
        cautions: &mut Vec<Caution>,
    ) -> Result<Vec<Fold>, SplitError> {
        self.validate()?;
        let mut rows = labelled(labels);
        let time = |row: usize| examples.times.get(row).copied().flatten();
        if let Split::Time(_) = self.split {
            let untimed = rows.extract_if(.., |row| time(*row).is_none()).count() as u64;
            cautions.extend((untimed > 0).then_some(Caution::Untimed { rows: untimed }));
            rows.first().ok_or(SplitError::NoTimes)?;
        }
        let classes: Vec<u32> = rows.iter().filter_map(|&row| labels.rows[row]).collect();
        let families = if self.split == Split::Family {
            families(labels, &classes, cautions)?
        } else {
            Vec::new()
        };
        let [train_share, test_share] = self.shares();

        let mut folds = Vec::new();
        for seed in (0..self.seeds).map(|step| self.first_seed.wrapping_add(step.into())) {
            let parts = match (&self.split, self.folds) {
                (Split::TestFile, _) => {
                    folds.push(Fold {
                        seed,
                        train: rows.clone(),
                        test: labelled(test_labels),
                        ..Fold::default()
                    });
                    continue;
                }
                (Split::Random, Some(count)) => splits::stratified_folds(&classes, count, seed),
                (Split::Random, None) => {
                    vec![splits::stratified(&classes, train_share, test_share, seed)]
                }
                (Split::Time(_), _) => {
                    let times: Vec<i64> = rows.iter().filter_map(|&row| time(row)).collect();
                    vec![splits::by_time(&times, train_share, test_share)]
                }
                (Split::Group(_), count) => {
                    let groups: Vec<u32> = rows
                        .iter()
                        .map(|&row| examples.groups.code(row).map_or(0, |it| it + 1))
                        .collect();
                    groups.iter().find(|&&group| group != groups[0]).ok_or(SplitError::OneGroup)?;
                    splits::group_folds(&groups, count.unwrap_or(GROUP_FOLDS), seed)
                }
                (Split::Family, _) => {
                    let whole = splits::stratified(&classes, train_share, test_share, seed);
                    families
                        .iter()
                        .map(|family| without(family, &whole, &classes, labels))
                        .collect()
                }
            };
            for (place, part) in parts.iter().enumerate() {
                let number = (parts.len() > 1).then(|| (place + 1).to_string());
                let name = families.get(place).cloned().or(number).unwrap_or_default();
                let [train, test] =
                    [&part.train, &part.test].map(|side| side.iter().map(|&at| rows[at]).collect());
                folds.push(Fold { name, seed, train, test, unlabelled: Vec::new() });
            }
        }
        for fold in &mut folds {
            fold.unlabelled = self.unlabelled(fold, examples, labels);
        }
        match folds.iter().find(|fold| fold.train.is_empty() || fold.test.is_empty()) {
            Some(fold) => {
                Err(SplitError::Empty(if fold.train.is_empty() { "train" } else { "test" }))
            }
            None if folds.is_empty() => Err(SplitError::Empty("test")),
            None => Ok(folds),
        }
    }

    /// None is later than the training rows, or of a group that is tested on.
    fn unlabelled(&self, fold: &Fold, examples: &Examples, labels: &Labels) -> Vec<usize> {
        let rows = (0..labels.rows.len()).filter(|&row| labels.rows[row].is_none());
        match self.split {
            Split::Time(_) => {
                let time = |row: usize| examples.times.get(row).copied().flatten();
                let last = fold.train.iter().map(|&row| time(row)).max().flatten();
                rows.filter(|&row| time(row).is_some() && time(row) <= last).collect()
            }
            Split::Group(_) => {
                let tested: BTreeSet<_> =
                    fold.test.iter().map(|&row| examples.groups.code(row)).collect();
                rows.filter(|&row| !tested.contains(&examples.groups.code(row))).collect()
            }
            _ => rows.collect(),
        }
    }
}

/// Those that are large enough to be left out.
fn families(
    labels: &Labels,
    classes: &[u32],
    cautions: &mut Vec<Caution>,
) -> Result<Vec<String>, SplitError> {
    let mut sizes = BTreeMap::<&String, usize>::new();
    for &class in classes.iter().filter(|&&class| class > 0) {
        *sizes.entry(&labels.families[class as usize]).or_default() += 1;
    }
    let named = |is_large: bool| -> Vec<String> {
        let chosen = sizes.iter().filter(|(_, rows)| (**rows >= SMALLEST_FAMILY) == is_large);
        chosen.map(|(name, _)| (*name).clone()).collect()
    };
    let (large, small) = (named(true), named(false));
    cautions.extend((!small.is_empty()).then_some(Caution::SmallFamilies(small)));
    if labels.has_benign && !large.is_empty() { Ok(large) } else { Err(SplitError::NoFamilies) }
}

/// Benign rows stay where `whole` has them. Of the attacks, only the family is tested on.
fn without(family: &str, whole: &splits::Split, classes: &[u32], labels: &Labels) -> splits::Split {
    let side = |benign: &[usize], is_tested: bool| {
        let belongs = |&at: &usize| match classes[at] {
            0 => benign.binary_search(&at).is_ok(),
            class => (labels.families[class as usize] == family) == is_tested,
        };
        (0..classes.len()).filter(belongs).collect()
    };
    splits::Split { train: side(&whole.train, false), test: side(&whole.test, true) }
}
