//! HBOS on inputs small enough to work out on paper.

use flowsift_learn::{Error, Hbos, HbosParams, Matrix, OutlierDetector};
use serde_json::json;

/// With 4 bins of width 1, the counts are 4, 2, 0 and 1.
const GAPPED: [f32; 7] = [0.0, 0.2, 0.4, 0.6, 1.0, 1.5, 4.0];

fn column(values: &[f32]) -> Matrix {
    Matrix::new(1, values.to_vec()).unwrap()
}

#[track_caller]
fn assert_scores(training: &[f32], new: &[f32], expected: &[f64]) {
    let model = HbosParams { bins: 4, alpha: 0.0 }.fit(&column(training)).unwrap();
    assert_scored(&model, new, expected);
}

fn of_codes(codes: &[f32]) -> Result<Hbos, Error> {
    HbosParams { bins: 2, alpha: 0.0 }.fit_mixed(&column(codes), &[true])
}

#[track_caller]
fn assert_scored(model: &Hbos, new: &[f32], expected: &[f64]) {
    let scores = model.score(&column(new)).unwrap();
    assert_eq!(scores.len(), expected.len());
    let close = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-12;
    assert!(scores.iter().zip(expected).all(close), "{scores:?}");
}

#[test]
fn a_value_scores_the_log_of_how_much_lower_its_bin_is() {
    let expected = [1.0, 2.0, 8.0, 4.0].map(f64::ln);
    assert_scores(&GAPPED, &[0.0, 1.0, 2.5, 4.0], &expected);
}

#[test]
fn beyond_the_range_scores_grow_from_the_emptiest_bin() {
    let expected = [8.0 * 2.0, 8.0 * 2.0, 8.0 * 100.0].map(f64::ln);
    assert_scores(&GAPPED, &[-1.0, 5.0, 103.0], &expected);
}

#[test]
fn a_missing_value_is_not_counted_and_scores_the_average() {
    let missing = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    let average = (2.0 * 2_f64.ln() + 4_f64.ln()) / 7.0;
    assert_scores(&[&GAPPED[..], &missing].concat(), &missing, &[average; 3]);
}

#[test]
fn a_constant_or_wholly_missing_column_adds_nothing() {
    assert_scores(&[3.0; 5], &[3.0, 1e9, f32::NAN], &[0.0; 3]);
    assert_scores(&[f32::NAN; 5], &[3.0, 1e9, f32::NAN], &[0.0; 3]);
}

#[test]
fn the_widest_range_does_not_overflow() {
    let training = [f32::MIN, f32::MIN, f32::MAX];
    assert_scores(&training, &[f32::MIN, f32::MAX], &[0.0, 2_f64.ln()]);
}

#[test]
fn alpha_is_added_to_each_density() {
    // The bins are 2 wide, so their densities are 3/8 and 1/8.
    let model = HbosParams { bins: 2, alpha: 0.125 }.fit(&column(&[0.0, 0.5, 1.0, 4.0]));
    assert_scored(&model.unwrap(), &[0.0, 4.0], &[0.0, 2_f64.ln()]);
}

#[test]
fn each_code_has_its_own_bin() {
    let model = of_codes(&[1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 65_535.0, f32::NAN]).unwrap();
    assert_scored(&model, &[1.0, 2.0, 65_535.0], &[1.0, 2.0, 4.0].map(f64::ln));
    assert_scored(&model, &[f32::NAN], &[4.0 * 2_f64.ln() / 7.0]);
}

#[test]
fn whatever_training_did_not_have_is_in_an_empty_bin() {
    let unseen = [0.0, 3.0, 60_000.0, 1.5, -1.0, f32::MAX];
    assert_scored(&of_codes(&[1.0, 1.0, 2.0]).unwrap(), &unseen, &[4_f64.ln(); 6]);
    assert_scored(&of_codes(&[1.0, 1.0, 4.0]).unwrap(), &unseen, &[4_f64.ln(); 6]);
}

#[test]
fn a_category_of_one_level_adds_nothing() {
    assert_scored(&of_codes(&[7.0, f32::NAN, 7.0]).unwrap(), &[7.0, 0.0, 8.0], &[0.0; 3]);
}

#[test]
fn a_training_value_that_is_no_code_is_refused() {
    for stray in [-1.0, 0.5, 65_536.0] {
        assert_eq!(
            of_codes(&[0.0, stray, 3.0]).unwrap_err().to_string(),
            format!("`category code` must be a whole number from 0 to 65535, not {stray}")
        );
    }
    let mismatch = HbosParams::default().fit_mixed(&column(&GAPPED), &[true, false]);
    assert_eq!(mismatch, Err(Error::ColumnMismatch { expected: 2, found: 1 }));
}

#[test]
fn a_column_contributes_its_oddness_less_its_average() {
    let training = Matrix::new(3, GAPPED.iter().flat_map(|&value| [value; 3]).collect()).unwrap();
    let model = HbosParams { bins: 4, alpha: 0.0 }.fit(&training).unwrap();
    let found = model.contributions(&Matrix::new(3, vec![0.0, 103.0, f32::NAN]).unwrap()).unwrap();
    let average = 4.0 * 2_f64.ln() / 7.0;
    assert_eq!(found.values(), [-average as f32, (800_f64.ln() - average) as f32, 0.0]);
}

#[test]
fn the_stored_form_is_the_counts_and_is_checked() {
    let stored = json!({
        "bins": [4], "alpha": 0.0, "lows": [0.0], "highs": [4.0], "is_category": [false],
        "counts": [[4, 2, 0, 1]],
    });
    let model = HbosParams { bins: 4, alpha: 0.0 }.fit(&column(&GAPPED)).unwrap();
    assert_eq!(serde_json::to_value(&model).unwrap(), stored);
    assert_eq!(serde_json::from_value::<Hbos>(stored.clone()).unwrap(), model);
    for damage in [
        json!({"bins": []}),
        json!({"bins": [0]}),
        json!({"bins": [5]}),
        json!({"bins": [4, 2], "counts": [[4, 2, 0, 1], [6, 1]]}),
        json!({"alpha": -1.0}),
        json!({"lows": []}),
        json!({"lows": [5.0]}),
        json!({"highs": [1e39]}),
        json!({"highs": [3.5], "is_category": [true]}),
        json!({"counts": [[0, 0, 0, 0]]}),
    ] {
        let mut damaged = stored.clone();
        damaged.as_object_mut().unwrap().extend(damage.as_object().unwrap().clone());
        let error = serde_json::from_value::<Hbos>(damaged).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{damage}: {error}");
    }
}

#[test]
fn bad_input_is_refused() {
    let fit = |bins, values| HbosParams { bins, alpha: 0.0 }.fit(&column(values));
    assert_eq!(fit(4, &[]), Err(Error::NoRows));
    assert_eq!(fit(0, &GAPPED).unwrap_err().to_string(), "`bins` must be from 2 to 10000, not 0");
    assert!(HbosParams { bins: 4, alpha: f64::NAN }.validate().is_err());
    let wide = Matrix::new(2, vec![0.0; 2]).unwrap();
    assert_eq!(
        fit(4, &GAPPED).unwrap().score(&wide).unwrap_err().to_string(),
        "the model expects 1 columns, but the input has 2"
    );
}
