//! Logistic regression, naive Bayes and the two SVMs: worked cases, and scikit-learn's answers.

mod oracle;

use flowsift_learn::{
    Classifier, Labelled, LinearSvmParams, LogisticParams, Matrix, NaiveBayesParams, SvmParams,
    likeliest,
};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

struct Table {
    rows: Matrix,
    classes: Vec<u32>,
    class_count: usize,
}

impl Table {
    fn new(columns: usize, values: &[f32], classes: &[u32]) -> Self {
        let class_count = *classes.iter().max().unwrap() as usize + 1;
        let rows = Matrix::new(columns, values.to_vec()).unwrap();
        Self { rows, classes: classes.to_vec(), class_count }
    }

    /// Overlapping classes of unequal sizes, in columns of unlike kinds and units.
    fn blobs(rows: usize, class_count: u32, seed: u64) -> Self {
        let mut random = Pcg64::seed_from_u64(seed);
        let (mut values, mut classes) = (vec![], vec![]);
        for _ in 0..rows {
            let class = random.random_range(0..=class_count) % class_count;
            let [a, b, c, d] = [(); 4].map(|()| random.random_range(-1.0..1.0_f32));
            let (sine, cosine) = (2.0 * class as f32).sin_cos();
            let flag = f32::from(d > 0.5 * sine);
            values.extend([a + b + sine, 1e3 * (a + c + cosine), (c + sine).exp(), flag, 7.0]);
            classes.push(class);
        }
        Self::new(5, &values, &classes)
    }

    fn data(&self) -> Labelled<'_> {
        Labelled::new(&self.rows, &self.classes, self.class_count).unwrap()
    }

    fn fit_all(&self) -> [Box<dyn Classifier>; 4] {
        [
            Box::new(LogisticParams::default().fit(&self.data()).unwrap()),
            Box::new(LinearSvmParams::default().fit(&self.data()).unwrap()),
            Box::new(NaiveBayesParams::default().fit(&self.data()).unwrap()),
            Box::new(SvmParams::default().fit(&self.data()).unwrap()),
        ]
    }
}

fn shares(model: &dyn Classifier, row: &[f32]) -> Vec<f32> {
    model.probabilities(&Matrix::new(row.len(), row.to_vec()).unwrap()).unwrap().values().to_vec()
}

fn reasons(model: &dyn Classifier, row: &[f32], class: u32) -> Vec<f32> {
    let row = Matrix::new(row.len(), row.to_vec()).unwrap();
    model.contributions(&row, &[class]).unwrap().values().to_vec()
}

/// The decision value of an SVM of two classes, which its shares give away.
fn decision(model: &dyn Classifier, row: &[f32]) -> f32 {
    let shares = shares(model, row);
    (0.5 * (shares[1] / shares[0]).ln()).sinh()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (a, b) in found.iter().zip(expected) {
        assert!((a - b).abs() <= tolerance, "{found:?} is not {expected:?}");
    }
}

#[test]
fn two_points_give_the_worked_solutions() {
    let table = Table::new(1, &[-1.0, 1.0], &[0, 1]);
    // w = 2 / (1 + e^w) minimises w²/2 + 2 ln(1 + e^-w).
    let logistic = LogisticParams::default().fit(&table.data()).unwrap();
    let weight = 2.0 * reasons(&logistic, &[1.0], 1)[0];
    assert_close(&[weight, weight], &[2.0 / (1.0 + weight.exp()), 0.6748], 1e-3);
    // w = 4/5 minimises w²/2 + 2 (1 - w)².
    let linear = LinearSvmParams::default().fit(&table.data()).unwrap();
    assert_close(&[decision(&linear, &[0.5]), reasons(&linear, &[0.5], 0)[0]], &[0.4, -0.4], 1e-3);
    // A high cost puts both on the margin; a low one caps their weights.
    for (c, expected) in [(100.0, 1.0), (0.5, 0.5 * (1.0 - (-4.0_f32).exp()))] {
        let svm = SvmParams { c, ..Default::default() }.fit(&table.data()).unwrap();
        assert_close(&[decision(&svm, &[1.0]), decision(&svm, &[0.0])], &[expected, 0.0], 1e-4);
    }
}

#[test]
fn naive_bayes_leaves_gaps_out() {
    let gap = f32::NAN;
    let values = [-1.0, 5.0, 1.0, 6.0, gap, 7.0, 1.0, 0.0, 3.0, 1.0];
    let model = NaiveBayesParams::default().fit(&Table::new(2, &values, &[0, 0, 0, 1, 1]).data());
    let model = model.unwrap();
    assert_close(&shares(&model, &[gap, f32::INFINITY]), &[0.6, 0.4], 1e-6);
    // The first column has means of 0 and 2, and a variance of 1.
    let odds = 0.4 / 0.6 * 2.0_f32.exp();
    assert_close(&shares(&model, &[2.0, gap]), &[1.0 / (1.0 + odds), odds / (1.0 + odds)], 1e-6);
    assert_close(&reasons(&model, &[2.0, gap], 1), &[2.0, 0.0], 1e-5);
}

#[test]
fn the_svm_learns_a_ring_from_a_sample_and_blames_the_right_column() {
    let mut random = Pcg64::seed_from_u64(1);
    let values: Vec<f32> = (0..12_000).map(|_| random.random_range(-1.0..1.0)).collect();
    let classes: Vec<u32> = values.chunks(3).map(|r| (r[0].hypot(r[1]) > 0.7).into()).collect();
    let table = Table::new(3, &values, &classes);
    let model = SvmParams { max_rows: 2_500, ..Default::default() }.fit(&table.data()).unwrap();
    assert_eq!(model.training_rows(), 2_500);
    let found = model.probabilities(&table.rows).unwrap();
    let right = found.iter_rows().zip(&classes).filter(|(row, class)| likeliest(row) == **class);
    assert!(right.count() > 3_880);
    let why = reasons(&model, &[0.0, -0.9, 0.5], 1);
    assert!(why[1] > 2.0 && why[0].abs() < 0.3 && why[2].abs() < 0.3, "{why:?}");
}

#[test]
fn the_svms_contributions_are_its_integrated_gradients() {
    let table = Table::new(2, &[-2.0, 1.0, 1.0, 2.0, 3.0, -1.0, -2.0, -2.0], &[0, 1, 0, 1]);
    let model = SvmParams::default().fit(&table.data()).unwrap();
    for row in [[1.0, 2.0], [-0.3, 0.1], [-30.0, -20.0]] {
        // Walk from the mean by a fine staircase, and credit each step to its column.
        let (mut here, mut credits) = ([0.0; 2], [0.0; 2]);
        for (step, column) in (1..=2_000).flat_map(|step| [(step, step % 2), (step, 1 - step % 2)])
        {
            credits[column] -= decision(&model, &here);
            here[column] = row[column] * step as f32 / 2_000.0;
            credits[column] += decision(&model, &here);
        }
        assert_close(&reasons(&model, &row, 1), &credits, 2e-3);
        assert_close(&reasons(&model, &row, 0), &credits.map(|credit| -credit), 2e-3);
    }
}

#[test]
fn wide_margins_do_not_tie() {
    let model = LinearSvmParams::default().fit(&Table::new(1, &[-1.0, 1.0], &[0, 1]).data());
    let model = model.unwrap();
    let ranks: Vec<_> = (-100..100).map(|x| shares(&model, &[x as f32])[1]).collect();
    assert!(ranks.is_sorted_by(|a, b| a < b));
}

#[test]
fn threads_change_no_bit() {
    let table = Table::blobs(9_000, 3, 1);
    let answers = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| table.fit_all().map(|model| shares(&*model, table.rows.row(0))))
    };
    assert_eq!(answers(1), answers(3));
}

#[test]
fn settings_out_of_range_are_refused() {
    let refusals = [
        ("`c`", LogisticParams { c: f64::NAN, ..Default::default() }.validate()),
        ("`iterations`", LinearSvmParams { iterations: 0, ..Default::default() }.validate()),
        ("`smoothing`", NaiveBayesParams { smoothing: 0.0 }.validate()),
        ("`gamma`", SvmParams { gamma: Some(-1.0), ..Default::default() }.validate()),
        ("`max_rows`", SvmParams { max_rows: 1, ..Default::default() }.validate()),
    ];
    for (name, refusal) in refusals {
        assert!(refusal.unwrap_err().to_string().starts_with(name));
    }
}

#[test]
fn damaged_models_are_refused() {
    fn refuses<M: Serialize + DeserializeOwned>(model: M, damages: &[(&str, Value)]) {
        let stored = json!(model);
        assert!(M::deserialize(&stored).is_ok());
        let to_schema = [("/schema/seen/2", json!(3)), ("/schema/standardiser", json!([]))];
        for (path, value) in damages.iter().chain(&to_schema) {
            let mut damaged = stored.clone();
            *damaged.pointer_mut(path).unwrap() = value.clone();
            assert!(M::deserialize(damaged).is_err(), "{path}");
        }
    }
    let table = Table::blobs(60, 3, 1);
    let data = table.data();
    refuses(LogisticParams::default().fit(&data).unwrap(), &[("/weights", json!([1.0]))]);
    refuses(LinearSvmParams::default().fit(&data).unwrap(), &[("/weights/0", json!(1e38))]);
    refuses(NaiveBayesParams::default().fit(&data).unwrap(), &[("/variances/0", json!(0.0))]);
    let to_svm =
        [("/gamma", json!(-1.0)), ("/term_vectors/0", json!(60)), ("/term_counts/0", json!(61))];
    refuses(SvmParams::default().fit(&data).unwrap(), &to_svm);
}

fn any_value() -> impl Strategy<Value = f32> {
    prop_oneof![Just(0.0), -2.0..2.0_f32, prop::num::f32::ANY]
}

proptest! {
    #[test]
    fn any_table_gives_finite_answers(
        rows in prop::collection::vec((0..5_u32, prop::array::uniform3(any_value())), 2..80)
    ) {
        let (classes, values): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let all = Table::new(3, values.as_flattened(), &classes);
        let half = classes.len() / 2;
        let training = Table::new(3, values[..half].as_flattened(), &classes[..half]);
        let class_count = all.class_count;
        for model in (Table { class_count, ..training }).fit_all() {
            for shares in model.probabilities(&all.rows).unwrap().iter_rows() {
                prop_assert!((shares.iter().sum::<f32>() - 1.0).abs() < 1e-5);
                prop_assert!(classes[..half].contains(&likeliest(shares)));
            }
            let reasons = model.contributions(&all.rows, &classes).unwrap();
            prop_assert!(reasons.values().iter().all(|reason| reason.is_finite()));
        }
    }
}

#[derive(Deserialize)]
struct Answer {
    predictions: Vec<u32>,
    /// Probabilities, or an SVM's margins.
    figures: Vec<Vec<f32>>,
    /// Weight times standardised value, for the last class.
    terms: Vec<Vec<f32>>,
}

fn squashed(margins: &[f32]) -> Vec<f32> {
    let odds: Vec<_> = margins.iter().map(|margin| margin.asinh().exp()).collect();
    odds.iter().map(|one| one / odds.iter().sum::<f32>()).collect()
}

fn compare<M: Classifier>(method: &str, settings: &Value, fit: impl Fn(&Labelled) -> M) {
    for class_count in [2, 5] {
        // Enough rows for the SVM to need several working sets.
        let (table, new) = (Table::blobs(4_000, class_count, 1), Table::blobs(500, class_count, 2));
        let request = json!({
            "method": method, "settings": settings, "classes": table.classes,
            "training": oracle::rows(&table.rows), "new": oracle::rows(&new.rows),
        });
        let answer: Answer = oracle::ask("baselines.py", &request);
        let model = fit(&table.data());
        for (at, row) in new.rows.iter_rows().enumerate() {
            let (ours, theirs) = (shares(&model, row), &answer.figures[at]);
            assert_eq!(likeliest(&ours), answer.predictions[at], "{method}: {ours:?}");
            if !method.ends_with("svm") {
                assert_close(&ours, theirs, 1e-3);
            } else if method == "linear-svm" || theirs.iter().any(|&margin| margin > 0.0) {
                assert_close(&ours, &squashed(theirs), 2e-3);
            }
            if let Some(terms) = answer.terms.get(at) {
                let part = if (method, class_count) == ("logistic", 2) { 0.5 } else { 1.0 };
                let terms: Vec<_> = terms.iter().map(|term| part * term).collect();
                assert_close(&reasons(&model, row, class_count - 1), &terms, 5e-3);
            }
        }
    }
}

#[test]
#[ignore = "extra: needs scikit-learn"]
fn the_linear_models_agree_with_scikit_learn() {
    for c in [0.001, 1.0] {
        let logistic = LogisticParams { c, tolerance: 1e-6, ..Default::default() };
        compare("logistic", &json!({"C": c}), |data| logistic.fit(data).unwrap());
        let svm = LinearSvmParams { c, tolerance: 1e-6, ..Default::default() };
        compare("linear-svm", &json!({"C": c}), |data| svm.fit(data).unwrap());
    }
}

#[test]
#[ignore = "extra: needs scikit-learn"]
fn naive_bayes_agrees_with_scikit_learn() {
    for smoothing in [1e-9, 0.5] {
        let fit = |data: &Labelled| NaiveBayesParams { smoothing }.fit(data).unwrap();
        compare("naive-bayes", &json!({"var_smoothing": smoothing}), fit);
    }
}

#[test]
#[ignore = "extra: needs scikit-learn"]
fn the_svm_agrees_with_scikit_learn() {
    for (c, gamma, theirs) in [(1.0, None, json!("scale")), (20.0, Some(2.0), json!(2.0))] {
        let params = SvmParams { c, gamma, ..Default::default() };
        compare("svm", &json!({"C": c, "gamma": theirs}), |data| params.fit(data).unwrap());
    }
}
