//! How well models do on labelled rows: one that is trained already, or several methods on splits.

mod bench;
mod export;
mod folds;
mod measures;
mod outcome;

use std::time::Instant;

use flowsift_detect::model::{Model, ModelError, Needs, Reading, Recipe};
use flowsift_flow::MeterSettings;
use flowsift_ingest::{Features, Inputs, Labelling, Labels, Problem, Wanted};

use crate::Error;
use crate::learning::{Account, Caution, Dataset};
use bench::Bench;
pub use export::{Export, Part};
use folds::Fold;
pub use folds::{Protocol, Split, SplitError};
pub use measures::{MEASURES, Measure, Unit};
pub use outcome::{Run, Scheme};

pub struct Comparison {
    /// `None` for a model that was trained already.
    pub protocol: Option<Protocol>,
    pub scheme: Scheme,
    /// The methods in the order given, and then the shortcuts.
    pub entries: Vec<Entry>,
    /// Of the test rows that are also training rows.
    pub repeated_share: Option<f64>,
    pub account: Account,
    pub export: Export,
}

pub struct Entry {
    pub name: String,
    pub is_shortcut: bool,
    pub settings: Vec<(String, String)>,
    pub runs: Vec<Run>,
}

/// How to read labelled rows, and what to make of them.
pub struct Trial {
    pub settings: MeterSettings,
    pub is_binary: bool,
    /// Whether to keep each row's score, for [`Export`].
    pub keeps_scores: bool,
}

pub fn evaluate(
    model: &Model,
    inputs: Inputs,
    labelling: Labelling,
    benign: Option<Vec<String>>,
    trial: &Trial,
) -> Result<Comparison, Error> {
    let name = inputs.name();
    let mut dataset = Dataset::read_for(model, inputs, trial.settings, labelling, benign)?;
    let mut account = dataset.take_account();
    let (labels, classes) = (labels_of(&dataset, name)?, model.classes());
    if trial.is_binary {
        model.check_benign("--binary")?;
    }
    // A model of normal rows alone can tell no more than that.
    let is_binary =
        trial.is_binary || classes.is_binary || classes.has_benign && classes.names.len() == 1;
    let scheme = Scheme::new(labels, &classes.names, classes.has_benign, is_binary);
    account.cautions.extend(dataset.label_cautions(false));
    let fold = Fold { test: folds::labelled(labels), ..Fold::default() };
    let mut bench = Bench::new(&dataset, labels, scheme, trial);
    bench.test(model.method(), model, &fold, None)?;
    bench.test_shortcuts(model, &fold);
    let (mut comparison, scored) = bench.finish(None, account);
    comparison.export = Export::new(dataset, None, Vec::new(), scored);
    Ok(comparison)
}

/// Each method has the name that it is to be shown by. `progress` is told of each run before it
/// starts: its method, how many are done, and how many there are.
pub fn compare(
    (inputs, test_inputs): (Inputs, Option<Inputs>),
    wanted: &Wanted,
    methods: &[(String, Recipe)],
    protocol: Protocol,
    trial: &Trial,
    progress: impl Fn(&str, usize, usize),
) -> Result<Comparison, Error> {
    let (asked, mut methods) = (methods, methods.to_vec());
    let mut drops_windows = false;
    // A detector names no class.
    let has_detector = methods.iter().any(|(_, recipe)| recipe.is_detector());
    let is_binary = trial.is_binary || protocol.split == Split::Family || has_detector;
    for (_, recipe) in &mut methods {
        recipe.is_binary = is_binary;
        if protocol.split.mixes_times()
            && recipe.needs().windows
            && recipe.chosen_windows().is_none()
        {
            recipe.set("windows", "false")?;
            drops_windows = true;
        }
    }
    let needs =
        methods.iter().map(|(_, recipe)| recipe.needs()).fold(Needs::default(), Needs::join);
    let name = inputs.name();
    let mut training = Dataset::read(inputs, trial.settings, wanted, needs)?;
    let samples = training.samples(methods.iter().map(|(_, recipe)| recipe));
    training.set_background_aside(samples);
    let mut account = training.take_account();
    let read_test = |inputs: Inputs| {
        let features = Features::Known {
            view: training.examples.view,
            columns: training.examples.features.kinds(),
        };
        let name = inputs.name();
        let mut test =
            Dataset::read(inputs, trial.settings, &Wanted { features, ..wanted.clone() }, needs)?;
        test.set_background_aside(samples);
        account.warnings.extend(test.take_account().warnings);
        Ok::<_, Error>((test, name))
    };
    let (test, test_name) = test_inputs.map(read_test).transpose()?.unzip();
    let labels = labels_of(&training, name.clone())?;
    let tested = test.as_ref().unwrap_or(&training);
    let test_labels = labels_of(tested, test_name.unwrap_or(name))?;

    let uses_unlabelled = methods.iter().any(|(_, recipe)| recipe.uses_unlabelled());
    account.cautions.extend(training.label_cautions(uses_unlabelled));
    let has_times =
        training.examples.flows.iter().flatten().any(|flow| flow.source.timing.has_start());
    account.cautions.extend(
        (drops_windows && has_times && samples.is_none()).then_some(Caution::WindowsLeftOut),
    );
    let folds = protocol.folds(&training.examples, labels, test_labels, &mut account.cautions)?;
    if !labels.has_benign && has_detector {
        return Err(ModelError::lack_benign("measuring a detector", &labels.classes).into());
    }
    let is_binary = is_binary || labels.has_benign && labels.classes.len() == 1;
    let scheme = Scheme::new(test_labels, &labels.classes, labels.has_benign, is_binary);
    let mut bench = Bench::new(tested, test_labels, scheme, trial);
    let reading = training.reading(trial.settings, wanted);
    for (done, fold) in folds.iter().enumerate() {
        let mut last: Option<Model> = None;
        for (place, (name, recipe)) in methods.iter().enumerate() {
            progress(name, done * methods.len() + place, folds.len() * methods.len());
            let (model, seconds) = fit(recipe, &training, fold, &reading)?;
            // Where only the split took its windows, that has been said.
            let meant = if has_times { recipe } else { &asked[place].1 };
            bench.cautions.extend(Caution::about_parts(meant, &model));
            bench.test(name, &model, fold, Some(seconds))?;
            // Only a classifier knows what the shortcuts would answer.
            last = last.filter(|_| model.is_detector()).or(Some(model));
        }
        last.into_iter().for_each(|model| bench.test_shortcuts(&model, fold));
    }
    let (mut comparison, scored) = bench.finish(Some(protocol), account);
    comparison.export = Export::new(training, test, folds, scored);
    Ok(comparison)
}

fn fit(
    recipe: &Recipe,
    training: &Dataset,
    fold: &Fold,
    reading: &Reading,
) -> Result<(Model, f64), Error> {
    let mut recipe = recipe.clone();
    recipe.seed = fold.seed;
    let unlabelled = if recipe.uses_unlabelled() { &fold.unlabelled[..] } else { &[] };
    let start = Instant::now();
    let model = Model::train(
        &recipe,
        &training.data(),
        training.truth().as_ref(),
        &[&fold.train, unlabelled].concat(),
        reading.clone(),
    )?;
    Ok((model, start.elapsed().as_secs_f64()))
}

fn labels_of(dataset: &Dataset, input: String) -> Result<&Labels, flowsift_ingest::Error> {
    match &dataset.examples.labels {
        Some(labels) if labels.rows.iter().any(Option::is_some) => Ok(labels),
        Some(_) => Err(flowsift_ingest::Error { input, problem: Problem::NoLabelledRows }),
        None => Err(flowsift_ingest::Error { input, problem: Problem::NoLabels }),
    }
}
