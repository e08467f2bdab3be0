//! Detectors on public data. `benches/results.py` has the full figures; these keep them from slipping.

use std::process::Command;

use super::models::run;
use super::{data, tool};
use crate::program::Folder;

/// On the rows that it was fitted to.
fn roc_auc(table: &str, method: &str) -> f64 {
    let (folder, table) = (Folder::new(), format!("outliers/{table}.csv.gz"));
    run(&folder, &format!("train {table} -o m --ignore label --method {method}"));
    let result = run(&folder, &format!("eval m {table} --format json")).remove(0);
    result["methods"][0]["roc_auc"]["mean"].as_f64().unwrap()
}

#[test]
#[ignore = "extra: needs public data"]
fn card_fraud_is_found_without_labels() {
    for method in ["auto", "des-hbos"] {
        let area = roc_auc("credit/ulb_fraud_sample", method);
        assert!(area > 0.935, "{method}: {area}");
    }
}

#[test]
#[ignore = "extra: needs public data"]
fn auto_beats_the_isolation_forest_on_tables_that_it_was_chosen_on() {
    let tables = ["glass", "ionosphere", "mnist", "pendigits", "thyroid", "wdbc", "wine"];
    let [auto, forest] = ["auto", "iforest"].map(|method| {
        tables.iter().map(|table| roc_auc(&format!("adbench/{table}"), method)).sum::<f64>() / 7.0
    });
    assert!(auto > forest + 0.02, "{auto} against {forest}");
}

#[test]
#[ignore = "extra: needs public data and PyOD"]
fn the_rivals_rank_a_real_table_as_pyods_do() {
    let (folder, table) = (Folder::new(), "outliers/adbench/waveform.csv.gz");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/extra/pyod_agreement.py");
    for (method, least) in [
        ("hbos:alpha=0.1", 0.999),
        ("knn", 0.9999),
        ("lof", 0.9999),
        ("ocsvm", 0.9999),
        ("pca", 0.9999),
        ("iforest:trees=1000", 0.97),
    ] {
        run(&folder, &format!("train {table} -o m --method {method}"));
        run(&folder, &format!("predict m {table} -o scores.csv"));
        let mut python = Command::new("python3");
        python.arg(script).arg(method.split(':').next().unwrap());
        let agreement = tool(python.arg(data().join(table)).arg(folder.path("scores.csv")));
        assert!(agreement.trim().parse::<f64>().unwrap() > least, "{method}: {agreement}");
    }
}
