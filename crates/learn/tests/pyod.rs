//! Agreement with PyOD, an independent implementation. Needs `python3` with `pyod` installed:
//! `cargo test -p flowsift-learn --test pyod -- --ignored --nocapture`.

mod generated;
mod oracle;

use flowsift_learn::{DesHbosParams, HbosParams, Matrix};
use generated::{clusters, roc_auc};
use oracle::rows;
use serde_json::json;

fn pyod(method: &str, bins: &[usize], training: &Matrix, new: &Matrix) -> Vec<f64> {
    let request =
        json!({"method": method, "bins": bins, "training": rows(training), "new": rows(new)});
    let scores: Vec<f64> = oracle::ask("pyod_scores.py", &request);
    assert_eq!(scores.len(), new.rows());
    scores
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
        let ours = HbosParams { bins }.fit(&data).unwrap().score(&data).unwrap();
        let theirs = pyod("hbos", &[bins], &data, &data);
        let gaps = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs());
        let widest = gaps.max_by(f64::total_cmp).unwrap();
        println!("{bins} bins: scores differ by {widest:.1e} at most");
        assert!(widest < 1e-7);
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
    let theirs = pyod("lscp", &bins, &training, &new);

    let agreement = rank_correlation(&ours, &theirs);
    let (our_auc, their_auc) = (roc_auc(&ours), roc_auc(&theirs));
    println!("Spearman {agreement:.4}; ROC-AUC {our_auc:.4} against LSCP's {their_auc:.4}");
    assert!(agreement > 0.98);
    assert!((our_auc - their_auc).abs() < 0.02);
}
