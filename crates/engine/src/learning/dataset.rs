//! Inputs in memory, in the form that models take.

use std::collections::BTreeMap;
use std::sync::Arc;

use flowsift_detect::model::{
    Background, Data, Model, Needs, Past, Recipe, Samples, Tracker, Truth, giveaways,
};
use flowsift_flow::MeterSettings;
use flowsift_ingest::{
    Examples, Features, Identity, Inputs, Intake, Labelling, Labels, View, Wanted, Warning,
    is_same_name, read_examples,
};
use flowsift_table::{Frame, RowRules};

use super::Caution;
use crate::Error;

pub struct Dataset {
    pub(crate) examples: Examples,
    pub(crate) windows: Option<Frame>,
    pasts: Vec<Past>,
    pub(super) time_zone: Option<String>,
    cautions: Vec<Caution>,
    rules: Option<Arc<RowRules>>,
    /// Where the classes are applications: how many rows lost their label for being background.
    background: Option<u64>,
}

/// What a user should be told about a run.
#[derive(Default)]
pub struct Account {
    /// Those that could be used.
    pub rows: u64,
    /// Of the flows that were made from packets or records.
    pub intakes: Vec<Intake>,
    pub warnings: Vec<Warning>,
    pub cautions: Vec<Caution>,
    /// Each plain rule, and how many rows it fired on.
    pub rules: Vec<(String, u64)>,
    /// Where a detector was fitted: each column that it does not score, and why.
    pub left_out: Vec<(String, &'static str)>,
}

impl Dataset {
    pub(crate) fn read(
        inputs: Inputs,
        settings: MeterSettings,
        wanted: &Wanted,
        needs: Needs,
    ) -> Result<Self, Error> {
        let time_zone = inputs.time_zone();
        let examples = read_examples::<Error>(inputs, needs.meter(settings), wanted)?;
        let lacks_benign = |labels: &&Labels| {
            !labels.has_benign
                && labels.classes.len() == 2
                && wanted.benign.is_none()
                && matches!(wanted.features, Features::Found { .. })
        };
        let cautions = examples
            .labels
            .iter()
            .filter(lacks_benign)
            .map(|labels| Caution::NoBenign(labels.classes.clone()))
            .collect();
        let is_empty = examples.features.rows() == 0;
        let has_flows = needs.windows && (is_empty || !examples.flows.is_empty());
        let (windows, pasts) =
            has_flows.then(|| Tracker::of_all(&examples.flows, needs)).flatten().unzip();
        let pasts = pasts.unwrap_or_default();
        Ok(Self {
            examples,
            windows,
            pasts,
            time_zone,
            cautions,
            rules: wanted.rules.clone(),
            background: None,
        })
    }

    /// With the columns that `model` needs. Labels that are to be found are sought where its own were.
    pub(crate) fn read_for(
        model: &Model,
        inputs: Inputs,
        settings: MeterSettings,
        labelling: Labelling,
        benign: Option<Vec<String>>,
    ) -> Result<Self, Error> {
        Self::read_wanted(model, inputs, settings, &Self::wanted_by(model, labelling, benign)?)
    }

    fn wanted_by(
        model: &Model,
        labelling: Labelling,
        benign: Option<Vec<String>>,
    ) -> Result<Wanted, Error> {
        let reading = model.reading();
        let view = if reading.is_of_flows { View::Flows } else { View::Columns };
        let labelling = match labelling {
            Labelling::Found { .. } => Labelling::Found {
                preferred: reading.label_column.clone(),
                or_folders: if reading.has_label_folders {
                    model.classes().names.clone()
                } else {
                    Vec::new()
                },
            },
            other => other,
        };
        let features = Features::Known { view, columns: model.columns() };
        Ok(Wanted {
            identity: Identity { named: reading.identifiers.clone(), keeps_found: false },
            rules: reading.rules.as_deref().map(RowRules::parse).transpose()?.map(Arc::new),
            ..Wanted::new(features, labelling, benign.or(reading.benign.clone()))
        })
    }

    fn read_wanted(
        model: &Model,
        inputs: Inputs,
        settings: MeterSettings,
        wanted: &Wanted,
    ) -> Result<Self, Error> {
        let mut dataset = Self::read(inputs, settings, wanted, model.needs())?;
        dataset.set_background_aside(model.samples());
        dataset.cautions.extend(Caution::about_packets(model, &dataset.data()));
        dataset.cautions.extend(Caution::about_emptied(model.emptied_columns(&dataset.data())));
        let estranged = if model.reading().is_of_flows {
            Vec::new()
        } else {
            model.estranged_columns(&dataset.data())
        };
        dataset.cautions.extend((!estranged.is_empty()).then_some(Caution::Estranged(estranged)));
        Ok(dataset)
    }

    /// For rows that are only to be scored.
    pub(crate) fn read_unlabelled(
        model: &Model,
        inputs: Inputs,
        settings: MeterSettings,
        finds_identifiers: bool,
    ) -> Result<Self, Error> {
        let mut wanted = Self::wanted_by(model, Labelling::Nothing, None)?;
        wanted.identity.keeps_found = finds_identifiers;
        let mut dataset = Self::read_wanted(model, inputs, settings, &wanted)?;
        let (mut lacking, found) = (wanted.identity.named, dataset.identifier_names());
        lacking.retain(|name| !found.iter().any(|own| is_same_name(own, name)));
        dataset.cautions.extend((!lacking.is_empty()).then_some(Caution::NoIdentifiers(lacking)));
        let data = dataset.data();
        let are_trained_on = model.keeps_normal_rows()
            && model.samples().is_none()
            && model.repeated_share(&data, &data.all_rows()) >= Some(0.99);
        dataset.cautions.extend(are_trained_on.then_some(Caution::TrainingRows));
        Ok(dataset)
    }

    /// The samples of the first of the `recipes` that would take the classes for applications.
    pub(crate) fn samples<'a>(
        &self,
        recipes: impl IntoIterator<Item = &'a Recipe>,
    ) -> Option<Samples> {
        let (truth, is_of_flows) = (self.truth()?, self.examples.view == View::Flows);
        recipes
            .into_iter()
            .find_map(|recipe| recipe.samples(&self.data(), &truth, is_of_flows).ok()?)
    }

    /// Where there are `samples`, takes the labels off the flows that are no application's own.
    pub(crate) fn set_background_aside(&mut self, samples: Option<Samples>) {
        let Some((truth, samples)) = self.truth().zip(samples) else { return };
        let rows = Background::rows(&self.data(), &truth, samples);
        if let Some(labels) = &mut self.examples.labels {
            rows.iter().for_each(|&row| labels.rows[row] = None);
        }
        self.background = Some(rows.len() as u64);
        self.cautions.retain(|caution| !matches!(caution, Caution::NoBenign(_)));
        self.cautions
            .extend((!rows.is_empty()).then_some(Caution::Background { rows: rows.len() as u64 }));
    }

    pub(crate) fn data(&self) -> Data<'_> {
        let Examples { features, flows, ports, ignored_fields, breaches, .. } = &self.examples;
        Data {
            features,
            windows: self.windows.as_ref(),
            pasts: &self.pasts,
            flows,
            ports,
            ignored_fields,
            breaches,
        }
    }

    pub(crate) fn truth(&self) -> Option<Truth<'_>> {
        let labels = self.examples.labels.as_ref()?;
        Some(Truth { classes: &labels.classes, has_benign: labels.has_benign, rows: &labels.rows })
    }

    /// Adds what is to be said of a model that was fitted to these rows.
    pub(crate) fn account_for(&self, model: &Model, account: &mut Account) {
        account.cautions.extend(model.sampled_rows().map(|rows| Caution::Sampled { rows }));
        account.cautions.extend(Caution::about_budget(model));
        if model.is_detector() {
            account.cautions.extend(Caution::about_few_rows(account.rows));
            account.left_out = self.left_out(model);
        }
    }

    fn left_out(&self, model: &Model) -> Vec<(String, &'static str)> {
        let (scored, features) = (model.columns(), &self.examples.features);
        let by_role =
            self.examples.left_out.iter().map(|(name, role)| (name.clone(), role.as_str()));
        let unused =
            features.columns().iter().filter(|(name, _)| scored.iter().all(|it| it.0 != *name));
        let by_values = unused.map(|(name, cells)| {
            let is_empty = !(0..features.rows()).any(|row| cells.has_value(row));
            (name.clone(), if is_empty { "empty" } else { "too many different values" })
        });
        by_role.chain(by_values).collect()
    }

    pub(crate) fn identifier_names(&self) -> Vec<String> {
        self.examples.identifiers.columns().iter().map(|(name, _)| name.clone()).collect()
    }

    pub(crate) fn take_account(&mut self) -> Account {
        let mut fired = BTreeMap::<usize, u64>::new();
        self.examples.breaches.iter().for_each(|it| *fired.entry(it.rule.line).or_default() += 1);
        let rules = self.rules.iter().flat_map(|rules| rules.rules());
        Account {
            rules: rules
                .map(|it| (it.text.clone(), fired.get(&it.line).copied().unwrap_or(0)))
                .collect(),
            rows: self.examples.features.rows() as u64,
            left_out: Vec::new(),
            intakes: std::mem::take(&mut self.examples.intakes),
            warnings: std::mem::take(&mut self.examples.warnings),
            cautions: std::mem::take(&mut self.cautions),
        }
    }

    /// Rows without a label, which some method may still use, and columns that give it away.
    pub(crate) fn label_cautions(&self, uses_unlabelled: bool) -> Vec<Caution> {
        let Some(truth) = self.truth() else { return Vec::new() };
        let rows = truth.rows.iter().filter(|class| class.is_none()).count() as u64
            - self.background.unwrap_or(0);
        // A model of applications does not learn from these columns.
        let mut found = if self.background.is_some() {
            Vec::new()
        } else {
            giveaways(&self.examples.features, &truth)
        };
        for giveaway in &mut found {
            let alias = self.examples.aliases.iter().find(|(own, _)| *own == giveaway.column);
            alias.into_iter().for_each(|(_, alias)| giveaway.column = alias.clone());
        }
        let cautions = [
            (rows > 0).then_some(match uses_unlabelled {
                true => Caution::ForContrast { rows },
                false => Caution::Unlabelled { rows },
            }),
            (!found.is_empty()).then_some(Caution::Giveaways(found)),
        ];
        cautions.into_iter().flatten().collect()
    }
}
