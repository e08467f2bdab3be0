//! What a model holds, for showing.

use flowsift_learn::{PcaForest, Trial};
use flowsift_table::Kind;

use super::methods::Learner;
use super::{Model, Novelty};

/// The paper of `pca-forest` takes smaller loadings as negligible.
const LEAST_LOADING: f64 = 0.1;

pub struct Description<'a> {
    pub trained_by: &'a str,
    pub features: Vec<FeatureDescription>,
    /// How many training rows can be recovered from it.
    pub kept_rows: usize,
    pub projection: Option<Projection>,
}

pub struct FeatureDescription {
    pub name: String,
    pub kind: Kind,
    /// It is worked out from the hosts' recent flows.
    pub is_window: bool,
    /// Its values in normal rows, in words.
    pub usual: String,
}

pub struct Projection {
    pub components: Vec<Component>,
    pub trees: usize,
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
            projection: None,
        };
        match &self.classifier {
            Some(Learner::PcaForest(forest)) => {
                description.projection = Some(self.projection(forest))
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

    fn projection(&self, forest: &PcaForest) -> Projection {
        let (pca, names) = (forest.pca(), self.encoder.column_names());
        let component = |(index, (&eigenvalue, share)): (usize, (&f64, f64))| {
            let mut loadings: Vec<_> = names.iter().cloned().zip(pca.loadings(index)).collect();
            loadings.retain(|(_, loading)| loading.abs() >= LEAST_LOADING);
            loadings.sort_by(|one, other| other.1.abs().total_cmp(&one.1.abs()));
            Component { eigenvalue, share, loadings }
        };
        let kept = pca.eigenvalues().iter().zip(pca.shares()).take(pca.components());
        let components = kept.enumerate().map(component).collect();
        Projection { components, trees: forest.trees(), trials: forest.trials().to_vec() }
    }
}
