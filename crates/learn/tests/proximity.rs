//! kNN, LOF and the one-class SVM. The comparisons with PyOD need `python3` with `pyod` installed:
//! `cargo test -p flowsift-learn --test proximity -- --ignored --nocapture`.

mod generated;
mod oracle;

use flowsift_learn::{
    Error, Knn, KnnDistance, KnnParams, Lof, LofParams, Matrix, Ocsvm, OcsvmParams, OutlierDetector,
};
use generated::{COLUMNS, clusters, roc_auc};
use proptest::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn line(values: &[f32]) -> Matrix {
    Matrix::new(1, values.to_vec()).unwrap()
}

fn joined(first: &Matrix, more: &[f32]) -> Matrix {
    Matrix::new(first.columns(), [first.values(), more].concat()).unwrap()
}

fn all_three(training: &Matrix) -> [Box<dyn OutlierDetector>; 3] {
    [
        Box::new(KnnParams::default().fit(training).unwrap()),
        Box::new(LofParams::default().fit(training).unwrap()),
        Box::new(OcsvmParams::default().fit(training).unwrap()),
    ]
}

fn widest_gap(ours: &[f64], theirs: &[f64]) -> f64 {
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

#[test]
fn knn_leaves_out_one_copy_of_a_held_row() {
    let training = line(&[0.0, 0.0, 1.0, 4.0, 10.0]);
    for (neighbours, distance, expected) in [
        (1, KnnDistance::Largest, [0.0, 3.0, 1.0]),
        (3, KnnDistance::Largest, [4.0, 4.0, 2.0]),
        (3, KnnDistance::Mean, [5.0 / 3.0, 11.0 / 3.0, 5.0 / 3.0]),
        (3, KnnDistance::Median, [1.0, 4.0, 2.0]),
        (2, KnnDistance::Median, [0.5, 3.5, 1.5]),
        (9, KnnDistance::Largest, [10.0, 6.0, 2.0]),
    ] {
        let model = KnnParams { neighbours, distance, ..Default::default() }.fit(&training);
        assert_eq!(model.unwrap().score(&line(&[0.0, 4.0, 2.0])).unwrap(), expected);
    }
}

#[test]
fn lof_matches_a_case_worked_by_hand() {
    // The radii are 3, 2, 3 and 6, and the mean reachability distances 2.5, 3, 2.5 and 5.
    let training = line(&[0.0, 1.0, 3.0, 7.0]);
    let model = LofParams { neighbours: 2, ..Default::default() }.fit(&training).unwrap();
    let scores = model.score(&line(&[0.0, -0.0, f32::NAN, 1.0, 7.0, 17.0])).unwrap();
    let first = 11.0 / 12.0;
    assert!(widest_gap(&scores, &[first, first, first, 1.2, 11.0 / 6.0, 3.6]) < 1e-9, "{scores:?}");
}

#[test]
fn lof_stays_moderate_beside_many_copies() {
    let others = clusters(400, 1);
    let copies = [0.0, -0.0, f32::NAN, 0.0, 0.0, 0.0, 0.0].repeat(1_000 * COLUMNS);
    let training = joined(&others, &copies);
    let scores = LofParams::default().fit(&training).unwrap().score(&training).unwrap();
    assert!(scores[400..].iter().all(|score| (score - 1.0).abs() < 1e-9));
    assert!(scores[..400].iter().all(|score| (0.5..30.0).contains(score)));
}

#[test]
fn lof_ranks_rows_beside_nothing_but_copies() {
    for training in [line(&[2.0; 100]), joined(&line(&[2.0; 100]), &[5.0])] {
        let model = LofParams::default().fit(&training).unwrap();
        let scores = model.score(&line(&[2.0, 5.0, 50.0])).unwrap();
        assert!(2.0 * scores[0] < scores[1] && scores[1] < scores[2], "{scores:?}");
        assert!(scores[2] < 100.0);
    }
}

#[test]
fn ocsvm_leaves_a_share_of_nu_outside() {
    let training = clusters(2_500, 1);
    for nu in [0.1, 0.5, 0.9] {
        let model = OcsvmParams { nu, ..Default::default() }.fit(&training).unwrap();
        let scores = model.score(&training).unwrap();
        let share = |least: f64| scores.iter().filter(|&&it| it > least).count() as f64 / 2_500.0;
        assert!(share(0.002) <= nu && nu <= share(-0.002), "{nu}");
        assert!((nu..nu + 0.05).contains(&(model.held_rows() as f64 / 2_500.0)));
    }
}

#[test]
fn ocsvm_ranks_rows_whose_kernels_underflow() {
    let distances = [8.0, 12.0, 20.0, 50.0, 51.0, 1e3, 1e6, 1e12];
    let mut far = vec![0.0; distances.len() * COLUMNS];
    // Each in a direction of its own, so that as training rows they do not support each other.
    for (row, distance) in distances.into_iter().enumerate() {
        far[row * COLUMNS + row % COLUMNS] = -distance;
    }
    let usual = clusters(300, 1);
    for training in [joined(&usual, &far), usual] {
        let model = OcsvmParams::default().fit(&training).unwrap();
        let scores = model.score(&Matrix::new(COLUMNS, far.clone()).unwrap()).unwrap();
        assert!(scores[..4].is_sorted_by(|a, b| a < b), "{scores:?}");
        assert!(scores[4..].is_sorted_by(|a, b| a < b), "{scores:?}");
        assert!(scores[7] / scores[3] < 1.0 + 1e-6);
    }
}

#[test]
fn wild_values_are_blamed_first_and_gaps_never() {
    let usual = clusters(400, 1);
    for wild in [15.0, 1e4, 1e30, f32::MAX] {
        let row = Matrix::new(COLUMNS, vec![0.1, wild, f32::NAN, 0.3, -wild, 0.2]).unwrap();
        let twin = [0.9, wild, 0.0, -0.5, -wild, 0.2];
        for training in [usual.clone(), joined(&joined(&usual, row.values()), &twin)] {
            for model in all_three(&training) {
                let why = model.contributions(&row).unwrap();
                let &[a, first, gap, b, second, c] = why.values() else { unreachable!() };
                assert!(first.min(second) > 10.0 * a.max(b).max(c), "{wild}: {why:?}");
                assert!(gap == 0.0 && first.is_finite() && second.is_finite());
            }
        }
    }
}

#[test]
fn knn_and_lof_contributions_add_up_to_the_score() {
    // More rows than are searched for at once.
    let (training, rows) = (clusters(100, 1), clusters(8_300, 1));
    for model in &all_three(&training)[..2] {
        let why = model.contributions(&rows).unwrap();
        let sums: Vec<f64> = why.iter_rows().map(|row| row.iter().sum::<f32>().into()).collect();
        assert!(widest_gap(&sums, &model.score(&rows).unwrap()) < 1e-5);
    }
}

#[test]
fn a_seeded_sample_stands_in_for_many_rows() {
    let (training, max_rows) = (clusters(2_000, 1), 300);
    let fit = |seed| -> [Box<dyn OutlierDetector>; 3] {
        [
            Box::new(KnnParams { max_rows, seed, ..Default::default() }.fit(&training).unwrap()),
            Box::new(LofParams { max_rows, seed, ..Default::default() }.fit(&training).unwrap()),
            Box::new(OcsvmParams { max_rows, seed, ..Default::default() }.fit(&training).unwrap()),
        ]
    };
    let scores = |seed| fit(seed).map(|model| model.score(&training).unwrap());
    assert!(fit(0).iter().all(|model| (150..=max_rows).contains(&model.held_rows())));
    assert_eq!(scores(0), scores(0));
    for (first, second) in scores(0).into_iter().zip(scores(1)) {
        assert!(first != second && roc_auc(&first) > 0.9);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn any_values_give_finite_results(
        columns in 1..4_usize,
        levels in prop::collection::vec(prop::num::f32::ANY, 1..6),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 3..150),
        new in prop::collection::vec(prop::num::f32::ANY, 6),
    ) {
        let values = picks[picks.len() % columns..].iter().map(|pick| *pick.get(&levels));
        let training = Matrix::new(columns, values.collect()).unwrap();
        let rows = joined(&training, &new);
        for model in all_three(&training) {
            prop_assert!(model.score(&rows).unwrap().iter().all(|score| score.is_finite()));
            prop_assert!(model.contributions(&rows).unwrap().values().iter().all(|it| it.is_finite()));
        }
    }
}

#[test]
fn settings_out_of_range_are_refused() {
    let name = |checked: Result<(), Error>| match checked {
        Err(Error::InvalidParameter { name, .. }) => name,
        other => panic!("{other:?}"),
    };
    assert_eq!(name(KnnParams { neighbours: 0, ..Default::default() }.validate()), "neighbours");
    assert_eq!(name(LofParams { max_rows: 20, ..Default::default() }.validate()), "max_rows");
    assert_eq!(name(OcsvmParams { nu: 1.0, ..Default::default() }.validate()), "nu");
    assert_eq!(name(OcsvmParams { gamma: Some(0.0), ..Default::default() }.validate()), "gamma");
}

fn assert_damage_is_refused<M: Serialize + DeserializeOwned>(model: &M, damage: Value) {
    assert!(serde_json::from_value::<M>(json!(model)).is_ok());
    for (field, value) in damage.as_object().unwrap() {
        let mut stored = json!(model);
        stored[field] = value.clone();
        assert!(serde_json::from_value::<M>(stored).is_err(), "{field}");
    }
}

#[test]
fn damaged_models_are_refused() {
    let rows = line(&[0.0, 1.0]);
    let knn = KnnParams::default().fit(&rows).unwrap();
    assert_damage_is_refused::<Knn>(&knn, json!({"neighbours": usize::MAX}));
    let lof = LofParams::default().fit(&rows).unwrap();
    let damage = json!({"neighbours": 0, "radii": [1], "sparsities": [1, 0], "factors": []});
    assert_damage_is_refused::<Lof>(&lof, damage);
    let ocsvm = OcsvmParams::default().fit(&rows).unwrap();
    let vectors = json!({"columns": 1, "values": [0, 1e30]});
    let damage = json!({"gamma": 0, "boundary": -1, "weights": [1], "vectors": vectors});
    assert_damage_is_refused::<Ocsvm>(&ocsvm, damage);
}

/// The first 50 rows come twice, and the first of them 20 times.
fn with_copies(rows: usize) -> Matrix {
    let picks: Vec<usize> = (0..rows).chain(0..50).chain([0; 18]).collect();
    clusters(rows, 1).select(&picks)
}

fn assert_as_pyod(
    (method, settings): (&str, Value),
    model: &dyn OutlierDetector,
    training: &Matrix,
    tolerance: f64,
) {
    let new = clusters(500, 2);
    let request = json!({
        "method": method, "settings": settings,
        "training": oracle::rows(training), "new": oracle::rows(&new),
    });
    let theirs: [Vec<f64>; 2] = oracle::ask("proximity.py", &request);
    for (rows, theirs) in [training, &new].into_iter().zip(theirs) {
        let gap = widest_gap(&model.score(rows).unwrap(), &theirs);
        println!("{method} {settings}: scores differ by {gap:.1e} at most");
        assert!(gap < tolerance);
    }
}

#[test]
#[ignore = "extra: needs PyOD"]
fn knn_scores_equal_pyods() {
    let training = with_copies(3_000);
    for (neighbours, distance) in
        [(5, KnnDistance::Largest), (7, KnnDistance::Mean), (4, KnnDistance::Median)]
    {
        let model = KnnParams { neighbours, distance, ..Default::default() }.fit(&training);
        let settings = json!({"n_neighbors": neighbours, "method": distance});
        assert_as_pyod(("knn", settings), &model.unwrap(), &training, 1e-6);
    }
}

#[test]
#[ignore = "extra: needs PyOD"]
fn lof_scores_equal_pyods() {
    for training in [with_copies(3_000), clusters(12, 1)] {
        let model = LofParams::default().fit(&training).unwrap();
        assert_as_pyod(("lof", json!({})), &model, &training, 1e-6);
    }
}

/// Both solvers stop within 0.001 of the optimum.
#[test]
#[ignore = "extra: needs PyOD"]
fn ocsvm_scores_equal_pyods() {
    for (rows, nu, gamma) in [(5_000, 0.5, None), (1_500, 0.9, Some(0.01)), (800, 0.05, Some(0.4))]
    {
        let training = with_copies(rows);
        let model = OcsvmParams { nu, gamma, ..Default::default() }.fit(&training).unwrap();
        let settings = json!({"nu": nu, "gamma": gamma.map_or(json!("auto"), Value::from)});
        assert_as_pyod(("ocsvm", settings), &model, &training, 3e-3);
    }
}
