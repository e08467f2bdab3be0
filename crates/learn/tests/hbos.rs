//! HBOS on inputs small enough to work out on paper.

use flowsift_learn::{Error, HbosParams, Matrix};

/// With 4 bins of width 1, the counts are 4, 2, 0 and 1.
const GAPPED: [f32; 7] = [0.0, 0.2, 0.4, 0.6, 1.0, 1.5, 4.0];

fn column(values: &[f32]) -> Matrix {
    Matrix::new(1, values.to_vec()).unwrap()
}

#[track_caller]
fn assert_scores(training: &[f32], new: &[f32], expected: &[f64]) {
    let model = HbosParams { bins: 4 }.fit(&column(training)).unwrap();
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
fn bad_input_is_refused() {
    let fit = |bins, values| HbosParams { bins }.fit(&column(values));
    assert_eq!(fit(4, &[]), Err(Error::NoRows));
    assert_eq!(fit(0, &GAPPED).unwrap_err().to_string(), "`bins` must be from 2 to 10000, not 0");
    let wide = Matrix::new(2, vec![0.0; 2]).unwrap();
    assert_eq!(
        fit(4, &GAPPED).unwrap().score(&wide).unwrap_err().to_string(),
        "the model expects 1 columns, but the input has 2"
    );
}
