//! Arguments' values, and what the libraries are given for them.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use flowsift_detect::model::{Model, ModelError, Recipe};
use flowsift_engine::comparison::Split;
use flowsift_ingest::{Features, Identity, Inputs, Labelling, Rules, View, Wanted};
use flowsift_neural::Device;
use flowsift_table::RowRules;

use super::arguments::{
    DeviceName, FeatureSource, FittingArguments, HardwareArguments, LabelArguments,
    LearningArguments, RowArguments,
};
use crate::reading::read_text;

/// `0.15` or `15%`.
pub fn share(text: &str) -> Result<f64> {
    let (number, unit) =
        text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().replace(',', ".").parse::<f64>().map(|number| number / unit);
    share
        .ok()
        .filter(|share| *share > 0.0 && *share < 1.0)
        .ok_or_else(|| anyhow!("give a share between 0 and 1, such as 0.05 or 5%"))
}

pub fn small_share(text: &str) -> Result<f64> {
    let share = contamination(text)?;
    ensure!(
        share < 0.1 || text.contains('%'),
        "write {text}% or {}%, whichever you mean",
        (share * 100.0) as f32
    );
    Ok(share)
}

/// As PyOD takes it, so `0.1` is 10%.
pub fn contamination(text: &str) -> Result<f64> {
    let share = share(text)?;
    ensure!(share <= 0.5, "at most 50% can be allowed");
    Ok(share)
}

/// `method` with the name of the detector that it is or stands for, before any settings of its own.
pub fn detector_name(method: &str) -> Result<String> {
    let (name, settings) = method.split_at(method.find(':').unwrap_or(method.len()));
    Ok(format!("{}{settings}", Recipe::new(name)?.as_detector()?.name()))
}

pub fn split(text: &str) -> Result<Split> {
    let (how, column) = text
        .split_once(':')
        .map_or((text, None), |(how, column)| (how, Some(column.trim().into())));
    Ok(match (&*how.trim().to_lowercase(), column) {
        ("random", None) => Split::Random,
        ("time", column) => Split::Time(column),
        ("group", Some(column)) => Split::Group(column),
        ("family", None) => Split::Family,
        _ => bail!("the splits are random, time, time:COLUMN, group:COLUMN and family"),
    })
}

impl HardwareArguments {
    pub fn open(&self) -> Result<Device> {
        Ok(match self.device {
            DeviceName::Cpu => Device::cpu(),
            DeviceName::Gpu => Device::gpu()?,
        })
    }

    pub fn load(&self, path: &Path) -> Result<Model> {
        let mut model = super::load(path)?;
        model.move_to(&self.open()?);
        Ok(model)
    }
}

impl LabelArguments {
    pub fn labelling(&self, inputs: &mut Inputs) -> Result<Labelling> {
        Ok(match (&self.label, &self.label_rules) {
            (Some(column), _) => Labelling::Column(column.clone()),
            (_, Some(path)) => {
                inputs.protect(path);
                Labelling::Rules(Arc::new(Rules::read(path, inputs)?))
            }
            _ if self.label_folders => Labelling::Folders,
            _ => Labelling::Found { preferred: None, or_folders: Vec::new() },
        })
    }
}

impl LearningArguments {
    pub fn wanted(&self, inputs: &mut Inputs) -> Result<Wanted> {
        let view = self.features.map(|source| match source {
            FeatureSource::Flows => View::Flows,
            FeatureSource::Columns => View::Columns,
        });
        let labelling = self.labels.labelling(inputs)?;
        let wanted =
            Wanted::new(self.fitting.features(view), labelling, self.labels.benign.clone());
        self.rows.protect(inputs);
        self.rows.add_to(wanted)
    }

    pub fn recipes(&self, methods: &[String], device: &Device) -> Result<Vec<Recipe>> {
        let meant = |method: &String| match self.contamination {
            Some(_) => detector_name(method).unwrap_or_else(|_| method.clone()),
            None => method.clone(),
        };
        let mut recipes = self.fitting.recipes(&methods.iter().map(meant).collect::<Vec<_>>())?;
        for recipe in &mut recipes {
            let contamination = self.contamination.filter(|_| recipe.is_detector());
            recipe.device = device.clone();
            recipe.is_binary = self.binary;
            recipe.false_alarms = self.false_alarms.or(contamination);
        }
        ensure!(
            self.contamination.is_none() || recipes.iter().any(Recipe::is_detector),
            "--contamination is for methods that find outliers; a classifier takes --false-alarms"
        );
        Ok(recipes)
    }
}

impl RowArguments {
    fn read_rules(&self) -> Result<Option<RowRules>> {
        let read = |path: &Path| Ok::<_, anyhow::Error>(RowRules::parse(&read_text(path)?)?);
        let read = |path| read(path).with_context(|| path.display().to_string());
        self.rules.as_deref().map(read).transpose()
    }

    pub fn add_to(&self, wanted: Wanted) -> Result<Wanted> {
        let identity = Identity { named: self.id.clone(), keeps_found: true };
        Ok(Wanted { identity, rules: self.read_rules()?.map(Arc::new), ..wanted })
    }

    pub fn amend(&self, model: &mut Model) -> Result<()> {
        let rules = self.read_rules()?;
        if rules.is_some() {
            model.check_benign("--rules")?;
        }
        model.amend_reading(&self.id, rules.as_ref().map(RowRules::text));
        Ok(())
    }

    pub fn protect(&self, inputs: &mut Inputs) {
        self.rules.iter().for_each(|path| inputs.protect(path));
    }
}

impl FittingArguments {
    pub fn features(&self, view: Option<View>) -> Features {
        Features::Found { view, ignored: self.ignore.clone(), kinds: self.kinds.clone() }
    }

    /// Each of `methods` is a name, and any settings of its own after colons. A setting of `--set`
    /// goes to all that have it.
    pub fn recipes(&self, methods: &[String]) -> Result<Vec<Recipe>> {
        let name = |method: &String| Recipe::new(method.split(':').next().unwrap_or_default());
        let mut recipes = methods.iter().map(name).collect::<Result<Vec<_>, _>>()?;
        for setting in &self.set {
            let (key, value) = key_and_value(setting)?;
            let mut refusals: Vec<_> =
                recipes.iter_mut().filter_map(|recipe| recipe.set(key, value).err()).collect();
            if refusals.len() < recipes.len() {
                refusals.retain(|refusal| !matches!(refusal, ModelError::NoSetting { .. }));
            }
            refusals.into_iter().next().map_or(Ok(()), Err)?;
        }
        for (recipe, method) in recipes.iter_mut().zip(methods) {
            for setting in method.split(':').skip(1) {
                let (key, value) = key_and_value(setting)?;
                recipe.set(key, value)?;
            }
            recipe.seed = self.seed;
        }
        Ok(recipes)
    }
}

fn key_and_value(setting: &str) -> Result<(&str, &str)> {
    setting.split_once('=').ok_or_else(|| anyhow!("write the setting '{setting}' as KEY=VALUE"))
}
