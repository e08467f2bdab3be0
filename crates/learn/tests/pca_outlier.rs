//! Outlier scores from principal components, on inputs small enough to work out on paper.

use flowsift_learn::{Error, Matrix, OutlierDetector, PcaOutlierParams};

/// Already standardised, with a correlation of 1/2. The components are (1, 1) / √2, with 3/4 of the
/// variance, and (1, −1) / √2.
fn correlated() -> Matrix {
    let half = [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, -1.0];
    Matrix::new(2, [half, half.map(|value: f32| -value)].concat()).unwrap()
}

#[track_caller]
fn assert_score(components: Option<usize>, training: &Matrix, row: &[f32], expected: f64) {
    let model = PcaOutlierParams { components }.fit(training).unwrap();
    let score = model.score(&Matrix::new(row.len(), row.to_vec()).unwrap()).unwrap()[0];
    assert!((score - expected).abs() < 1e-5, "{score} against {expected}");
}

#[test]
fn distances_to_the_components_are_divided_by_their_shares() {
    let row = [2_f32.sqrt(); 2];
    assert_score(None, &correlated(), &row, 1.0 / 0.75 + 5_f64.sqrt() / 0.25);
    assert_score(Some(9), &correlated(), &row, 1.0 / 0.75 + 5_f64.sqrt() / 0.25);
    assert_score(Some(1), &correlated(), &row, 1.0 / 0.75);
}

#[test]
fn a_gap_counts_as_the_mean() {
    assert_score(None, &correlated(), &[f32::NAN, f32::INFINITY], 1.0 / 0.75 + 1.0 / 0.25);
}

#[test]
fn components_without_variance_are_left_out() {
    // A constant, a one-hot pair and a copy of one of the pair: a single direction in all.
    let training = Matrix::new(4, vec![7.0, 1.0, 0.0, 1.0, 7.0, 0.0, 1.0, 0.0]).unwrap();
    assert_score(None, &training, &[99.0, 1.0, 0.0, 1.0], 3_f64.sqrt() - 1.0);
    assert_score(None, &Matrix::new(2, vec![3.0; 8]).unwrap(), &[1.0, 9.0], 0.0);
}

#[test]
fn the_score_is_shared_by_squared_standardised_values() {
    let model = PcaOutlierParams::default().fit(&correlated()).unwrap();
    let row = Matrix::new(2, vec![-3.0, 1.0]).unwrap();
    let score = model.score(&row).unwrap()[0];
    let expected = [0.9, 0.1].map(|share| (share * score) as f32);
    assert_eq!(model.contributions(&row).unwrap().values(), expected);
}

#[test]
fn bad_input_is_refused() {
    let none = PcaOutlierParams { components: Some(0) }.fit(&correlated());
    assert!(matches!(none, Err(Error::InvalidParameter { name: "components", .. })));
    assert_eq!(PcaOutlierParams::default().fit(&correlated().select(&[])), Err(Error::NoRows));
}
