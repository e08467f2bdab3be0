//! NMF, its scaling, and the two as a stage ahead of a classifier.

mod oracle;

use flowsift_learn::{Error, Factors, Matrix, Nmf, NmfParams, UnitScale};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::json;

/// Column `c` is a multiple of hidden value `c % parts`, plus up to `noise`.
fn mixed(rows: usize, columns: usize, parts: usize, noise: f32, seed: u64) -> Matrix {
    let mut random = Pcg64::seed_from_u64(seed);
    let mut values = Vec::new();
    for _ in 0..rows {
        let hidden: Vec<f32> = (0..parts).map(|_| random.random::<f32>().powi(3)).collect();
        let cell =
            |c: usize| hidden[c % parts] * (1 + c % 3) as f32 + noise * random.random::<f32>();
        values.extend((0..columns).map(cell));
    }
    Matrix::new(columns, values).unwrap()
}

fn fit(components: usize, rows: &Matrix) -> Nmf {
    NmfParams { components, ..Default::default() }.fit(rows).unwrap()
}

fn residual(nmf: &Nmf, row: &[f32], amounts: &[f32]) -> Vec<f32> {
    let made =
        |column: usize| nmf.axes().zip(amounts).map(|(axis, it)| axis[column] * it).sum::<f32>();
    row.iter().enumerate().map(|(column, value)| value - made(column)).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum()
}

#[test]
fn planted_parts_are_found_and_no_more() {
    let nmf = fit(9, &mixed(3000, 70, 4, 0.0, 1));
    assert!(nmf.error() < 0.003 && nmf.axes().len() == 4, "{nmf:?}");
    for axis in nmf.axes() {
        let part = axis.iter().position(|&weight| weight > 0.05).unwrap();
        assert!(axis.iter().enumerate().all(|(c, &weight)| (weight > 0.05) == (c % 4 == part)));
    }
}

#[test]
fn trials_on_a_sample_give_a_better_start_on_any_number_of_threads() {
    // Only the large one has enough rows for trials. Without them, the two would fit alike.
    let small = mixed(10_000, 20, 9, 0.2, 1);
    let large = Matrix::new(20, small.values().repeat(4)).unwrap();
    let params = NmfParams { components: 6, iterations: 1, ..Default::default() };
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| params.fit(&large).unwrap())
    });
    assert!(one.axes().eq(three.axes()));
    let untried = params.fit(&small).unwrap();
    assert!(one.error() < untried.error() - 0.001, "{} and {}", one.error(), untried.error());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    /// No amount could move, within its bound, and lower the error.
    #[test]
    fn projections_are_least_squares(
        rows in 1..300_usize, columns in 1..80_usize, components in 1..12_usize, seed: u64,
    ) {
        let training = mixed(rows, columns, 7, 0.3, seed);
        let nmf = fit(components, &training);
        let amounts = nmf.transform(&training).unwrap();
        let mut squares = 0.0;
        for (row, amounts) in training.iter_rows().zip(amounts.iter_rows()) {
            let (left, slack) = (residual(&nmf, row, amounts), 1e-3 * dot(row, row).sqrt());
            squares += dot(&left, &left);
            for (axis, &amount) in nmf.axes().zip(amounts) {
                let pull = dot(axis, &left);
                prop_assert!(amount >= 0.0 && pull < slack && (amount == 0.0 || pull > -slack));
            }
        }
        let error = (squares / dot(training.values(), training.values())).sqrt();
        prop_assert!((error - nmf.error()).abs() < 0.005, "{error} is told as {}", nmf.error());
        let alone = nmf.transform(&training.select(&[rows - 1])).unwrap();
        prop_assert_eq!(alone.row(0), amounts.row(rows - 1));
    }

    #[test]
    fn any_column_is_scaled_in_order(
        values in prop::collection::vec(prop::num::f32::ANY, 1..40), new: f32, is_logged: bool,
    ) {
        let rows = Matrix::new(1, values.clone()).unwrap();
        let scale = UnitScale::fit(&rows, is_logged);
        let all = [values, vec![new]].concat();
        let scaled = scale.apply(&Matrix::new(1, all.clone()).unwrap()).unwrap();
        let pairs = || all.iter().zip(scaled.values());
        for (value, low) in pairs() {
            prop_assert!((0.0..=1.0).contains(low) && (value.is_finite() || *low == scale.means()[0]));
            let mut above = pairs().filter(|it| value.is_finite() && it.0.is_finite() && it.0 > value);
            prop_assert!(above.all(|(_, high)| *high >= low - 1e-5));
        }
    }
}

#[test]
fn logarithms_keep_small_values_apart() {
    let rows = Matrix::new(1, vec![-1.0, 0.0, 1.0, 3.0, 1023.0]).unwrap();
    let scaled = |is_logged| UnitScale::fit(&rows, is_logged).apply(&rows).unwrap().into_values();
    for (scaled, elevenths) in scaled(true).into_iter().zip([0.0, 1.0, 2.0, 3.0, 11.0]) {
        assert!((scaled * 11.0 - elevenths).abs() < 1e-5);
    }
    assert_eq!(scaled(false), [0.0, 1.0, 2.0, 4.0, 1024.0].map(|it| it / 1024.0));
    // Their logarithms would be one number in single precision.
    for close in [[1e7, 1e7 + 1.0, 1e7 + 2.0], [0.0, 1e-20, 2e-20]] {
        let rows = Matrix::new(1, close.into()).unwrap();
        assert_eq!(UnitScale::fit(&rows, true).apply(&rows).unwrap().values(), [0.0, 0.5, 1.0]);
    }
}

#[test]
fn zeros_are_taken_and_negative_values_refused() {
    let zeros = Matrix::new(3, vec![0.0; 30]).unwrap();
    assert_eq!(fit(2, &zeros).transform(&zeros).unwrap().values(), [0.0; 10]);
    for bad in [-0.5, f32::NAN, f32::MAX] {
        let rows = Matrix::new(3, vec![1.0, bad, 1.0]).unwrap();
        assert_eq!(NmfParams::default().fit(&rows).unwrap_err(), Error::Negative);
        assert_eq!(fit(2, &zeros).transform(&rows).unwrap_err(), Error::Negative);
    }
}

#[test]
fn factors_take_negative_columns_and_pass_credit_to_those_that_moved() {
    let mut rows = mixed(500, 70, 3, 0.0, 1);
    rows.update_rows(|row| row[3] = f32::from(row[3] > 0.5));
    rows.update_rows(|row| row[69] -= 100.0);
    let are_numbers: Vec<bool> = (0..70).map(|column| column != 3).collect();
    let params = NmfParams { components: 3, ..Default::default() };
    let factors =
        Factors::fit(&params, &rows, &are_numbers, &(0..500).collect::<Vec<_>>()).unwrap();

    // A gap is the mean, so only the last column and the flag stand out.
    let mut row = vec![f32::NAN; 70];
    (row[3], row[69]) = (1.0, -99.0);
    let row = Matrix::new(70, row).unwrap();
    assert_eq!(factors.transform(&row).unwrap().row(0)[3..], [1.0]);
    let own = factors.nmf().axes().position(|axis| axis[68] > 0.1).unwrap();
    let mut given = vec![0.0, 0.0, 0.0, 5.0];
    given[own] = 2.0;
    let credits = factors.pass_to_columns(&row, &Matrix::new(4, given).unwrap()).unwrap();
    let credits = credits.row(0);
    assert!(credits[3] == 5.0 && credits[69] > 1.99, "{credits:?}");
    assert!((credits.iter().sum::<f32>() - 7.0).abs() < 1e-3);
}

#[test]
#[ignore = "extra: needs scikit-learn"]
fn it_fits_as_well_as_scikit_learn_and_projects_as_scipy() {
    for components in [3, 8] {
        let (training, new) = (mixed(2000, 40, 8, 0.4, 1), mixed(100, 40, 5, 1.0, 2));
        let nmf = fit(components, &training);
        let axes: Vec<&[f32]> = nmf.axes().collect();
        let request =
            json!({"training": oracle::rows(&training), "new": oracle::rows(&new), "axes": axes});
        let (error, amounts): (f64, Vec<Vec<f32>>) = oracle::ask("nmf_oracle.py", &request);
        assert!(nmf.error() < error * 1.02, "{}, not {error}", nmf.error());
        for (ours, theirs) in nmf.transform(&new).unwrap().values().iter().zip(amounts.concat()) {
            assert!((ours - theirs).abs() < 1e-3, "{ours}, not {theirs}");
        }
    }
}
