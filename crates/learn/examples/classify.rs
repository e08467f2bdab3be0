//! Times one classifier for `benches/learning.py`: `classify METHOD FOLDER RUNS SECONDS`.
//!
//! The folder holds `train` and `test` rows, as `labelled` reads them. Prints the least seconds to
//! fit and to predict, and the accuracy on the test rows.

#[path = "timing/labelled.rs"]
mod labelled;
mod timing;

use std::path::Path;

use flowsift_learn::{
    BoostParams, Classifier, Components, ForestParams, Labelled, LinearSvmParams, LogisticParams,
    NaiveBayesParams, PcaForestParams, SvmParams, likeliest,
};
use labelled::{accuracy, read};
use timing::{Outcome, Repeats};

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [method, folder, runs, patience] = &arguments[..] else {
        return Err("usage: classify METHOD FOLDER RUNS SECONDS".into());
    };
    let repeats = Repeats { runs: runs.parse()?, patience: patience.parse()? };
    let (rows, classes) = read(&Path::new(folder).join("train"))?;
    let (test_rows, truth) = read(&Path::new(folder).join("test"))?;
    let class_count = classes.iter().max().map_or(0, |&last| last as usize + 1);
    let data = Labelled::new(&rows, &classes, class_count)?;

    let (model, fitting) = repeats.time(|| fit(method, &data, class_count))?;
    let (predicted, predicting) = repeats.time(|| {
        Ok(model.probabilities(&test_rows)?.iter_rows().map(likeliest).collect::<Vec<_>>())
    })?;
    let accuracy = accuracy(&predicted, &truth);
    println!("fit {fitting}\npredict {predicting}\naccuracy {accuracy}");
    Ok(())
}

fn fit(method: &str, data: &Labelled, class_count: usize) -> Outcome<Box<dyn Classifier>> {
    Ok(match method {
        "logistic" => Box::new(LogisticParams::default().fit(data)?),
        "linear-svm" => Box::new(LinearSvmParams::default().fit(data)?),
        "naive-bayes" => Box::new(NaiveBayesParams::default().fit(data)?),
        "svm" => Box::new(SvmParams::default().fit(data)?),
        "forest" => Box::new(ForestParams { trees: 100, ..Default::default() }.fit(data)?),
        "pca-forest" => {
            let (components, trees) = (Components::Count(10), Some(100));
            Box::new(PcaForestParams { components, trees, ..Default::default() }.fit(data)?)
        }
        "boost" => {
            let trees = if class_count > 2 { 100 } else { 500 };
            Box::new(BoostParams { trees, depth: 6, rate: 0.1, ..Default::default() }.fit(data)?)
        }
        _ => return Err(format!("there is no method called {method}").into()),
    })
}
