//! The metrics against their definitions, scikit-learn and SciPy.

#[expect(dead_code, reason = "no matrix is sent from here")]
mod oracle;

use flowsift_learn::metrics::{
    Confusion, Estimate, Tally, average_precision, roc_auc, wilson_interval,
};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::json;

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(is_close, "{found:?} is not {expected:?}");
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.collect();
    values.iter().sum::<f64>() / values.len() as f64
}

fn confusion(classes: usize, pairs: &[(u32, u32)]) -> Confusion {
    let mut confusion = Confusion::new(classes);
    pairs.iter().for_each(|&(truth, predicted)| confusion.add(truth, predicted));
    confusion
}

proptest! {
    #[test]
    fn rankings_follow_their_definitions(rows in prop::collection::vec((-4..4_i8, any::<bool>()), 0..60)) {
        let (scores, is_positive): (Vec<f32>, Vec<bool>) =
            rows.iter().map(|&(score, kind)| (f32::from(score), kind)).unzip();
        let found = roc_auc(&scores, &is_positive).zip(average_precision(&scores, &is_positive));
        prop_assert_eq!(found.is_some(), is_positive.contains(&true) && is_positive.contains(&false));

        let of_kind = |kind| rows.iter().filter(move |row| row.1 == kind).map(|row| row.0);
        let wins = |high: i8| mean(of_kind(false).map(|low| f64::from((high - low).signum() + 1) / 2.0));
        let precision = |least| mean(rows.iter().filter(|row| row.0 >= least).map(|row| row.1.into()));
        if let Some(found) = found {
            let expected = [mean(of_kind(true).map(wins)), mean(of_kind(true).map(precision))];
            assert_close(&<[f64; 2]>::from(found), &expected);
        }
    }
}

#[test]
fn odd_scores_are_ranked() {
    assert_eq!(roc_auc(&[0.0, -0.0], &[true, false]), Some(0.5));
    assert_eq!(roc_auc(&[f32::NAN, f32::MIN, f32::INFINITY], &[false, true, true]), Some(1.0));
    assert_eq!(roc_auc(&[1.0, 2.0, 3.0], &[true, false]), None);
}

#[test]
fn a_tally_leaves_undefined_rates_out() {
    let mut tally = Tally::default();
    assert_eq!((tally.accuracy(), tally.f1()), (None, None));
    tally.add(true, false);
    assert_eq!((tally.recall(), tally.f1()), (Some(0.0), Some(0.0)));
    assert_eq!((tally.precision(), tally.false_positive_rate()), (None, None));

    let tally = Tally { hits: 6, false_alarms: 2, misses: 4, rejections: 8 };
    let rates = [tally.accuracy(), tally.precision(), tally.recall(), tally.false_positive_rate()];
    assert_eq!(rates, [0.7, 0.75, 0.6, 0.2].map(Some));
}

#[test]
fn tables_of_any_size_merge() {
    let mut table = confusion(2, &[(0, 0), (0, 0), (0, 1), (1, 1)]);
    table.merge(&confusion(1, &[(0, 0), (1, 3)]));
    assert_eq!(
        [table.count(0, 0), table.count(1, 3), table.count(3, 1), table.count(9, 0)],
        [3, 1, 0, 0]
    );
    assert_eq!(table.tally(0), Tally { hits: 3, false_alarms: 0, misses: 1, rejections: 2 });
    // Class 3 was predicted, but has no true rows and so no part in the mean.
    let found = [table.accuracy().unwrap(), table.macro_f1().unwrap()];
    assert_close(&found, &[4.0 / 6.0, (6.0 / 7.0 + 0.5) / 2.0]);
    assert_eq!((Confusion::new(3).accuracy(), Confusion::new(3).macro_f1()), (None, None));
}

#[test]
fn few_values_give_wide_intervals_or_none() {
    assert_eq!(Estimate::of(&[f64::NAN]), None);
    assert_eq!(Estimate::of(&[2.0]), Some(Estimate { mean: 2.0, deviation: None, interval: None }));
    // With one degree of freedom, Student's distribution is Cauchy's.
    let reach = (0.475 * std::f64::consts::PI).tan();
    assert_close(&Estimate::of(&[-1.0, 1.0]).unwrap().interval.unwrap(), &[-reach, reach]);

    assert_eq!((wilson_interval(0, 0), wilson_interval(2, 1)), (None, None));
    assert_eq!((wilson_interval(0, 7).unwrap()[0], wilson_interval(7, 7).unwrap()[1]), (0.0, 1.0));
}

#[test]
#[ignore = "extra: needs scikit-learn"]
fn scikit_learn_and_scipy_agree() {
    let mut random = Pcg64::seed_from_u64(1);
    let truths: Vec<u32> = (0..2_000).map(|_| random.random_range(0..4)).collect();
    let mut blur =
        |truth: u32| if random.random_bool(0.6) { truth } else { random.random_range(0..5) };
    let pairs: Vec<(u32, u32)> = truths.iter().map(|&truth| (truth, blur(truth))).collect();
    let scores: Vec<f32> = truths.iter().map(|&truth| (blur(truth) + blur(truth)) as f32).collect();
    let is_positive: Vec<bool> = truths.iter().map(|&truth| truth == 3).collect();
    let samples = [2, 3, 4, 5, 10, 31, 1_000]
        .map(|size| (0..size).map(|_| random.random()).collect::<Vec<f64>>());
    let trials = [(0, 1), (1, 1), (3, 10), (999, 1_000), (5, 3_000_000)];

    let table = confusion(5, &pairs);
    let tally = table.tally(3);
    let mut found = vec![roc_auc(&scores, &is_positive), average_precision(&scores, &is_positive)];
    found.extend([
        table.accuracy(),
        table.macro_f1(),
        tally.precision(),
        tally.recall(),
        tally.f1(),
    ]);
    let mut found: Vec<f64> = found.into_iter().flatten().collect();
    for estimate in samples.iter().flat_map(|sample| Estimate::of(sample)) {
        found.extend([estimate.mean, estimate.deviation.unwrap()]);
        found.extend(estimate.interval.unwrap());
    }
    found.extend(trials.iter().flat_map(|&(hits, total)| wilson_interval(hits, total).unwrap()));

    let request = json!({"pairs": pairs, "scores": scores, "positive": 3, "samples": samples, "trials": trials});
    assert_close(&found, &oracle::ask::<Vec<f64>>("metrics.py", &request));
}
