//! What holds for any input: missing, extreme, repeated or tiny.

use flowsift_learn::{
    DesHbos, DesHbosParams, HbosParams, IsolationForestParams, Matrix, OutlierDetector,
    PcaOutlierParams,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

type Rows = Vec<Vec<f32>>;

fn value() -> impl Strategy<Value = f32> {
    prop_oneof![
        20 => (0..3_u8).prop_map(f32::from),
        20 => -100.0..100.0_f32,
        2 => select(vec![f32::NAN, f32::INFINITY, f32::NEG_INFINITY]),
        1 => select(vec![f32::MIN, f32::MAX, f32::MIN_POSITIVE, -0.0]),
        1 => any::<u32>().prop_map(f32::from_bits),
    ]
}

/// Training rows and new rows of one width.
fn tables() -> impl Strategy<Value = (Rows, Rows)> {
    (1..5_usize, select(vec![3_usize, 20, 150])).prop_flat_map(|(columns, most)| {
        let row = || vec(value(), columns);
        (vec(row(), 1..=most), vec(row(), 1..20))
    })
}

prop_compose! {
    fn params()(
        detectors in 1..25_usize,
        min_bins in 2..20_usize,
        more_bins in 0..40_usize,
        region in 2..80_usize,
        more_rows in 0..100_usize,
        kept_share in 0.01..=1.0,
        seed: u64,
    ) -> DesHbosParams {
        let (max_bins, reference_rows) = (min_bins + more_bins, region + more_rows);
        DesHbosParams { detectors, min_bins, max_bins, region, kept_share, reference_rows, seed }
    }
}

fn matrix(rows: &[Vec<f32>]) -> Matrix {
    Matrix::new(rows[0].len(), rows.concat()).unwrap()
}

fn scores(params: &DesHbosParams, training: &Rows, new: &Rows) -> Vec<f64> {
    let model = params.fit(&matrix(training)).unwrap();
    model.score(&matrix(new)).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_row_scores_the_same_alone_and_its_shares_add_up(
        (training, new) in tables(),
        params in params(),
    ) {
        let model = params.fit(&matrix(&training)).unwrap();
        let scores = model.score(&matrix(&new)).unwrap();
        let shares = model.contributions(&matrix(&new)).unwrap();
        for ((row, score), shares) in new.iter().zip(scores).zip(shares.iter_rows()) {
            let why = model.explain(row).unwrap();
            prop_assert!(score.is_finite());
            prop_assert_eq!(why.score, score);
            prop_assert!(why.contributions.iter().map(|&share| share as f32).eq(shares.to_vec()));
            prop_assert!((why.contributions.iter().sum::<f64>() - score).abs() < 1e-9);
        }
    }

    #[test]
    fn all_is_finite_and_a_gap_contributes_nothing((training, new) in tables(), seed: u64) {
        let (training, new) = (matrix(&training), matrix(&new));
        let detectors: [&dyn OutlierDetector; 4] = [
            &HbosParams { bins: 7, alpha: 0.1 }.fit(&training).unwrap(),
            &DesHbosParams { seed, ..Default::default() }.fit(&training).unwrap(),
            &IsolationForestParams { trees: 9, sample: 50, seed }.fit(&training).unwrap(),
            &PcaOutlierParams::default().fit(&training).unwrap(),
        ];
        for detector in detectors {
            prop_assert!(detector.score(&new).unwrap().iter().all(|score| score.is_finite()));
            let shares = detector.contributions(&new).unwrap();
            for (&share, value) in shares.values().iter().zip(new.values()) {
                prop_assert!(share.is_finite() && (value.is_finite() || share == 0.0));
            }
        }
    }

    #[test]
    fn a_constant_column_changes_no_score(
        (training, new) in tables(),
        params in params(),
        constant in value(),
        later in value(),
    ) {
        let widen = |rows: &Rows, value| rows.iter().map(|r| [&[value], &r[..]].concat()).collect();
        prop_assert_eq!(
            scores(&params, &widen(&training, constant), &widen(&new, later)),
            scores(&params, &training, &new)
        );
    }

    #[test]
    fn a_stored_model_comes_back_the_same((training, _) in tables(), params in params()) {
        let model = params.fit(&matrix(&training)).unwrap();
        let stored = serde_json::to_string(&model).unwrap();
        prop_assert_eq!(serde_json::from_str::<DesHbos>(&stored).unwrap(), model);
    }

    #[test]
    fn identical_detectors_give_hbos_standardised(
        training in vec(vec(value(), 3), 1..100),
        bins in 2..50_usize,
    ) {
        let data = matrix(&training);
        let plain = HbosParams { bins, alpha: 0.0 }.fit(&data).unwrap().score(&data).unwrap();
        let count = plain.len() as f64;
        let mean = plain.iter().sum::<f64>() / count;
        let deviation = (plain.iter().map(|s| (s - mean).powi(2)).sum::<f64>() / count).sqrt();

        let params = DesHbosParams { min_bins: bins, max_bins: bins, ..Default::default() };
        for (score, plain) in scores(&params, &training, &training).iter().zip(plain) {
            prop_assert!((score - (plain - mean) / deviation.max(0.25)).abs() < 1e-9);
        }
    }

    #[test]
    fn nothing_in_range_is_odder_than_a_value_outside_it(
        training in vec(-100.0..100.0_f32, 2..100),
        bins in 2..50_usize,
    ) {
        let low = training.iter().copied().fold(f32::MAX, f32::min);
        let high = training.iter().copied().fold(f32::MIN, f32::max);
        let params = HbosParams { bins, alpha: 0.0 };
        let model = params.fit(&Matrix::new(1, training).unwrap()).unwrap();
        let score = |values| model.score(&Matrix::new(1, values).unwrap()).unwrap();

        let inside = (0..200).map(|step| low + (high - low) * step as f32 / 200.0);
        let oddest = score(inside.collect()).into_iter().fold(0.0, f64::max);
        for outside in score(vec![low.next_down(), high.next_up()]) {
            prop_assert!(outside >= oddest);
        }
    }
}
