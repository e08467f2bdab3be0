//! Weights and a threshold for several scores.

use flowsift_learn::{Fusion, Matrix};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// One row in ten is positive. Of three scores, the first two are log-odds times 0.25 and 0.5, and
/// so too small to be bounded. The third is noise.
fn scores(seed: u64) -> (Matrix, Vec<bool>) {
    let mut random = Pcg64::seed_from_u64(seed);
    let labels: Vec<bool> = (0..20_000).map(|row| row % 10 == 0).collect();
    let row = |&is_positive: &bool| {
        let noise = [(); 3].map(|()| random.sample::<f32, _>(StandardNormal));
        let side = if is_positive { 1.0 } else { -1.0 };
        [0.5 * (side + noise[0]) + 0.3, 0.5 * (0.5 * side + noise[1]), noise[2]]
    };
    (Matrix::new(3, labels.iter().flat_map(row).collect()).unwrap(), labels)
}

#[test]
fn weighs_scores_by_what_they_know_and_sets_the_best_threshold() {
    let ((terms, labels), (new, _)) = (scores(1), scores(2));
    let fusion = Fusion::fit(&terms, &labels, &[1.0; 3]).unwrap();
    for (weight, truth) in fusion.weights().iter().zip([4.0, 2.0, 0.0]) {
        assert!((weight - truth).abs() < 0.3, "{fusion:?}");
    }
    let f1 = |shift: f32| {
        let raised: Vec<bool> = new.iter_rows().map(|row| fusion.margin(row) > shift).collect();
        let found = raised.iter().zip(&labels).filter(|it| *it.0 && *it.1).count();
        2.0 * found as f64 / (2000 + raised.iter().filter(|&&it| it).count()) as f64
    };
    let best = (-30..30).map(|step| f1(step as f32 / 10.0)).fold(0.0, f64::max);
    assert!(f1(0.0) > best - 0.01 && f1(2.0) < best - 0.1, "{} of {best}", f1(0.0));
}

#[test]
fn one_sure_score_cannot_outvote_two_others() {
    let terms = Matrix::new(3, [[-5.0; 3], [5.0; 3]].concat().repeat(20)).unwrap();
    let fusion = Fusion::fit(&terms, &[false, true].repeat(20), &[1.0; 3]).unwrap();
    assert!(fusion.margin(&[90.0, -3.0, -3.0]) < 0.0 && fusion.margin(&[-90.0, 3.0, 3.0]) > 0.0);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn any_scores_give_finite_margins(rows in prop::collection::vec((any::<[u32; 2]>(), any::<bool>()), 0..30)) {
        let terms = Matrix::new(2, rows.iter().flat_map(|it| it.0.map(f32::from_bits)).collect()).unwrap();
        let fusion = Fusion::fit(&terms, &rows.iter().map(|it| it.1).collect::<Vec<_>>(), &[1.0, 5.0]).unwrap();
        prop_assert!(terms.iter_rows().all(|row| fusion.margin(row).is_finite()));
        prop_assert!(fusion.margin(&[f32::NAN, f32::INFINITY]).is_finite());
    }
}
