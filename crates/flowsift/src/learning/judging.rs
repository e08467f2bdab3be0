//! `flowsift eval` and `flowsift compare`

use std::io;

use anyhow::{Context, Result};
use flowsift_detect::model::Method;
use flowsift_engine::comparison::{self, Comparison, Part, Protocol, Split, Trial};
use flowsift_ingest::{Inputs, Purpose};
use flowsift_report::comparison::{json, text};

use super::arguments::{CompareArguments, EvalArguments, ResultArguments};
use crate::console;
use crate::output::Output;
use crate::progress;

pub fn eval(arguments: &EvalArguments) -> Result<()> {
    let EvalArguments { model: path, results, binary, hardware, labels, input } = arguments;
    let model = hardware.load(path)?;
    let mut inputs = input.open_for(&model, Purpose::Examples)?;
    inputs.protect(path);
    let labelling = labels.labelling(&mut inputs)?;
    let outputs = Outputs::open(results, &inputs)?;
    let settings = input.meter_settings(Some(&model));
    let trial = Trial { settings, is_binary: *binary, keeps_scores: results.export.is_some() };
    let evaluate =
        |inputs| comparison::evaluate(&model, inputs, labelling, labels.benign.clone(), &trial);
    outputs.write(&progress::with_progress(inputs, evaluate)?)
}

pub fn compare(arguments: &CompareArguments) -> Result<()> {
    let CompareArguments { results, test, hardware, learning, input, .. } = arguments;
    let names = method_names(&arguments.methods);
    let recipes = learning.recipes(&names, &hardware.open()?)?;
    let mut methods: Vec<_> = names.into_iter().zip(recipes).collect();
    let protocol = Protocol {
        split: if test.is_empty() {
            arguments.split.clone().unwrap_or(Split::Random)
        } else {
            Split::TestFile
        },
        first_seed: learning.fitting.seed,
        seeds: arguments.seeds,
        folds: arguments.folds.map(usize::from),
        train_share: arguments.train_share,
        test_share: arguments.test_share,
    };
    protocol.validate()?;

    let mut inputs = input.open(Purpose::Examples)?;
    let test_inputs =
        (!test.is_empty()).then(|| input.open_others(test, Purpose::Examples)).transpose()?;
    test_inputs.iter().for_each(|others| inputs.protect_all(others));
    let mut wanted = learning.wanted(&mut inputs)?;
    match &protocol.split {
        Split::Time(column) => wanted.time = column.clone(),
        Split::Group(column) => wanted.group = Some(column.clone()),
        _ => {}
    }
    let outputs = Outputs::open(results, &inputs)?;
    let settings = input.meter_settings(None);
    let trial =
        Trial { settings, is_binary: learning.binary, keeps_scores: results.export.is_some() };
    let comparison = progress::with_status(inputs, |inputs, status| {
        methods.iter_mut().for_each(|(_, recipe)| recipe.watcher = status.watcher());
        let progress = |name: &str, done: usize, all: usize| {
            status.begin(format!("{name}, run {} of {all}", done + 1))
        };
        comparison::compare((inputs, test_inputs), &wanted, &methods, protocol, &trial, progress)
    })?;
    outputs.write(&comparison)
}

/// Each once, in the order given.
fn method_names(given: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for name in given.iter().map(|name| name.trim().to_lowercase()) {
        let family = |are_detectors: bool| {
            Method::family(are_detectors).map(|method| method.name.into()).collect()
        };
        let meant: Vec<String> = match &*name {
            "all" => family(false),
            "detectors" => family(true),
            _ => vec![name],
        };
        names.extend(meant.into_iter().filter(|name| !names.contains(name)).collect::<Vec<_>>());
    }
    names
}

/// Opened before the work, so that a path which cannot be written does not waste it.
struct Outputs {
    results: Output,
    is_json: bool,
    exports: Vec<(Part, Output)>,
}

impl Outputs {
    fn open(ResultArguments { output, export }: &ResultArguments, inputs: &Inputs) -> Result<Self> {
        let mut exports = Vec::new();
        if let Some(folder) = export {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot write {}", folder.display()))?;
            for part in Part::ALL {
                exports.push((part, Output::open(Some(&folder.join(part.file_name())), inputs)?));
            }
        }
        Ok(Self { results: output.open(inputs)?, is_json: output.is_json(), exports })
    }

    fn write(self, comparison: &Comparison) -> Result<()> {
        console::account(&comparison.account);
        for (part, output) in
            self.exports.into_iter().filter(|(part, _)| comparison.export.has(*part))
        {
            output.write_all(|out| comparison.export.write(part, out).map_err(io::Error::other))?;
        }
        self.results.write_all(|out| match self.is_json {
            true => json::write(out, comparison),
            false => text::write(out, comparison),
        })
    }
}
