//! RATE-RAD, from Naidu, Basaveswararao, Neelima and Rao, "RATE-RAD: A Novel Framework for Robust
//! Anomaly Detection in Network Traffic by Integrating Relational, Adversarial, and Temporal
//! Embedding", Communications on Applied Nonlinear Analysis 32(10s), 2025.
//!
//! Up to eight parts each give the log-odds that a row is an attack, and a weighted sum joins them.

mod blame;
mod columns;
mod details;
mod division;
mod embedders;
mod fit;
mod params;
mod surroundings;

use std::ops::Range;

use flowsift_learn::{
    Boost, Classifier, Error, Fusion, MOST_CLASSES, Matrix, PathModel, check_columns,
    check_questions,
};
use flowsift_neural::{Device, Member};
use serde::{Deserialize, Serialize};

use super::{Data, ModelError, Needs, naming};
pub use details::{Details, Fused};
use embedders::{Embedded, Embedders, in_tasks};
pub use params::RateRadParams;
pub use surroundings::Surroundings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Graph,
    Temporal,
    Contrast,
    Lstm,
    Gan,
    Boost,
    Plain,
    Sem,
}

impl Part {
    /// That of its switch.
    pub fn name(self) -> &'static str {
        ["graph", "temporal", "contrast", "lstm", "gan", "boost", "plain", "sem"][self as usize]
    }

    /// What it weighs against the others before any validation row is seen. A few hundred of those
    /// cannot tell, and trees hold up best on later traffic.
    fn leaning(self) -> f64 {
        match self {
            Self::Plain => 20.0,
            Self::Boost => 3.0,
            Self::Lstm => 2.0,
            _ => 1.0,
        }
    }

    pub fn about(self) -> &'static str {
        match self {
            Self::Graph => "GraphSAGE's embeddings of the two hosts",
            Self::Temporal => "the transformer's embedding of the sequence",
            Self::Contrast => "SimCLR's embedding of the row",
            Self::Lstm => "an LSTM over the embeddings",
            Self::Gan => "CycleGAN's discriminators",
            Self::Boost => "boosted trees that also see any embeddings and made anomalies",
            Self::Plain => "boosted trees over the row's columns alone",
            Self::Sem => "the path model",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RateRad {
    columns: usize,
    class_count: usize,
    needs: Needs,
    /// There is none where the training rows had one class.
    scorer: Option<Box<Scorer>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Scorer {
    embedders: Embedders,
    trees: Option<Boost>,
    plain_trees: Option<Boost>,
    paths: Option<PathModel>,
    fusion: Fusion,
    /// How many rows the fusion was fitted on, if they were not trained on.
    validation_rows: usize,
    namer: Boost,
    /// If not, the first class just takes its place.
    has_normal_class: bool,
    /// The columns of each.
    features: Vec<Range<usize>>,
    /// A typical normal case.
    usual: Vec<f32>,
}

impl Scorer {
    /// In the order of their terms.
    fn parts(&self) -> Vec<Part> {
        let mut parts = self.embedders.parts();
        parts.extend(self.trees.as_ref().map(|_| Part::Boost));
        parts.extend(self.plain_trees.as_ref().map(|_| Part::Plain));
        parts.extend(self.paths.as_ref().map(|_| Part::Sem));
        parts
    }

    /// A column for each part. Also what the trees saw.
    fn terms(&self, embedded: &Embedded) -> Result<(Matrix, Matrix), Error> {
        let (mut terms, view) = (self.embedders.scores(embedded)?, self.embedders.view(embedded)?);
        terms.extend(self.trees.as_ref().map(|it| it.log_odds(&view, 1)).transpose()?);
        terms.extend(
            self.plain_trees.as_ref().map(|it| it.log_odds(&embedded.columns, 1)).transpose()?,
        );
        terms.extend(self.paths.as_ref().map(|it| it.predict(&embedded.scaled)).transpose()?);
        Ok((Matrix::beside(&terms.iter().collect::<Vec<_>>())?, view))
    }

    /// The rows that `work` gives for the embedded `rows`, of which there must be some.
    fn map(
        &self,
        rows: &Matrix,
        around: &Surroundings<'_>,
        work: impl Fn(&Embedded) -> Result<Matrix, Error> + Sync,
    ) -> Result<Matrix, Error> {
        let embedders = &self.embedders;
        in_tasks(&(0..rows.rows()).collect::<Vec<_>>(), |places| {
            work(&embedders.embed(&embedders.cases(rows, around, places)?)?)
        })
    }
}

impl RateRad {
    pub fn needs(&self) -> Needs {
        self.needs
    }

    /// Fails if the data lacks what it looks at.
    pub fn surroundings<'a>(
        &self,
        data: &Data<'a>,
        rows: &'a [usize],
    ) -> Result<Surroundings<'a>, ModelError> {
        Surroundings::new(self.needs, data, rows)
    }

    /// As [`Classifier::probabilities`]. The chance of an attack is a half at the threshold.
    pub fn shares(&self, rows: &Matrix, around: &Surroundings<'_>) -> Result<Matrix, Error> {
        check_columns(self.columns, rows.columns())?;
        let Some(scorer) = self.scorer.as_ref().filter(|_| rows.rows() > 0) else {
            return rows.map_rows(self.class_count, |_, shares| shares[0] = 1.0);
        };
        scorer.map(rows, around, |embedded| {
            let (terms, view) = scorer.terms(embedded)?;
            let detected = terms.map_rows(2, |terms, chances| {
                let margin = scorer.fusion.margin(terms);
                chances.copy_from_slice(&[margin, -margin].map(|it| (1.0 + it.exp()).recip()));
            })?;
            naming::shares(&scorer.namer, &view, &detected)
        })
    }

    pub fn networks(&self) -> Vec<&Member> {
        self.scorer.as_ref().map(|it| it.embedders.members()).unwrap_or_default()
    }

    pub fn move_to(&mut self, device: &Device) {
        self.scorer.iter_mut().for_each(|it| it.embedders.move_to(device));
    }

    /// Whether the parts of a stored one fit together, as far as they do not check that in use.
    pub fn is_whole(&self) -> bool {
        let fits = |scorer: &Scorer| {
            scorer.embedders.scale.columns() == self.columns
                && scorer.features.iter().all(|it| it.start < it.end && it.end <= self.columns)
                && scorer.usual.len() == scorer.embedders.case_width()
                && scorer.fusion.weights().len() == scorer.parts().len()
                && scorer.namer.class_count() + 1 == self.class_count
                && scorer.paths.as_ref().is_none_or(|paths| paths.columns() == self.columns)
        };
        let Needs { neighbours, flows, packets, .. } = self.needs;
        (1..=MOST_CLASSES).contains(&self.class_count)
            && neighbours.max(flows) <= 100
            && packets <= 1000
            && self.scorer.as_deref().is_none_or(fits)
    }
}

/// For rows without surroundings.
impl Classifier for RateRad {
    fn columns(&self) -> usize {
        self.columns
    }

    fn class_count(&self) -> usize {
        self.class_count
    }

    fn probabilities(&self, rows: &Matrix) -> Result<Matrix, Error> {
        self.shares(rows, &Surroundings::none())
    }

    fn contributions(&self, rows: &Matrix, classes: &[u32]) -> Result<Matrix, Error> {
        check_questions(self, rows, classes)?;
        Ok(self.blame(rows, &Surroundings::none(), classes)?.columns)
    }
}
