//! The bulk detector, and the scaling that it is used with.

use flowsift_learn::{BulkParams, Categories, KnnParams, Matrix, OutlierDetector, Scale, Scaling};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn bells(count: usize, seed: u64) -> Vec<f32> {
    let mut random = Pcg64::seed_from_u64(seed);
    (0..count).map(|_| (0..12).map(|_| random.random::<f32>()).sum::<f32>() - 6.0).collect()
}

/// The second column follows the first closely.
fn twins(rows: usize, columns: usize) -> Matrix {
    let mut values = bells(rows * columns, 1);
    values.chunks_mut(columns).for_each(|row| row[1] = row[0] + 0.1 * row[1]);
    Matrix::new(columns, values).unwrap()
}

fn row_with(columns: usize, first: [f32; 2]) -> Matrix {
    Matrix::new(columns, first.into_iter().chain(std::iter::repeat(0.0)).take(columns).collect())
        .unwrap()
}

fn scaled(training: &[f32], is_category: bool, new: &[f32]) -> Matrix {
    let column = |values: &[f32]| Matrix::new(1, values.to_vec()).unwrap();
    let scaling =
        Scaling::fit(&column(training), &[is_category], Scale::Robust, Categories::Columns);
    scaling.unwrap().apply(column(new)).unwrap()
}

#[test]
fn a_group_of_outliers_is_not_its_own_neighbourhood() {
    let mut values = bells(2000 * 4, 1);
    values[..160 * 4].iter_mut().for_each(|value| *value = 4.0 + *value * 0.2);
    let rows = Matrix::new(4, values).unwrap();
    let found = |scores: Vec<f64>| {
        let mut order: Vec<usize> = (0..2000).collect();
        order.sort_by(|&one, &other| scores[other].total_cmp(&scores[one]));
        order[..160].iter().filter(|&&row| row < 160).count()
    };
    assert!(found(BulkParams::default().fit(&rows).unwrap().score(&rows).unwrap()) > 150);
    assert!(found(KnnParams::default().fit(&rows).unwrap().score(&rows).unwrap()) < 10);
}

#[test]
fn a_broken_correlation_is_odd_and_a_gap_breaks_none() {
    // The second has more columns than its bulk has rows.
    for (rows, columns) in [(2000, 4), (200, 160)] {
        let model = BulkParams::default().fit(&twins(rows, columns)).unwrap();
        let score = |first| model.score(&row_with(columns, first)).unwrap()[0];
        let (kept, broken) = (score([2.0, 2.0]), score([2.0, -2.0]));
        assert!(broken > kept + 0.5, "{columns}: {broken} against {kept}");
        assert!(score([2.0, f32::NAN]) < score([2.0, 0.0]), "{columns}");
        let shares = model.contributions(&row_with(columns, [2.0, -2.0])).unwrap();
        let (pair, others) = shares.values().split_at(2);
        assert!(others.iter().all(|other| *other < pair[0].min(pair[1])), "{columns}");
    }
}

#[test]
fn a_wild_value_does_not_set_the_scale() {
    let mut values = bells(1000, 1);
    values[0] = 1e9;
    let [near, wild] = scaled(&values, false, &[2.0, 1e9]).values().try_into().unwrap();
    assert!((near - 2.0).abs() < 0.2 && (20.0..40.0).contains(&wild), "{near} and {wild}");
}

#[test]
fn a_long_tail_is_drawn_in_and_what_is_beyond_a_short_one_is_pushed_out() {
    let amounts: Vec<f32> = bells(5000, 1).into_iter().map(|it| (2.0 * it).exp()).collect();
    let top = amounts.iter().copied().fold(0.0, f32::max);
    let [high, highest] = scaled(&amounts, false, &[top / 10.0, top]).values().try_into().unwrap();
    assert!(highest < 3.0 * high, "{high} and {highest}");

    let hours: Vec<f32> = (0..5000).map(|row| 9.0 + row as f32 * 8.0 / 5000.0).collect();
    let [last, night] = scaled(&hours, false, &[17.0, 21.0]).values().try_into().unwrap();
    assert!(last < 2.0 && night > 8.0, "{last} and {night}");
}

#[test]
fn a_category_is_as_far_out_as_it_is_rare_among_its_like() {
    let length = |codes: &[f32], code: f32| {
        scaled(codes, true, &[code]).values().iter().map(|it| it * it).sum::<f32>().sqrt()
    };
    let mut countries: Vec<f32> = (0..2000).map(|row| (row % 3) as f32).collect();
    countries[0] = 3.0;
    assert!(length(&countries, 1.0) < 1.5 && length(&countries, 3.0) > 5.0);
    assert!(length(&countries, 99.0) > 5.0);
    let shops: Vec<f32> = (0..2000).map(|row| (row % 1000) as f32).collect();
    assert!(length(&shops, 3.0) < 1.5);
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_robust_scale_keeps_order_and_gaps(
        training in prop::collection::vec(prop_oneof![any::<f32>(), -3.0_f32..3.0, Just(0.0)], 1..600),
        mut new in prop::collection::vec(any::<f32>(), 1..20),
    ) {
        new.retain(|value| value.is_finite());
        new.sort_by(f32::total_cmp);
        let all = scaled(&training, false, &new);
        prop_assert!(all.values().is_sorted() && all.values().iter().all(|it| it.is_finite()));
        prop_assert!(scaled(&training, false, &[f32::NAN]).values()[0].is_nan());
    }

    #[test]
    fn any_rows_get_finite_scores(values in prop::collection::vec(prop_oneof![any::<f32>(), Just(1.0), Just(f32::NAN)], 3..90)) {
        let rows = Matrix::new(3, values[..values.len() / 3 * 3].to_vec()).unwrap();
        let model = BulkParams::default().fit(&rows).unwrap();
        prop_assert!(model.score(&rows).unwrap().iter().all(|it| it.is_finite()));
        prop_assert!(model.contributions(&rows).unwrap().values().iter().all(|it| it.is_finite()));
    }
}
