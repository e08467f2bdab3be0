//! Times one outlier detector for `benches/outliers.py`: `detect METHOD FOLDER COLUMNS RUNS SECONDS`.
//!
//! The folder holds `train` and `new`, files of little-endian `f32` values row after row. Prints the
//! least seconds to fit and score the training rows, and to score the new ones. The training rows'
//! scores go to `scores` in the folder, as `f64`.

mod timing;

use std::path::Path;

use flowsift_learn::{
    DesHbosParams, HbosParams, IsolationForestParams, KnnParams, LofParams, Matrix, OcsvmParams,
    OutlierDetector, PcaOutlierParams,
};
use timing::{Outcome, Repeats, words};

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [method, folder, columns, runs, patience] = &arguments[..] else {
        return Err("usage: detect METHOD FOLDER COLUMNS RUNS SECONDS".into());
    };
    let (folder, repeats) =
        (Path::new(folder), Repeats { runs: runs.parse()?, patience: patience.parse()? });
    let read = |name| -> Outcome<Matrix> {
        let values = words(&folder.join(name))?.into_iter().map(f32::from_bits).collect();
        Ok(Matrix::new(columns.parse()?, values)?)
    };
    let (training, new) = (read("train")?, read("new")?);

    let ((scores, model), fitting) = repeats.time(|| {
        let model = fit(method, &training)?;
        Ok((model.score(&training)?, model))
    })?;
    let (_, scoring) = repeats.time(|| Ok(model.score(&new)?))?;
    let bytes: Vec<u8> = scores.into_iter().flat_map(f64::to_le_bytes).collect();
    std::fs::write(folder.join("scores"), bytes)?;
    println!("{fitting} {scoring}");
    Ok(())
}

fn fit(method: &str, rows: &Matrix) -> Outcome<Box<dyn OutlierDetector>> {
    Ok(match method {
        "des-hbos" => Box::new(DesHbosParams::default().fit(rows)?),
        "hbos" => Box::new(HbosParams { alpha: 0.1, ..Default::default() }.fit(rows)?),
        "knn" => Box::new(KnnParams::default().fit(rows)?),
        "lof" => Box::new(LofParams::default().fit(rows)?),
        "ocsvm" => Box::new(OcsvmParams::default().fit(rows)?),
        "pca" => Box::new(PcaOutlierParams::default().fit(rows)?),
        "iforest" => Box::new(IsolationForestParams::default().fit(rows)?),
        _ => return Err(format!("there is no method called {method}").into()),
    })
}
