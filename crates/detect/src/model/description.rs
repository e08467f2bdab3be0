//! What a model holds, for showing.

use flowsift_learn::{Factors, Pca, Trial};
use flowsift_neural::Member;
use flowsift_table::Kind;

use super::methods::{Learner, networks};
use super::{Encoder, Fused, Model, Novelty, Selection};

/// The paper of `pca-forest` takes smaller loadings as negligible.
const LEAST_LOADING: f64 = 0.1;
/// Of an NMF component.
const LEAST_SHARE: f64 = 0.01;

pub struct Description<'a> {
    pub trained_by: &'a str,
    pub features: Vec<FeatureDescription>,
    /// How many training rows can be recovered from it.
    pub kept_rows: usize,
    pub selection: Option<&'a Selection>,
    pub factorisation: Option<Factorisation>,
    pub projection: Option<Projection>,
    pub networks: Vec<&'a Member>,
    pub fused: Option<Fused<'a>>,
}

pub struct FeatureDescription {
    pub name: String,
    pub kind: Kind,
    /// It is worked out from the hosts' recent flows.
    pub is_window: bool,
    /// Its values in normal rows, in words.
    pub usual: String,
}

pub struct Factorisation {
    /// How many columns of numbers went in.
    pub columns: usize,
    /// For each component, the columns that make it up with their shares, the greatest first.
    pub components: Vec<Vec<(String, f64)>>,
    /// What the components leave of the training rows, as a share of their Frobenius norm.
    pub error: f64,
}

pub struct Projection {
    pub components: Vec<Component>,
    /// Of the forest on them, if it is a forest.
    pub trees: Option<usize>,
    /// What was tried on validation rows, if anything was searched for.
    pub trials: Vec<Trial>,
}

pub struct Component {
    pub eigenvalue: f64,
    /// Of all variance.
    pub share: f64,
    /// The columns that matter to it, the greatest first.
    pub loadings: Vec<(String, f64)>,
}

impl Model {
    pub fn describe(&self) -> Description<'_> {
        let mut description = Description {
            trained_by: &self.trained_by,
            features: self.encoder.describe(),
            kept_rows: self.novelty.as_ref().map_or(0, Novelty::normal_rows),
            selection: self.selection.as_ref(),
            factorisation: self.factors.as_ref().map(|factors| self.factorisation(factors)),
            projection: None,
            networks: Vec::new(),
            fused: None,
        };
        match &self.classifier {
            Some(Learner::PcaForest(forest)) => {
                let (trees, trials) = (Some(forest.trees()), forest.trials().to_vec());
                description.projection =
                    Some(Projection { trees, trials, ..self.projection(forest.pca()) });
            }
            Some(networks!(networks)) => {
                description.projection = networks.pca().map(|pca| self.projection(pca));
                description.networks = networks.members().iter().collect();
            }
            Some(Learner::RateRad(parts)) => {
                description.networks = parts.networks();
                description.fused =
                    parts.describe(&input_names(&self.encoder, self.factors.as_ref()));
            }
            Some(Learner::Svm(svm)) => description.kept_rows = svm.support_vectors(),
            _ => {}
        }
        description.kept_rows +=
            self.outliers.as_ref().map_or(0, |it| it.detector.get().held_rows());
        description
    }

    /// Each with its value as `--set` takes it.
    pub fn settings(&self) -> &[(String, String)] {
        &self.settings
    }

    /// How many rows the method learned from, where it took a sample of them.
    pub fn sampled_rows(&self) -> Option<usize> {
        self.sampled_rows
    }

    fn factorisation(&self, factors: &Factors) -> Factorisation {
        let (names, numbers) = (self.encoder.column_names(), factors.numbers());
        let component = |axis: &[f32]| {
            let total = f64::from(axis.iter().sum::<f32>());
            let share = |(&column, &weight): (&usize, &f32)| {
                (names[column].clone(), f64::from(weight) / total)
            };
            weightiest(numbers.iter().zip(axis).map(share), LEAST_SHARE)
        };
        let components = factors.nmf().axes().map(component).collect();
        Factorisation { columns: numbers.len(), components, error: factors.nmf().error() }
    }

    fn projection(&self, pca: &Pca) -> Projection {
        let names = input_names(&self.encoder, self.factors.as_ref());
        let component = |(index, (&eigenvalue, share)): (usize, (&f64, f64))| {
            let loadings =
                weightiest(names.iter().cloned().zip(pca.loadings(index)), LEAST_LOADING);
            Component { eigenvalue, share, loadings }
        };
        let kept = pca.eigenvalues().iter().zip(pca.shares()).take(pca.components());
        let components = kept.enumerate().map(component).collect();
        Projection { components, trees: None, trials: Vec::new() }
    }
}

/// Of the columns that the classifier sees.
pub(super) fn input_names(encoder: &Encoder, factors: Option<&Factors>) -> Vec<String> {
    let names = encoder.column_names();
    let Some(factors) = factors else { return names };
    let components = (1..=factors.nmf().axes().len()).map(|number| format!("NMF {number}"));
    components.chain(factors.others().into_iter().map(|column| names[column].clone())).collect()
}

fn weightiest(weights: impl Iterator<Item = (String, f64)>, least: f64) -> Vec<(String, f64)> {
    let mut weights: Vec<_> = weights.filter(|(_, weight)| weight.abs() >= least).collect();
    weights.sort_by(|one, other| other.1.abs().total_cmp(&one.1.abs()));
    weights
}
