//! The settings of the method, and the fit that follows them.

use std::fmt;

use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Parts, PcaForest, search};
use crate::{Criterion, Error, ForestParams, Labelled, PcaParams};

/// How many principal components to keep. It is written as `"search"`, `"rule"` or a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Components {
    /// Whichever of 5, 10, 20 and the rule's number does best on validation rows.
    #[default]
    Search,
    /// The fewest that include every eigenvalue above 1 and hold over 80% of the variance.
    Rule,
    /// This many, or as many as the data has.
    Count(usize),
}

/// The settings of [`PcaForest`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PcaForestParams {
    /// `search` (the default), `rule`, or a number from 1 to 5,000.
    pub components: Components,
    /// How many trees to grow, from 1 to 10,000. The default is whichever of 1, 5, 10, 20, 50 and
    /// 100 does best on validation rows.
    pub trees: Option<usize>,
    /// `gini` (the default) or `entropy`.
    pub criterion: Criterion,
    /// The most splits above a leaf, from 1 to 1,000. By default, trees grow until their leaves are
    /// pure or 1,000 deep.
    pub max_depth: Option<usize>,
    /// The fewest different rows in a leaf, at least 1. The default is 1.
    pub min_leaf: usize,
    /// How many components each split tries, at least 1. The default is the square root of their
    /// number, rounded down.
    pub features: Option<usize>,
    /// Decides the validation rows, and the forest's draws. The default is 0.
    pub seed: u64,
}

impl Default for PcaForestParams {
    fn default() -> Self {
        let ForestParams { criterion, max_depth, min_leaf, features, seed, .. } =
            Default::default();
        let components = Components::Search;
        Self { components, trees: None, criterion, max_depth, min_leaf, features, seed }
    }
}

impl PcaForestParams {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Error> {
        self.pca().validate()?;
        self.forest().validate()
    }

    /// Chooses what is to be searched on a fifth of each class, then fits on all rows. If no class
    /// has five rows there is no search: the rule and 100 trees stand in.
    pub fn fit(&self, labelled: &Labelled) -> Result<PcaForest, Error> {
        self.validate()?;
        let trials = search::run(self, labelled)?;
        let chosen = search::best(&trials).map_or(self.clone(), |best| Self {
            components: Components::Count(best.components),
            trees: Some(best.trees),
            ..*self
        });
        let pca = chosen.pca().fit(labelled.rows)?;
        let rows = &pca.transform(labelled.rows)?;
        let forest = chosen.forest().fit(&Labelled { rows, ..*labelled })?;
        Ok(PcaForest(Parts { pca, forest, trials }))
    }

    pub(super) fn pca(&self) -> PcaParams {
        match self.components {
            Components::Count(count) => PcaParams { components: Some(count) },
            Components::Search | Components::Rule => PcaParams { components: None },
        }
    }

    pub(super) fn forest(&self) -> ForestParams {
        let Self { criterion, max_depth, min_leaf, features, seed, .. } = *self;
        let trees = self.trees.unwrap_or(search::MOST_TREES);
        ForestParams { trees, criterion, max_depth, min_leaf, features, bootstrap: true, seed }
    }
}

impl Serialize for Components {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Search => serializer.serialize_str("search"),
            Self::Rule => serializer.serialize_str("rule"),
            Self::Count(count) => count.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Components {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordOrNumber)
    }
}

struct WordOrNumber;

impl Visitor<'_> for WordOrNumber {
    type Value = Components;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("`search`, `rule` or a number of components")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Components, E> {
        match word {
            "search" => Ok(Components::Search),
            "rule" => Ok(Components::Rule),
            _ => Err(E::invalid_value(Unexpected::Str(word), &self)),
        }
    }

    fn visit_u64<E: de::Error>(self, count: u64) -> Result<Components, E> {
        Ok(Components::Count(count.try_into().unwrap_or(usize::MAX)))
    }
}
