//! A method with its settings.

use flowsift_flow::Flow;
use flowsift_learn::Scale;
use flowsift_neural::{Device, Watcher};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::applications::{Samples, Sampling};
use super::methods::{ClassifierParams, DetectorParams, Params, fields, with_defaults};
use super::rate_rad::RateRadParams;
use super::reduction::Reduction;
use super::{Data, METHODS, Method, ModelError, Needs, Truth};

pub(super) const SEED: &str = "seed";
/// What `auto` is for a table without labels.
const AUTO_DETECTOR: &str = "bulk";
/// What it is for applications.
const AUTO_NAMER: &str = "forest";

/// How many of the commonest servers Chang et al. tell apart.
const SERVERS: u16 = 305;
const AUTO_BUDGET: f64 = 0.01;

#[derive(Clone, Debug)]
pub struct Recipe {
    pub(super) method: Method,
    given: Map<String, Value>,
    pub seed: u64,
    /// All attacks are one class.
    pub is_binary: bool,
    /// The share of normal rows that may raise an alarm. Of the classifiers, only `auto` has one
    /// unless it is given. For a detector, it is the share of the training rows that are outliers.
    pub false_alarms: Option<f64>,
    /// What trains its networks, if it has any.
    pub device: Device,
    /// Is told how the long parts of training go.
    pub watcher: Watcher,
}

/// The settings besides those of the method's algorithm.
#[derive(Serialize, Deserialize)]
pub(super) struct Common {
    /// Whether to use each host's recent flows, where they are known. `auto` and `rate-rad` do by default.
    pub windows: Option<bool>,
    /// For classifiers: how many of a column's commonest categories are told apart.
    pub categories: u16,
    /// For classifiers: what they see of a flow.
    pub samples: Option<Sampling>,
    /// For detectors.
    pub scale: Option<Scale>,
}

impl Default for Common {
    fn default() -> Self {
        Self { windows: None, categories: 100, samples: None, scale: None }
    }
}

impl Recipe {
    pub fn new(name: &str) -> Result<Self, ModelError> {
        let wanted = name.trim().to_lowercase().replace('_', "-");
        let method = METHODS.into_iter().find(|method| method.name == wanted);
        let method = method.ok_or_else(|| ModelError::NoMethod(name.into()))?;
        Ok(Self {
            method,
            given: Map::new(),
            seed: 0,
            is_binary: false,
            false_alarms: None,
            device: Device::cpu(),
            watcher: Watcher::default(),
        })
    }

    pub(super) fn budget(&self) -> Option<f64> {
        self.false_alarms.or(self.is_auto().then_some(AUTO_BUDGET))
    }

    pub fn name(&self) -> &'static str {
        self.method.name
    }

    /// `value` is a number, a word, `true`, `false`, or `default` where the method then decides.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), ModelError> {
        let key = key.trim().to_lowercase().replace('-', "_");
        let known: Vec<_> =
            self.listed(true).into_iter().map(|(key, _)| key).filter(|key| key != SEED).collect();
        if !known.contains(&key) {
            return Err(ModelError::NoSetting {
                method: self.name(),
                key,
                known: known.join(", "),
            });
        }
        let text = value.trim().to_lowercase();
        let mut changed = self.clone();
        match (&*text, text.parse::<u64>(), text.parse::<f64>()) {
            ("default", ..) => changed.given.remove(&key),
            ("true" | "yes" | "on", ..) => changed.given.insert(key.clone(), true.into()),
            ("false" | "no" | "off", ..) => changed.given.insert(key.clone(), false.into()),
            (_, Ok(whole), _) => changed.given.insert(key.clone(), whole.into()),
            (_, _, Ok(number)) if number.is_finite() => {
                changed.given.insert(key.clone(), number.into())
            }
            _ => changed.given.insert(key.clone(), text.clone().into()),
        };
        let parsed = changed.parts().and_then(|(_, params)| Ok((params, changed.reduction()?)));
        let (params, reduction) = parsed.map_err(|cause| {
            // Serde names Rust's types.
            let cause =
                cause.to_string().replace("usize", "a whole number").replace("f64", "a number");
            ModelError::BadSetting {
                key,
                value: value.into(),
                cause: cause.replace("u16", "up to 65,535").replace("a boolean", "on or off"),
            }
        })?;
        params.validate()?;
        reduction.validate()?;
        *self = changed;
        Ok(())
    }

    /// Each setting with its value, as [`set`](Self::set) takes it.
    pub fn settings(&self) -> Vec<(String, String)> {
        self.listed(false)
    }

    /// The settings of a stage that is off are left out, unless `all` are wanted.
    fn listed(&self, all: bool) -> Vec<(String, String)> {
        let (Ok((mut common, params)), Ok(reduction)) = (self.parts(), self.reduction()) else {
            return Vec::new();
        };
        let foreign: &[&str] = match &params {
            Params::Classifier(_) if all || common.samples.is_some() => &["scale"],
            Params::Classifier(_) => &["scale", "samples"],
            Params::Detector(params) => {
                common.scale.get_or_insert(params.usual_scale());
                &["categories", "samples"]
            }
        };
        let shown = |(key, value): (String, Value)| match value {
            Value::Null => (key, "default".into()),
            Value::String(word) => (key, word),
            other => (key, other.to_string()),
        };
        let common = fields(&common).into_iter().filter(|(key, _)| !foreign.contains(&&**key));
        let stages = (!self.is_detector()).then(|| reduction.settings(all)).into_iter().flatten();
        let stages = stages.filter(|(key, _)| key != SEED);
        fields(&params).into_iter().chain(stages).chain(common).map(shown).collect()
    }

    /// What it looks at besides a row's own columns, where the rows have that.
    pub fn needs(&self) -> Needs {
        let chosen = self.chosen_windows();
        match self.rate_rad() {
            Some(params) => params.needs(chosen.unwrap_or(true)),
            None => Needs {
                windows: chosen.unwrap_or_else(|| self.is_auto()),
                ..self.sampling().0.needs()
            },
        }
    }

    /// The samples that it takes if it is to name applications, and whether the user chose them.
    fn sampling(&self) -> (Sampling, bool) {
        use ClassifierParams::{Cnn, Mlp, RateRad, Sae};
        match self.parts() {
            Ok((Common { samples: Some(chosen), .. }, _)) => (chosen, true),
            Ok((Common { windows: Some(true), .. }, _)) => (Sampling::Rows, false),
            Ok((_, Params::Classifier(Mlp(_) | Sae(_) | Cnn(_)))) => (Sampling::Seconds, false),
            Ok((_, Params::Classifier(RateRad(_)) | Params::Detector(_))) | Err(_) => {
                (Sampling::Rows, false)
            }
            Ok(_) => (Sampling::Packets, false),
        }
    }

    /// Unless the user says, classes are applications where none is benign and the flows come with their packets.
    pub fn samples(
        &self,
        data: &Data<'_>,
        truth: &Truth<'_>,
        is_of_flows: bool,
    ) -> Result<Option<Samples>, ModelError> {
        let (sampling, is_chosen) = self.sampling();
        let has_packets = |flow: &Flow| {
            flow.listed_packets().is_some()
                || sampling == Sampling::Seconds && flow.statistics.is_some()
        };
        let are_applications = || {
            !truth.has_benign
                && !data.flows.is_empty()
                && data.flows.iter().flatten().all(has_packets)
        };
        match is_of_flows {
            false if is_chosen && sampling != Sampling::Rows => Err(ModelError::SamplesOfColumns),
            true if is_chosen || are_applications() => Ok(Samples::choose(sampling, data)),
            _ => Ok(None),
        }
    }

    /// What learns from the samples once they are rows.
    pub(super) fn for_samples(&self, samples: Samples) -> Result<Self, ModelError> {
        let mut recipe = self.clone();
        if self.is_auto() {
            recipe = self.as_method(AUTO_NAMER)?;
            let usual = [
                ("trees", json!(300)),
                ("criterion", json!("entropy")),
                ("bootstrap", json!(false)),
            ];
            usual.into_iter().for_each(|(key, value)| _ = recipe.given.entry(key).or_insert(value));
        }
        if matches!(samples, Samples::Seconds { .. }) {
            recipe.given.entry("categories").or_insert(SERVERS.into());
        }
        recipe.set("samples", "rows")?;
        Ok(Self { false_alarms: None, ..recipe })
    }

    /// Whether a part of it learns from the rows that have no label.
    pub fn uses_unlabelled(&self) -> bool {
        self.rate_rad().is_some_and(|params| params.contrast)
    }

    fn rate_rad(&self) -> Option<RateRadParams> {
        match self.parts() {
            Ok((_, Params::Classifier(ClassifierParams::RateRad(params)))) => Some(params),
            _ => None,
        }
    }

    /// The setting `windows`, if it was given.
    pub fn chosen_windows(&self) -> Option<bool> {
        self.parts().ok().and_then(|(common, _)| common.windows)
    }

    pub(super) fn parts(&self) -> serde_json::Result<(Common, Params)> {
        Ok((with_defaults(self.seeded())?, (self.method.params)(self.seeded())?))
    }

    pub(super) fn reduction(&self) -> serde_json::Result<Reduction> {
        let is_usual = matches!(self.parts()?.1, Params::Classifier(ClassifierParams::Mtofns(_)));
        Reduction::new(&self.seeded(), is_usual)
    }

    fn seeded(&self) -> Map<String, Value> {
        let mut given = self.given.clone();
        given.insert(SEED.into(), self.seed.into());
        given
    }

    /// Whether it finds outliers, and never sees a label.
    pub fn is_detector(&self) -> bool {
        self.method.is_detector()
    }

    /// With the detector that `auto` stands for in its place.
    pub fn as_detector(&self) -> Result<Self, ModelError> {
        if !self.is_auto() {
            return self
                .is_detector()
                .then(|| self.clone())
                .ok_or(ModelError::NeedsLabels(self.name()));
        }
        Ok(Self { false_alarms: self.budget(), ..self.as_method(AUTO_DETECTOR)? })
    }

    fn as_method(&self, name: &str) -> Result<Self, ModelError> {
        let mut recipe =
            Self { method: Self::new(name)?.method, given: Map::new(), ..self.clone() };
        for (key, value) in &self.given {
            recipe.set(key, value.to_string().trim_matches('"'))?;
        }
        Ok(recipe)
    }

    pub(super) fn without_labels(&self) -> Result<(Self, DetectorParams, Scale), ModelError> {
        let recipe = self.as_detector()?;
        let Ok((common, Params::Detector(params))) = recipe.parts() else {
            return Err(ModelError::NeedsLabels(self.name()));
        };
        let scale = common.scale.unwrap_or(params.usual_scale());
        Ok((recipe, params, scale))
    }

    pub(super) fn is_auto(&self) -> bool {
        matches!(self.parts(), Ok((_, Params::Classifier(ClassifierParams::Auto(_)))))
    }
}
