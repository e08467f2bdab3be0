//! Times one network for `benches/networks.py`: `networks NAME FOLDER EPOCHS`.
//!
//! The folder holds `train` and `test` rows, as `labelled` reads them. Prints the least seconds to
//! train, to predict the test rows at once and to predict one alone, and the accuracy.

#[path = "../../learn/examples/timing/labelled.rs"]
mod labelled;
#[path = "../../learn/examples/timing/mod.rs"]
mod timing;

use std::path::Path;

use flowsift_learn::{Classifier, Labelled, Matrix, likeliest};
use flowsift_neural::{
    CnnParams, EnsembleParams, Lesson, Members, MlpParams, NeuralClassifier, PcaCnnParams,
    SaeParams, Schedule,
};
use labelled::{accuracy, read};
use timing::{Outcome, Repeats};

/// The command line's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SINGLE_ROWS: usize = 1000;
const REPEATS: Repeats = Repeats { runs: 5, patience: 3.0 };

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, folder, epochs] = &arguments[..] else {
        return Err("usage: networks NAME FOLDER EPOCHS".into());
    };
    let [training, test] = ["train", "test"].map(|stem| read(&Path::new(folder).join(stem)));
    let ((rows, classes), (test_rows, truth)) = (training?, test?);
    let class_count = classes.iter().max().map_or(0, |&last| last as usize + 1);
    let lesson = Lesson::new(Labelled::new(&rows, &classes, class_count)?);
    let schedule = Schedule { epochs: epochs.parse()?, warm_up: 0, ..Default::default() };

    let (model, training) = REPEATS.time(|| fit(name, &lesson, schedule.clone()))?;
    let predict = |rows: &Matrix| -> Outcome<Vec<u32>> {
        Ok(model.probabilities(rows)?.iter_rows().map(likeliest).collect())
    };
    let (predicted, batch) = REPEATS.time(|| predict(&test_rows))?;
    let singles: Vec<Matrix> = (0..SINGLE_ROWS).map(|row| test_rows.select(&[row])).collect();
    let (_, all) = REPEATS.time(|| singles.iter().map(predict).collect::<Outcome<Vec<_>>>())?;
    let (single, accuracy) = (all / SINGLE_ROWS as f64, accuracy(&predicted, &truth));
    println!("train {training}\nbatch {batch}\nsingle {single}\naccuracy {accuracy}");
    Ok(())
}

fn fit(name: &str, lesson: &Lesson<'_>, schedule: Schedule) -> Outcome<NeuralClassifier> {
    let cnn = CnnParams { schedule: schedule.clone(), ..Default::default() };
    let ensemble =
        |networks| EnsembleParams { networks, schedule: schedule.clone(), ..Default::default() };
    Ok(match name {
        "mlp" => MlpParams { schedule, ..Default::default() }.fit(lesson)?,
        "sae" => SaeParams { schedule, ..Default::default() }.fit(lesson)?,
        "cnn" => cnn.fit(lesson)?,
        "pca-cnn" => PcaCnnParams { cnn, ..Default::default() }.fit(lesson)?,
        "lstm" => ensemble(Members::Lstm).fit(lesson)?,
        "dense" => ensemble(Members::Dense).fit(lesson)?,
        _ => return Err(format!("there is no network called {name}").into()),
    })
}
