//! Agreement with PyOD, an independent implementation. Needs `python3` with `pyod` installed:
//! `cargo test -p flowsift-learn --test pyod -- --ignored --nocapture`.

mod generated;
mod oracle;

use flowsift_learn::{
    DesHbosParams, HbosParams, IsolationForestParams, Matrix, OutlierDetector, PcaOutlierParams,
};
use generated::{COLUMNS, clusters, roc_auc};
use oracle::rows;
use serde_json::{Value, json};

/// The scores of the training rows, and those of the new rows.
fn pyod(method: &str, settings: Value, training: &Matrix, new: &Matrix) -> [Vec<f64>; 2] {
    let request = json!({
        "method": method, "settings": settings, "training": rows(training), "new": rows(new),
    });
    let scores: [Vec<f64>; 2] = oracle::ask("pyod_scores.py", &request);
    assert_eq!(scores.each_ref().map(Vec::len), [training.rows(), new.rows()]);
    scores
}

fn widest_gap(ours: &[f64], theirs: &[f64], gap: impl Fn(f64, f64) -> f64) -> f64 {
    ours.iter().zip(theirs).map(|(&a, &b)| gap(a, b).abs()).max_by(f64::total_cmp).unwrap()
}

/// Adds a constant column, a copy of the first, and three one-hot columns.
fn with_redundant_columns(rows: &Matrix) -> Matrix {
    let widened = rows.map_rows(COLUMNS + 5, |row, out| {
        out[..COLUMNS].copy_from_slice(row);
        (out[COLUMNS], out[COLUMNS + 1]) = (4.0, row[0]);
        out[COLUMNS + 2 + usize::from(row[1] > 0.0) + usize::from(row[2] > 1.0)] = 1.0;
    });
    widened.unwrap()
}

/// Spearman's correlation, for scores with few ties.
fn rank_correlation(a: &[f64], b: &[f64]) -> f64 {
    let rank = |scores: &[f64], i: usize| scores.iter().filter(|&&s| s < scores[i]).count() as f64;
    let squares: f64 = (0..a.len()).map(|i| (rank(a, i) - rank(b, i)).powi(2)).sum();
    let count = a.len() as f64;
    1.0 - 6.0 * squares / (count * (count * count - 1.0))
}

/// On training rows only: the two differ by design in empty bins and outside the range.
#[test]
#[ignore = "extra: needs PyOD"]
fn hbos_scores_equal_pyods() {
    let data = clusters(2000, 1);
    for bins in [10, 47] {
        let ours = HbosParams { bins, alpha: 0.0 }.fit(&data).unwrap().score(&data).unwrap();
        // PyOD refuses an alpha of 0.
        let [theirs, _] = pyod("hbos", json!({"n_bins": bins, "alpha": 1e-12}), &data, &data);
        let widest = widest_gap(&ours, &theirs, |a, b| a - b);
        println!("{bins} bins: scores differ by {widest:.1e} at most");
        assert!(widest < 1e-7);
    }
}

/// The columns differ in unit, which decides how much alpha matters.
#[test]
#[ignore = "extra: needs PyOD"]
fn hbos_with_pyods_alpha_gives_its_default_scores() {
    let units = [1.0, 0.01, 100.0, 7.0, 0.3, 1e4];
    let data = clusters(2000, 1).map_rows(COLUMNS, |row, out| {
        (0..COLUMNS).for_each(|column| out[column] = row[column] * units[column]);
    });
    let data = data.unwrap();
    let ours = HbosParams { bins: 10, alpha: 0.1 }.fit(&data).unwrap().score(&data).unwrap();
    let [theirs, _] = pyod("hbos", json!({}), &data, &data);
    assert!(widest_gap(&ours, &theirs, |a, b| a - b) < 1e-9);
}

/// With 3,000 trees on each side, chance moves a score by about 0.002.
#[test]
#[ignore = "extra: needs PyOD"]
fn isolation_forest_scores_are_pyods_but_for_chance() {
    let [training, new] = [2, 3].map(|seed| with_redundant_columns(&clusters(600, seed)));
    for sample in [256, 20] {
        let model = IsolationForestParams { trees: 3000, sample, seed: 0 }.fit(&training).unwrap();
        let settings = json!({"n_estimators": 3000, "max_samples": sample});
        for (rows, theirs) in
            [&training, &new].iter().zip(pyod("iforest", settings, &training, &new))
        {
            let ours = model.score(rows).unwrap();
            let widest = widest_gap(&ours, &theirs, |a, b| a - b);
            let agreement = rank_correlation(&ours, &theirs);
            println!("sample {sample}: widest gap {widest:.4}, Spearman {agreement:.4}");
            assert!(widest < 0.015 && agreement > 0.99);
        }
    }
}

#[test]
#[ignore = "extra: needs PyOD"]
fn pca_scores_equal_pyods() {
    let plain = [clusters(600, 2), clusters(400, 3)];
    let redundant = plain.each_ref().map(with_redundant_columns);
    let wide = [clusters(5, 2), clusters(400, 3)];
    for (tables, components) in
        [(&plain, None), (&plain, Some(3)), (&redundant, None), (&wide, None)]
    {
        let model = PcaOutlierParams { components }.fit(&tables[0]).unwrap();
        let theirs = pyod("pca", json!({"n_components": components}), &tables[0], &tables[1]);
        for (rows, theirs) in tables.iter().zip(theirs) {
            let widest = widest_gap(&model.score(rows).unwrap(), &theirs, |a, b| a / b - 1.0);
            println!("{components:?} components: scores differ by {widest:.1e} of their size");
            assert!(widest < 1e-5);
        }
    }
}

/// By rank only: LSCP takes the highest score as the pseudo-label, votes on the region over random
/// subspaces, and keeps a varying number of detectors.
#[test]
#[ignore = "extra: needs PyOD"]
fn des_hbos_ranks_new_rows_as_lscp_does() {
    let (training, new) = (clusters(600, 2), clusters(400, 3));
    let model = DesHbosParams::default().fit(&training).unwrap();
    let ours = model.score(&new).unwrap();
    let bins: Vec<usize> = (11..50).step_by(2).collect();
    let [_, theirs] = pyod("lscp", json!({"bins": bins}), &training, &new);

    let agreement = rank_correlation(&ours, &theirs);
    let (our_auc, their_auc) = (roc_auc(&ours), roc_auc(&theirs));
    println!("Spearman {agreement:.4}; ROC-AUC {our_auc:.4} against LSCP's {their_auc:.4}");
    assert!(agreement > 0.98);
    assert!((our_auc - their_auc).abs() < 0.02);
}
