//! DES-HBOS as its callers see it.

mod generated;

use flowsift_learn::{DesHbos, DesHbosParams, Error, Matrix, OutlierDetector};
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
    let model = model.unwrap();
    assert_eq!(model.held_rows(), 100);
    let stored = serde_json::to_value(model).unwrap();
    assert_eq!(stored["reference"].as_array().unwrap().len(), 100 * COLUMNS);
}

/// The clusters, with codes in place of the first column.
fn with_codes(rows: usize, code: impl Fn(usize) -> usize) -> (DesHbos, Matrix) {
    let mut values = clusters(rows, 1).values().to_vec();
    values.iter_mut().step_by(COLUMNS).enumerate().for_each(|(row, it)| *it = code(row) as f32);
    let training = Matrix::new(COLUMNS, values).unwrap();
    let is_category: [bool; COLUMNS] = std::array::from_fn(|column| column == 0);
    (DesHbosParams::default().fit_mixed(&training, &is_category).unwrap(), training)
}

#[test]
fn the_numbering_of_codes_changes_no_score() {
    let level = |row: usize| (row * row % 23) / 5;
    let scores = |codes: [usize; 5]| {
        let (model, training) = with_codes(700, |row| codes[level(row)]);
        model.score(&training).unwrap()
    };
    let (plain, shuffled) = (scores([0, 1, 2, 3, 4]), scores([900, 7, 60_000, 8, 0]));
    assert!(plain.iter().zip(shuffled).all(|(a, b)| (a - b).abs() < 1e-9));
}

#[test]
fn unseen_codes_are_blamed_and_are_all_alike() {
    let (model, _) = with_codes(700, |row| row % 3 * 2);
    let explain = |code| model.explain(&[code, 0.0, 0.0, 0.0, 0.0, 0.0]).unwrap();
    assert!(explain(1.0).contributions[0] > 1.0 && explain(2.0).contributions[0] < 0.1);
    assert_eq!(explain(1.0), explain(50_000.0));
}

#[test]
fn a_category_is_stored_once_for_all_detectors() {
    let (model, _) = with_codes(60_000, |row| row);
    let bytes = rmp_serde::to_vec_named(&model).unwrap();
    assert!(bytes.len() < 100_000, "{}", bytes.len());
    assert_eq!(rmp_serde::from_slice::<DesHbos>(&bytes).unwrap(), model);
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
        ("reference_rows", params(|p| (p.detectors, p.reference_rows) = (1_000, 20_001))),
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
        ("/deviations", json!([])),
        ("/deviations/3", json!(0.0)),
        ("/histograms/bins", json!([])),
        ("/histograms/counts/3", json!([1])),
        ("/histograms/is_category", json!([])),
        ("/reference", json!([])),
        ("/reference", json!(vec![0.0; 50 * COLUMNS + 1])),
        ("/reference/0", json!(1e39)),
    ] {
        let mut damaged = stored.clone();
        *damaged.pointer_mut(part).unwrap() = damage;
        let error = serde_json::from_value::<DesHbos>(damaged).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{part}: {error}");
    }
}
