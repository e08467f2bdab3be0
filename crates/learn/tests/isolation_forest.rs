//! The isolation forest as its callers see it.

mod generated;

use flowsift_learn::{Error, IsolationForest, IsolationForestParams, Matrix, OutlierDetector};
use generated::{COLUMNS, clusters, roc_auc};
use serde_json::{Value, json};

fn fit(trees: usize, training: &Matrix) -> IsolationForest {
    IsolationForestParams { trees, ..Default::default() }.fit(training).unwrap()
}

fn column(values: &[f32]) -> Matrix {
    Matrix::new(1, values.to_vec()).unwrap()
}

/// One tree on 4 rows: 1 row up to 0, then 2 rows up to 1, and 1 row above. Gaps end in the middle.
fn stored() -> Value {
    json!({
        "standardiser": [{"mean": 0.0, "scale": 1.0}],
        "sample": 4,
        "trees": [{
            "sizes": [0, 1, 0, 2, 1],
            "columns": [0, 0],
            "thresholds": [0.0, 1.0],
            "gaps_go_right": [true, false],
        }],
    })
}

#[test]
fn a_stored_tree_scores_as_worked_out_on_paper() {
    let model: IsolationForest = serde_json::from_value(stored()).unwrap();
    assert_eq!(serde_json::to_value(&model).unwrap(), stored());
    let rows = column(&[0.0, 1.0, 1.5, f32::NAN, f32::NEG_INFINITY, f32::INFINITY]);
    let (scores, shares) = (model.score(&rows).unwrap(), model.contributions(&rows).unwrap());
    let usual = 2.0 * (3_f64.ln() + 0.577_215_664_9) - 1.5;
    for (row, depth) in [1.0, 3.0, 2.0, 3.0, 3.0, 3.0].into_iter().enumerate() {
        assert!((scores[row] - 0.5_f64.powf(depth / usual)).abs() < 1e-9, "{scores:?}");
        let saved = if row < 3 { 2.25 - depth } else { 0.0 };
        assert!((f64::from(shares.row(row)[0]) - saved / usual).abs() < 1e-6, "{shares:?}");
    }
}

#[test]
fn outliers_rank_above_inliers() {
    let auc = roc_auc(&fit(100, &clusters(2000, 1)).score(&clusters(2000, 2)).unwrap());
    assert!(auc > 0.85, "{auc}");
}

#[test]
fn a_gap_gets_the_mean_depth_however_common_gaps_were() {
    let values: Vec<f32> = clusters(256, 1).iter_rows().map(|row| row[0].exp()).collect();
    for gaps in [0, 1, 200] {
        let model = fit(2000, &column(&[&values[gaps..], &vec![f32::NAN; gaps]].concat()));
        let depth = |values: &[f32]| {
            let scores = model.score(&column(values)).unwrap();
            scores.iter().map(|score| -score.log2()).sum::<f64>() / scores.len() as f64
        };
        let (of_gap, mean) = (depth(&[f32::NAN]), depth(&values[gaps..]));
        assert!((of_gap - mean).abs() < 0.03, "{gaps} gaps: {of_gap} against {mean}");
    }
}

#[test]
fn rows_that_cannot_be_told_apart_score_a_half() {
    for training in [&[5.0][..], &[5.0; 300], &[f32::NAN; 9]] {
        let scores = fit(10, &column(training)).score(&column(&[5.0, 9.0])).unwrap();
        assert!(scores.iter().all(|score| (score - 0.5).abs() < 1e-6), "{scores:?}");
    }
}

#[test]
fn the_narrowest_and_the_widest_range_are_cut() {
    for [usual, odd] in [[1.0, 1_f32.next_up()], [f32::MAX, f32::MIN], [0.0, -1e-45]] {
        let model = fit(10, &column(&[usual, usual, odd, usual]));
        let scores = model.score(&column(&[usual, odd])).unwrap();
        assert!(scores[1] > scores[0] + 0.2, "{scores:?}");
    }
}

#[test]
fn the_seed_decides_the_model_and_the_threads_do_not() {
    let data = clusters(1000, 1);
    let run = |seed, threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| IsolationForestParams { seed, ..Default::default() }.fit(&data))
    };
    assert_eq!(run(1, 1), run(1, 5));
    assert_ne!(run(1, 1), run(2, 1));
}

#[test]
fn bad_input_is_refused() {
    let fit = |trees, sample, rows| {
        IsolationForestParams { trees, sample, seed: 0 }.fit(&clusters(rows, 1))
    };
    assert_eq!(fit(1, 2, 0), Err(Error::NoRows));
    assert!(matches!(fit(0, 2, 9), Err(Error::InvalidParameter { name: "trees", .. })));
    assert!(matches!(fit(1, 1, 9), Err(Error::InvalidParameter { name: "sample", .. })));
    let mismatch = Error::ColumnMismatch { expected: COLUMNS, found: 1 };
    assert_eq!(fit(1, 2, 9).unwrap().score(&column(&[0.0])), Err(mismatch));
}

#[test]
fn a_damaged_model_is_refused_when_loaded() {
    let endless = json!({
        "sizes": vec![0; 100_000],
        "columns": vec![0; 100_000],
        "thresholds": vec![0.0; 100_000],
        "gaps_go_right": vec![true; 100_000],
    });
    for (part, damage) in [
        ("/standardiser", json!([])),
        ("/sample", json!(3)),
        ("/sample", json!(usize::MAX)),
        ("/trees", json!([])),
        ("/trees/0", endless),
        ("/trees/0/sizes", json!([0, 1, 0, 3])),
        ("/trees/0/sizes", json!([0, 1, 0, 2, 1, 1])),
        ("/trees/0/columns/1", json!(1)),
        ("/trees/0/thresholds/0", json!(1e39)),
        ("/trees/0/gaps_go_right", json!([true])),
    ] {
        let mut damaged = stored();
        *damaged.pointer_mut(part).unwrap() = damage;
        let error = serde_json::from_value::<IsolationForest>(damaged).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{part}: {error}");
    }
}
