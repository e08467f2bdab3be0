//! `flowsift train`, `calibrate` and `predict`; `eval` and `compare` are in `judging`.

pub mod arguments;
pub mod judging;
pub mod values;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use flowsift_detect::model::Model;
use flowsift_engine::learning::{self, Columns};
use flowsift_ingest::{Inputs, Purpose};
use flowsift_report::model as report;
use flowsift_report::rows::remarks;

use crate::console;
use crate::output::Output;
use crate::progress;
use arguments::{CalibrateArguments, PredictArguments, TrainArguments};

pub fn load(path: &Path) -> Result<Model> {
    let model = File::open(path).map_err(Into::into).and_then(Model::read);
    model.with_context(|| path.display().to_string())
}

pub fn train(arguments: &TrainArguments) -> Result<()> {
    let TrainArguments { output, method, hardware, learning, input } = arguments;
    let mut recipe = learning.recipes(std::slice::from_ref(method), &hardware.open()?)?.remove(0);
    let mut inputs = input.open(Purpose::Examples)?;
    let wanted = learning.wanted(&mut inputs)?;
    let output = model_output(output, &inputs)?;
    let (model, account) = progress::with_status(inputs, |inputs, status| {
        recipe.watcher = status.watcher();
        learning::train(inputs, input.meter_settings(None), &wanted, &recipe)
    })?;
    output.write_all(|out| model.write(out))?;
    console::account(&account);
    report::trained(&model)
        .into_iter()
        .chain(remarks(&account))
        .for_each(|line| console::say(&line));
    Ok(())
}

pub fn calibrate(arguments: &CalibrateArguments) -> Result<()> {
    let CalibrateArguments { model, output, false_alarms, hardware, labels, input } = arguments;
    let mut model = hardware.load(model)?;
    let false_alarms = false_alarms.or(model.budget().map(|budget| budget.asked));
    let false_alarms = false_alarms
        .ok_or_else(|| anyhow!("the model has no threshold yet; give --false-alarms"))?;
    let mut inputs = input.open_for(&model, Purpose::Examples)?;
    let (labelling, settings) =
        (labels.labelling(&mut inputs)?, input.meter_settings(Some(&model)));
    let output = model_output(output, &inputs)?;
    let account = progress::with_progress(inputs, |inputs| {
        learning::calibrate(
            &mut model,
            inputs,
            settings,
            labelling,
            labels.benign.clone(),
            false_alarms,
        )
    })?;
    output.write_all(|out| model.write(out))?;
    console::account(&account);
    report::threshold(&model)
        .into_iter()
        .for_each(|text| console::say(&format!("The threshold is {text}.")));
    Ok(())
}

pub fn predict(arguments: &PredictArguments) -> Result<()> {
    let PredictArguments {
        model: path,
        output,
        explain,
        parts,
        embeddings,
        usage,
        hardware,
        rows,
        input,
    } = arguments;
    let (format, mut model) = (output.format()?, hardware.load(path)?);
    rows.amend(&mut model)?;
    let mut inputs = input.open_for(&model, Purpose::Examples)?;
    inputs.protect(path);
    rows.protect(&mut inputs);
    let (settings, columns) = (
        input.meter_settings(Some(&model)),
        Columns { reasons: *explain, parts: *parts, embeddings: *embeddings },
    );
    let usage = usage.open(Some(&model), |path| Output::open(Some(path), &inputs))?;
    let written = output.write(inputs, |inputs, out| {
        learning::predict(&model, inputs, settings, columns, format, out)
    })?;
    if let Some(predicted) = written {
        console::account(&predicted.account);
        console::say(&report::predicted(&model, &predicted));
        let hosts = predicted.usage.iter().flat_map(flowsift_report::usage::lines);
        remarks(&predicted.account).chain(hosts).for_each(|line| console::say(&line));
        usage.write(predicted.usage.as_ref())?;
    }
    Ok(())
}

fn model_output(path: &Path, inputs: &Inputs) -> Result<Output> {
    let output = Output::open(Some(path), inputs)?;
    ensure!(!output.is_terminal(), "a model is not text; give a file with -o");
    Ok(output)
}
