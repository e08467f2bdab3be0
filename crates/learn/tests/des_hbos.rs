//! DES-HBOS as its callers see it.

mod generated;

use flowsift_learn::{DesHbos, DesHbosParams, Error, Matrix};
use generated::{COLUMNS, clusters, roc_auc};
use serde_json::json;

fn fit(training: &Matrix) -> DesHbos {
    DesHbosParams::default().fit(training).unwrap()
}

fn params(change: impl FnOnce(&mut DesHbosParams)) -> DesHbosParams {
    let mut params = DesHbosParams::default();
    change(&mut params);
    params
}

fn column(values: Vec<f32>) -> Matrix {
    Matrix::new(1, values).unwrap()
}

#[test]
fn outliers_rank_above_inliers() {
    let scores = fit(&clusters(2000, 1)).score(&clusters(2000, 2)).unwrap();
    assert!(roc_auc(&scores) > 0.85, "{}", roc_auc(&scores));
}

#[test]
fn training_scores_have_a_mean_near_0_and_a_deviation_near_1() {
    let training = clusters(2000, 1);
    let scores = fit(&training).score(&training).unwrap();
    let mean = scores.iter().sum::<f64>() / 2000.0;
    let deviation = (scores.iter().map(|s| s * s).sum::<f64>() / 2000.0).sqrt();
    assert!(mean.abs() < 0.05, "{mean}");
    assert!((deviation - 1.0).abs() < 0.05, "{deviation}");
}

#[test]
fn the_explanation_blames_the_odd_column_and_not_the_missing_one() {
    let why = fit(&clusters(1000, 1)).explain(&[0.0, 0.0, 500.0, 0.0, f32::NAN, 0.0]).unwrap();
    assert!(why.contributions[2] > 3.0, "{why:?}");
    assert_eq!(why.contributions[4], 0.0);
    assert_eq!(why.contributions.iter().filter(|&&c| c > 0.0).count(), 1);
}

#[test]
fn the_seed_and_the_selection_both_matter() {
    let data = clusters(300, 1);
    let scores = |params: DesHbosParams| params.fit(&data).unwrap().score(&data).unwrap();
    let default = scores(DesHbosParams::default());
    assert_ne!(scores(params(|p| p.seed = 1)), default);
    assert_ne!(scores(params(|p| p.kept_share = 1.0)), default);
}

#[test]
fn a_region_of_duplicates_averages_all_detectors() {
    let training = column([vec![0.0; 200], (1..40).map(|i| i as f32).collect()].concat());
    let all = params(|p| p.kept_share = 1.0).fit(&training).unwrap();
    assert_eq!(fit(&training).explain(&[0.0]), all.explain(&[0.0]));
}

#[test]
fn one_row_or_its_copies_teach_nothing() {
    for rows in [1, 100] {
        let scores = fit(&column(vec![5.0; rows])).score(&column(vec![5.0, 9.0]));
        assert_eq!(scores.unwrap(), [0.0, 0.0]);
    }
}

#[test]
fn a_nearly_even_split_makes_neither_side_odd() {
    let model = fit(&column([vec![0.0; 501], vec![1.0; 500]].concat()));
    let scores = model.score(&column(vec![0.0, 1.0, 0.5])).unwrap();
    assert!(scores[0].abs() < 0.1 && scores[1].abs() < 0.1, "{scores:?}");
    assert!((3.0..50.0).contains(&scores[2]), "{scores:?}");
}

#[test]
fn the_thread_count_changes_no_bit() {
    let data = clusters(3000, 1);
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| fit(&data).score(&data).unwrap())
    };
    assert_eq!(run(1), run(5));
}

#[test]
fn the_model_holds_no_more_rows_than_the_cap() {
    let model = params(|p| p.reference_rows = 100).fit(&clusters(1000, 1));
    let stored = serde_json::to_value(model.unwrap()).unwrap();
    assert_eq!(stored["neighbours"]["rows"], 100);
}

#[test]
fn each_bad_parameter_is_named() {
    let training = clusters(10, 1);
    for (field, params) in [
        ("detectors", params(|p| p.detectors = 0)),
        ("detectors", params(|p| p.detectors = usize::MAX)),
        ("min_bins", params(|p| p.min_bins = 1)),
        ("max_bins", params(|p| p.max_bins = 9)),
        ("max_bins", params(|p| p.max_bins = usize::MAX)),
        ("region", params(|p| p.region = 1)),
        ("reference_rows", params(|p| p.reference_rows = 29)),
        ("kept_share", params(|p| p.kept_share = 0.0)),
        ("kept_share", params(|p| p.kept_share = 1.1)),
        ("kept_share", params(|p| p.kept_share = f64::NAN)),
    ] {
        let error = params.fit(&training).unwrap_err();
        let named = matches!(error, Error::InvalidParameter { name, .. } if name == field);
        assert!(named, "{field}: {error}");
    }
}

#[test]
fn shapes_are_checked() {
    let empty = Matrix::new(COLUMNS, vec![]).unwrap();
    assert_eq!(DesHbosParams::default().fit(&empty), Err(Error::NoRows));

    let model = fit(&clusters(10, 1));
    assert_eq!(model.score(&empty), Ok(vec![]));
    let mismatch = Error::ColumnMismatch { expected: COLUMNS, found: 1 };
    assert_eq!(model.score(&column(vec![0.0])).unwrap_err(), mismatch);
    assert_eq!(model.explain(&[0.0]).unwrap_err(), mismatch);
}

#[test]
fn a_damaged_model_is_refused_when_loaded() {
    let stored = serde_json::to_value(fit(&clusters(50, 1))).unwrap();
    for (part, damage) in [
        ("/kept", json!(0)),
        ("/region", json!(51)),
        ("/detectors", json!([])),
        ("/detectors/3/hbos/histograms", json!([null])),
        ("/neighbours/rows", json!(usize::MAX)),
        ("/neighbours/scalers", json!([])),
        ("/neighbours/coordinates", json!([0.0])),
        ("/competence/pseudo_labels", json!([0.0])),
        ("/competence/scores/1", json!([])),
    ] {
        let mut damaged = stored.clone();
        *damaged.pointer_mut(part).unwrap() = damage;
        let error = serde_json::from_value::<DesHbos>(damaged).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{part}: {error}");
    }
}
