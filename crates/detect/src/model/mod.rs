//! Trained models: features, the recipes, reasons, and the model file.
//!
//! A [`Recipe`] names a method and its settings. [`Model::train`] fits it to some rows of
//! [`Data`], and the model then judges any rows with the same columns. It has up to three parts: a
//! classifier, a measure of distance from normal rows, and an alarm that holds the two to a budget
//! of false alarms. Or else it has one part, which finds outliers without labels. Feature selection
//! and NMF may come ahead of the classifier. One classifier, `rate-rad`, also looks at what
//! surrounds a flow. A model of applications sees samples of each flow in place of its columns.

mod alarm;
mod applications;
mod auto;
mod data;
mod description;
mod error;
mod features;
mod file;
mod fitness;
mod giveaway;
mod methods;
mod naming;
mod novelty;
mod outliers;
mod rate_rad;
mod reasons;
mod recipe;
mod recollection;
mod reduction;
mod scoring;
mod suspects;
mod training;

use flowsift_flow::MeterSettings;
use flowsift_learn::Factors;
use flowsift_neural::Device;
use flowsift_table::Kind;
use serde::{Deserialize, Serialize};

use alarm::Alarm;
pub use alarm::Budget;
use applications::Applications;
pub use applications::{Background, DATA_PACKETS, Samples};
pub use data::{Data, Truth};
pub use description::{Component, Description, Factorisation, FeatureDescription, Projection};
pub use error::ModelError;
use features::Encoder;
pub use features::{Needs, Past, Tracker, WindowValues, Windows};
pub use file::is_model;
pub use giveaway::{Giveaway, giveaways};
use methods::{Learner, networks};
pub use methods::{METHODS, Method};
use novelty::Novelty;
use outliers::Outliers;
use rate_rad::RateRad;
pub use rate_rad::{Details, Fused, Part};
pub use recipe::Recipe;
use recollection::Recollection;
pub use recollection::Shortcut;
pub use reduction::Selection;
pub use scoring::{Judgement, Judgements, Parts};
pub use suspects::{News, Review, RowIdentity, RowIncident, RowVerdict, Suspects};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    method: String,
    /// Each with its value as `--set` takes it.
    settings: Vec<(String, String)>,
    /// The version of flowsift that trained it.
    trained_by: String,
    reading: Reading,
    classes: Classes,
    encoder: Encoder,
    classifier: Option<Learner>,
    novelty: Option<Novelty>,
    alarm: Option<Alarm>,
    recollection: Recollection,
    #[serde(default)]
    outliers: Option<Outliers>,
    /// How many rows the method learned from, where it took a sample of them.
    #[serde(default)]
    sampled_rows: Option<usize>,
    /// How the encoder's features were chosen, if they were.
    #[serde(default)]
    selection: Option<Selection>,
    /// Between the encoder and the classifier.
    #[serde(default)]
    factors: Option<Factors>,
    #[serde(default)]
    applications: Option<Applications>,
}

/// How the training rows were read, so that new ones can be read the same way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    /// The features are those of the flow record, and not a table's own columns.
    pub is_of_flows: bool,
    pub meter: MeterSettings,
    /// As `--time-zone` takes it. Hours and weekdays are those of this zone.
    pub time_zone: Option<String>,
    pub label_column: Option<String>,
    pub has_label_folders: bool,
    /// The classes that the user called benign.
    pub benign: Option<Vec<String>>,
    /// The columns that tell rows apart.
    #[serde(default)]
    pub identifiers: Vec<String>,
    /// The text of the plain rules.
    #[serde(default)]
    pub rules: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classes {
    pub names: Vec<String>,
    /// How many training rows each had.
    pub rows: Vec<u64>,
    /// If so, it is the first.
    pub has_benign: bool,
    /// All attacks are one class.
    pub is_binary: bool,
    /// What a row unlike any class is called. Its index follows those of the classes.
    pub stranger: String,
}

impl Classes {
    const NORMAL: &str = "normal";
    const OUTLIER: &str = "outlier";

    /// For rows without labels.
    fn all_normal(rows: usize) -> Self {
        let (names, rows) = (vec![Self::NORMAL.into()], vec![rows as u64]);
        Self { names, rows, has_benign: true, is_binary: false, stranger: Self::OUTLIER.into() }
    }

    pub fn stranger_index(&self) -> u32 {
        self.names.len() as u32
    }

    pub fn name(&self, class: u32) -> &str {
        self.names.get(class as usize).unwrap_or(&self.stranger)
    }
}

impl Model {
    /// It is not whole until it is given its parts.
    fn untrained(recipe: &Recipe, reading: Reading, classes: Classes, encoder: Encoder) -> Self {
        Self {
            method: recipe.name().into(),
            settings: recipe.settings(),
            trained_by: env!("CARGO_PKG_VERSION").into(),
            reading,
            classes,
            encoder,
            classifier: None,
            novelty: None,
            alarm: None,
            recollection: Recollection::default(),
            outliers: None,
            sampled_rows: None,
            selection: None,
            factors: None,
            applications: None,
        }
    }

    pub fn method(&self) -> &str {
        &self.method
    }

    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    /// For rows that are read from now on. `identifiers` are added, and `rules` replace any it has.
    pub fn amend_reading(&mut self, identifiers: &[String], rules: Option<&str>) {
        self.reading.identifiers.splice(..0, identifiers.iter().cloned());
        self.reading.rules = rules.map(String::from).or(self.reading.rules.take());
    }

    /// Its networks, if it has any, run there from now on.
    pub fn move_to(&mut self, device: &Device) {
        match &mut self.classifier {
            Some(networks!(networks)) => networks.move_to(device),
            Some(Learner::RateRad(parts)) => parts.move_to(device),
            _ => {}
        }
    }

    fn rate_rad(&self) -> Option<&RateRad> {
        if let Some(Learner::RateRad(parts)) = &self.classifier { Some(parts) } else { None }
    }

    /// Refuses a model without a benign class, which `purpose` needs.
    pub fn check_benign(&self, purpose: &'static str) -> Result<(), ModelError> {
        if self.classes.has_benign { Ok(()) } else { Err(self.classes.lack_benign(purpose)) }
    }

    /// Whether it was fitted to rows that may hold outliers, without their labels.
    pub fn is_detector(&self) -> bool {
        self.outliers.is_some()
    }

    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// The columns that it needs of an input.
    pub fn columns(&self) -> Vec<(String, Kind)> {
        if self.applications.is_some() { Vec::new() } else { self.encoder.columns() }
    }

    pub fn needs(&self) -> Needs {
        let own = Needs { windows: self.encoder.uses_windows(), ..Needs::default() };
        let others = self.rate_rad().map(RateRad::needs).or(self.samples().map(Samples::needs));
        own.join(others.unwrap_or_default())
    }

    /// How many packets are listed of the flows of `data`, if that is fewer than it would read.
    pub fn packets_cut_at(&self, data: &Data<'_>) -> Option<u32> {
        let wanted = Some(self.needs().packets).filter(|&packets| packets > 0)?;
        data.packets_cut_at(&data.all_rows(), wanted)
    }

    pub fn budget(&self) -> Option<Budget> {
        self.alarm
            .as_ref()
            .map(Alarm::budget)
            .or(self.outliers.as_ref().map(|it| it.cutoff.budget()))
    }

    /// The columns that nearly all training rows had a value in, and no row of `data` has.
    pub fn emptied_columns(&self, data: &Data<'_>) -> Vec<String> {
        self.encoder.emptied_columns(data.features)
    }

    /// The columns whose categories are new in a third of the rows of `data`, as they were in few
    /// training rows.
    pub fn estranged_columns(&self, data: &Data<'_>) -> Vec<String> {
        self.encoder.estranged_columns(data.features)
    }

    /// Whether a row that it was trained on is, for that reason, near a normal one.
    pub fn keeps_normal_rows(&self) -> bool {
        self.novelty.is_some()
    }

    /// Whether the parts of a stored model fit together.
    fn is_whole(&self) -> bool {
        let (width, classes) = (self.encoder.width(), self.classes.names.len());
        let inputs = self.factors.as_ref().map_or(width, Factors::outputs);
        let fits = |learner: &Learner| {
            learner.get().columns() == inputs && learner.get().class_count() == classes
        };
        self.encoder.is_whole()
            && classes > 0
            && self.factors.as_ref().is_none_or(|factors| factors.columns() == width)
            && self.classes.rows.len() == classes
            && (self.classifier.is_some() || self.novelty.is_some()) != self.is_detector()
            && self.outliers.as_ref().is_none_or(|outliers| outliers.is_whole(width))
            && self.classifier.as_ref().is_none_or(fits)
            && self.rate_rad().is_none_or(RateRad::is_whole)
            && self.novelty.as_ref().is_none_or(|novelty| novelty.is_whole(width))
            && self
                .alarm
                .as_ref()
                .map_or(self.novelty.is_none(), |it| it.is_whole(self.part_count()))
            && self.recollection.is_whole(classes)
            && self.applications.as_ref().is_none_or(|_| {
                !self.classes.has_benign && self.classifier.is_some() && self.novelty.is_some()
            })
    }
}
