//! Models on public data. `benches/results.py` has the full figures; these keep them from slipping.

use std::process::Command;

use serde_json::Value;

use super::{data, tool};
use crate::program::{Folder, is_shown};

const KDD_TRAIN: &str = "ids/nsl-kdd/KDDTrain+.txt.gz";

/// Words with a slash are files of the public data.
pub fn run(folder: &Folder, command: &str) -> Vec<Value> {
    let word = |word: &str| {
        if word.contains('/') { data().join(word).display().to_string() } else { word.into() }
    };
    let words: Vec<String> = command.split_whitespace().map(word).collect();
    folder.run(&words.iter().map(String::as_str).collect::<Vec<_>>()).json_lines()
}

fn means<const N: usize>(options: &str, measures: [&str; N]) -> [f64; N] {
    let result = run(&Folder::new(), &format!("compare {options} --format json")).remove(0);
    measures.map(|measure| result["methods"][0][measure]["mean"].as_f64().unwrap())
}

#[test]
#[ignore = "extra: needs public data"]
fn pca_forest_passes_99_percent_under_its_papers_protocol() {
    for binary in ["", "--binary"] {
        let options = format!(
            "{KDD_TRAIN} --methods pca-forest --train-share 15% --test-share 15% --seeds 1 {binary}"
        );
        let [accuracy] = means(&options, ["accuracy"]);
        assert!(accuracy > 0.99, "{binary}: {accuracy}");
    }
}

#[test]
#[ignore = "extra: needs public data"]
fn mtofns_passes_99_percent_on_a_fifth_of_its_papers_rows() {
    let options = "ids/nsl-kdd/KDDTrain+_20Percent.txt.gz --methods mtofns --seeds 1";
    let result = run(&Folder::new(), &format!("compare {options} --format json")).remove(0);
    let method = &result["methods"][0];
    assert!(method["accuracy"]["mean"].as_f64().unwrap() > 0.99, "{method}");
    for (class, least) in [("dos", 0.96), ("probe", 0.85), ("r2l", 0.72)] {
        let own = method["per_class"].as_array().unwrap().iter().find(|it| it["class"] == class);
        assert!(own.unwrap()["recall"].as_f64().unwrap() >= least, "{own:?}");
    }
}

#[test]
#[ignore = "extra: needs public data"]
fn auto_catches_attacks_that_it_was_not_trained_on() {
    let options =
        format!("{KDD_TRAIN} --test ids/nsl-kdd/KDDTest+.txt.gz --methods auto --seeds 2");
    let [accuracy, false_alarms] = means(&options, ["binary_accuracy", "false_positive_rate"]);
    assert!(accuracy > 0.87 && false_alarms < 0.075, "{accuracy} at {false_alarms}");
    let options = "ids/cicids2017/merged.csv.gz --split family --methods auto --seeds 2";
    let [recall, false_alarms] = means(options, ["recall", "false_positive_rate"]);
    assert!(recall > 0.68 && false_alarms < 0.02, "{recall} at {false_alarms}");
}

#[test]
#[ignore = "extra: needs public data and scikit-learn"]
fn figures_equal_scikit_learns_on_the_exported_scores() {
    let folder = Folder::new();
    let input = "ids/nsl-kdd/KDDTrain+_20Percent.txt.gz";
    run(
        &folder,
        &format!(
            "compare {input} --methods auto,forest,logistic --seeds 2 --export . -o results.json"
        ),
    );
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/extra/check_scores.py");
    let files = ["results.json", "scores.csv"].map(|name| folder.path(name));
    assert_eq!(tool(Command::new("python3").arg(script).args(files)).trim(), "48");
}

#[test]
#[ignore = "extra: needs public data"]
fn a_baseline_of_one_day_adds_little_noise_to_the_next() {
    let (folder, day) = (Folder::new(), |day: u32| {
        format!("captures/events/rita-beacon-2024-04-{day}.conn.log.gz")
    });
    run(&folder, &format!("train {} -o m", day(20)));
    let shown = |options: &str| {
        run(&folder, &format!("scan {} --format json {options}", day(21)))
            .into_iter()
            .filter(is_shown)
            .count()
    };
    assert!(shown("--model m") <= shown("") + 3, "{} against {}", shown("--model m"), shown(""));
}

#[test]
#[ignore = "extra: needs public data"]
fn rate_rad_holds_up_on_later_traffic() {
    let options = "ids/unsw-nb15/UNSW-NB15_1_first20000.csv.gz --methods rate-rad --binary \
        --split time --train-share 70% --seeds 2";
    let [f1] = means(options, ["f1"]);
    assert!(f1 > 0.93, "{f1}");
}

#[test]
#[ignore = "extra: needs public data"]
fn rate_rad_beats_its_papers_figures_on_cicids() {
    let options =
        "ids/cicids2017/merged.csv.gz --methods rate-rad --binary --train-share 90% --seeds 1";
    let [f1, false_alarms] = means(options, ["f1", "false_positive_rate"]);
    assert!(f1 > 0.995 && false_alarms < 0.01, "{f1} at {false_alarms}");
}
