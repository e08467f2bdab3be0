//! A random forest on principal components.

mod params;
mod search;

use serde::{Deserialize, Serialize};

use crate::error::{deserialize_checked, require};
use crate::{Classifier, Error, Forest, Matrix, Pca};
pub use params::{Components, PcaForestParams};
pub use search::Trial;

/// A [`Forest`] that sees each row through a [`Pca`].
///
/// The method is from Yang and Chen, "A Network Intrusion Detection Model Based on Principal
/// Component Analysis and Random Forest", Frontiers in Computing and Intelligent Systems 2(1),
/// 2022.
///
/// The contributions name the original columns. Each component's TreeSHAP value is shared among the
/// columns by how far they moved that component, so the sum is still the forest's.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct PcaForest(Parts);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parts {
    pca: Pca,
    forest: Forest,
    trials: Vec<Trial>,
}

impl PcaForest {
    /// The projection, fitted on all training rows.
    pub fn pca(&self) -> &Pca {
        &self.0.pca
    }

    /// How many trees vote.
    pub fn trees(&self) -> usize {
        self.0.forest.trees()
    }

    /// What the search tried, by rising components and then trees. Empty if there was no search.
    pub fn trials(&self) -> &[Trial] {
        &self.0.trials
    }
}

impl Classifier for PcaForest {
    fn columns(&self) -> usize {
        self.pca().columns()
    }

    fn class_count(&self) -> usize {
        self.0.forest.class_count()
    }

    fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error> {
        self.0.forest.probabilities(&self.pca().transform(rows)?)
    }

    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        let of_components = self.0.forest.contributions(&self.pca().transform(rows)?, classes)?;
        self.pca().pass_to_columns(rows, &of_components)
    }
}

impl Parts {
    fn check(&self) -> Result<(), Error> {
        require(
            self.pca.components() == self.forest.columns(),
            "the forest does not fit the components",
        )
    }
}

deserialize_checked!(PcaForest, Parts);
