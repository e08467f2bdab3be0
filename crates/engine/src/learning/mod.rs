//! Inputs to a model, and a model to predictions.

mod caution;
mod dataset;
mod predict;

use flowsift_detect::model::{Description, Model, Reading, Recipe};
use flowsift_flow::MeterSettings;
use flowsift_ingest::{Inputs, Labelling, View, Wanted};

use crate::Error;
pub use caution::Caution;
pub use dataset::{Account, Dataset};
pub(crate) use predict::part_cells;
pub use predict::{Columns, Predicted, identifier_heading, predict};

/// With more of its rows seen in training, a threshold set on them comes out too low.
const MOSTLY: f64 = 0.5;

pub fn train(
    inputs: Inputs,
    settings: MeterSettings,
    wanted: &Wanted,
    recipe: &Recipe,
) -> Result<(Model, Account), Error> {
    let wanted = &if recipe.is_detector() { wanted.without_labels() } else { wanted.clone() };
    let mut dataset = Dataset::read(inputs, settings, wanted, recipe.needs())?;
    dataset.set_background_aside(dataset.samples([recipe]));
    let mut account = dataset.take_account();
    let (data, truth) = (dataset.data(), dataset.truth());
    let model = Model::train(
        recipe,
        &data,
        truth.as_ref(),
        &data.all_rows(),
        dataset.reading(settings, wanted),
    )?;

    if wanted.rules.is_some() {
        model.check_benign("--rules")?;
    }

    let cautions = &mut account.cautions;
    cautions.extend(dataset.label_cautions(recipe.uses_unlabelled()));
    cautions.extend(Caution::about_parts(recipe, &model));
    cautions.extend(
        (recipe.chosen_windows() == Some(true) && !model.needs().windows)
            .then_some(Caution::NoWindows),
    );
    let is_baseline = model.classes().has_benign && model.budget().is_some();
    cautions
        .extend((model.classes().names.len() == 1 && !is_baseline).then_some(Caution::OneClass));
    let Description { networks, fused, .. } = model.describe();
    let histories = networks.iter().filter_map(|it| it.histories().last());
    // Of a fusion's parts, one that learned nothing just gets little weight.
    let fruitless = histories.filter(|it| it.is_fruitless() && fused.is_none());
    cautions.extend(fruitless.map(|history| Caution::Fruitless(history.job.clone())));
    dataset.account_for(&model, &mut account);
    Ok((model, account))
}

/// Sets the model's threshold on the normal rows of `inputs`, which are all of them where there are
/// no labels.
pub fn calibrate(
    model: &mut Model,
    inputs: Inputs,
    settings: MeterSettings,
    labelling: Labelling,
    benign: Option<Vec<String>>,
    false_alarms: f64,
) -> Result<Account, Error> {
    let mut dataset = Dataset::read_for(model, inputs, settings, labelling, benign)?;
    let mut account = dataset.take_account();
    let (data, truth) = (dataset.data(), dataset.truth().filter(|_| model.classes().has_benign));
    let mut normal = data.all_rows();
    normal.retain(|&row| truth.is_none_or(|truth| truth.is_benign(row)));
    let others = (data.features.rows() - normal.len()) as u64;
    model.calibrate(&data, &normal, false_alarms)?;

    let repeated = model.repeated_share(&data, &normal).filter(|&share| share > MOSTLY);
    account.cautions.extend(repeated.map(|share| Caution::CalibratedOnTraining { share }));
    account.cautions.extend((others > 0).then_some(Caution::NotNormal { rows: others }));
    account.cautions.extend(Caution::about_budget(model));
    Ok(account)
}

impl Dataset {
    pub(crate) fn reading(&self, meter: MeterSettings, wanted: &Wanted) -> Reading {
        let labels = self.examples.labels.as_ref();
        Reading {
            is_of_flows: self.examples.view == View::Flows,
            meter,
            time_zone: self.time_zone.clone(),
            label_column: labels
                .and_then(|labels| labels.column.clone())
                .or(wanted.hidden_label.clone()),
            has_label_folders: labels.is_some_and(|labels| labels.are_folders),
            benign: wanted.benign.clone(),
            identifiers: self.identifier_names(),
            rules: wanted.rules.as_ref().map(|rules| rules.text().into()),
        }
    }
}
