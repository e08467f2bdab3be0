//! `eval` and `compare`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::payments::{edited, payments, trained};
use crate::program::Folder;

/// For each seed and fold, the rows that were trained on and those that were tested on.
fn splits(folder: &Folder, options: &str) -> BTreeMap<String, [BTreeSet<u64>; 2]> {
    folder
        .line(&format!("compare old.csv --methods naive-bayes --export out {options}"))
        .succeeded();
    let mut splits = BTreeMap::<_, [BTreeSet<u64>; 2]>::new();
    for line in folder.read("out/splits.csv").lines().skip(1) {
        let cells: Vec<_> = line.split(',').collect();
        let sides = splits.entry(cells[..2].join("/")).or_default();
        sides[usize::from(cells[2] == "test")].insert(cells[3].parse::<u64>().unwrap() - 1);
    }
    assert!(splits.values().all(|[train, test]| train.is_disjoint(test)));
    splits
}

fn mean(entry: &Value, measure: &str) -> f64 {
    entry[measure]["mean"].as_f64().unwrap_or_else(|| panic!("no {measure} in {entry}"))
}

#[test]
fn figures_are_those_of_known_mistakes() {
    let folder = trained("--method forest");
    // Of the 40 thefts, 10 are now labelled normal, and 4 as skimming.
    let relabelled = edited(&payments(2000..2400), |line, cells| match (line % 10, line / 10) {
        (4, ..10) => cells[6] = "NORMAL".into(),
        (4, ..14) => cells[6] = "skimming".into(),
        _ => {}
    });
    let result = folder.write("t.csv", relabelled).json("eval m t.csv");
    let forest = &result["methods"][0];
    assert_eq!(result["classes"], json!(["normal", "skimming", "Theft", "unknown"]));
    assert_eq!(
        forest["confusion"],
        json!([[320, 0, 10, 0], [0, 40, 4, 0], [0, 0, 26, 0], [0, 0, 0, 0]])
    );
    assert_eq!(
        ["accuracy", "false_positive_rate", "recall"].map(|it| mean(forest, it)),
        [386.0 / 400.0, 10.0 / 330.0, 1.0]
    );
    assert_eq!(forest["per_class"][2]["precision"], 26.0 / 40.0);
    assert_eq!(
        folder.json("eval m t.csv --binary")["methods"][0]["confusion"],
        json!([[320, 10], [0, 70]])
    );
    let text = folder.line("eval m t.csv").succeeded().stdout;
    assert!(text.contains("96.50%") && text.contains("is \\ predicted"), "{text}");
}

#[test]
fn each_split_keeps_apart_what_it_should() {
    let folder = trained("--method naive-bayes");
    let random = splits(&folder, "--seeds 2 --train-share 15% --test-share 0.15");
    assert!(random["0/"] != random["1/"] && random["0/"].iter().all(|side| side.len() == 300));
    let folds = splits(&folder, "--seeds 1 --folds 4");
    assert_eq!(folds.values().flat_map(|[_, test]| test).collect::<BTreeSet<_>>().len(), 2000);

    let [train, test] = &splits(&folder, "--seeds 1 --split time")["0/"];
    assert_eq!((train.len(), train.last(), test.first()), (1600, Some(&1599), Some(&1600)));
    let branches =
        |rows: &BTreeSet<u64>| rows.iter().map(|row| row / 7 % 6).collect::<BTreeSet<_>>();
    let groups = splits(&folder, "--seeds 1 --split group:Branch --folds 3");
    assert!(
        groups.len() == 3
            && groups.values().all(|[train, test]| branches(train).is_disjoint(&branches(test)))
    );
    assert!(
        folder
            .read("out/features.csv")
            .starts_with("row,label,amount,channel,items,paid\n1,normal,")
    );

    let [train, test] = &splits(&folder, "--seeds 1 --split family")["0/Theft"];
    let having =
        |rows: &BTreeSet<u64>, last: u64| rows.iter().filter(|row| *row % 10 == last).count();
    assert_eq!(
        [having(train, 3), having(test, 3), having(train, 7), having(test, 7)],
        [0, 200, 200, 0]
    );
}

#[test]
fn the_default_finds_families_that_trees_miss() {
    let result = trained("--method naive-bayes").json("compare old.csv --split family");
    let [auto, boost] = [0, 1].map(|place| &result["methods"][place]);
    assert!(mean(auto, "recall") > 0.8 && mean(boost, "recall") < 0.1, "{auto}");
    assert_eq!(
        (mean(auto, "promised_false_positive_rate"), auto["runs"].as_array().unwrap().len()),
        (0.01, 6)
    );
    let [low, high] =
        [0, 1].map(|end| auto["false_positive_rate"]["interval"][end].as_f64().unwrap());
    assert!(low < high && (low..high).contains(&mean(auto, "false_positive_rate")));
}

#[test]
fn a_test_file_gives_what_train_and_eval_give() {
    let folder = trained("--seed 4 --set trees=20");
    let compared = folder.json(
        "compare old.csv --test new.csv --methods auto,logistic --seed 4 --seeds 1 --set trees=20",
    );
    let evaluated = folder.json("eval m new.csv");
    for key in ["confusion", "roc_auc", "settings"] {
        assert_eq!(compared["methods"][0][key], evaluated["methods"][0][key]);
    }
    assert_eq!(
        folder.json("compare old.csv --methods all --seeds 1")["methods"].as_array().unwrap().len(),
        14
    );
}

#[test]
fn leaks_are_warned_of() {
    let folder = trained("--method forest");
    assert!(!folder.line("eval m new.csv").succeeded().stderr.contains("warning"));
    folder.write("overlap.csv", payments(1900..2300));
    assert!(
        folder
            .line("eval m overlap.csv")
            .stderr
            .contains("25% of the test rows repeat training rows")
    );
    let leaky = edited(&payments(0..500), |line, cells| {
        let refund = if cells[6] == "normal" { line as f64 / 1000.0 } else { line as f64 };
        cells.push(if line == 0 { "refund".into() } else { refund.to_string() });
    });
    folder.write("leaky.csv", leaky);
    for command in ["train leaky.csv -o other", "compare leaky.csv --methods forest"] {
        assert!(
            folder
                .line(command)
                .succeeded()
                .stderr
                .contains("column 'refund' gives the label away")
        );
    }
}

#[test]
fn lookups_show_what_addresses_alone_would_score() {
    let line = |row: u32| {
        let (client, label) =
            if row.is_multiple_of(4) { (66, "attack") } else { (row % 7, "benign") };
        format!(
            "{},10.0.0.{client},10.0.1.1,{},tcp,{},{label}\n",
            1_700_000_000 + row,
            [80, 443, 22][row as usize % 3],
            row % 11
        )
    };
    let folder = Folder::new();
    folder.write(
        "t.csv",
        format!(
            "ts,src_ip,dst_ip,dst_port,proto,bytes,label\n{}",
            (0..600).map(line).collect::<String>()
        ),
    );
    let result = folder.json("compare t.csv");
    let lookups: Vec<_> = result["shortcuts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["method"].as_str().unwrap(), mean(it, "recall")))
        .collect();
    assert_eq!(
        lookups,
        [("lookup by address", 1.0), ("lookup by address pair", 1.0), ("lookup by port", 0.0)]
    );
    // The models see neither the addresses nor, on a random split, the windows that stand for them.
    assert!(
        mean(&result["methods"][0], "recall") < 0.3
            && result["warnings"]
                .to_string()
                .contains("host windows, graphs and sequences of flows are not used")
    );
    assert!(mean(&folder.json("compare t.csv --split time")["methods"][0], "recall") > 0.9);
}

#[test]
fn impossible_comparisons_are_refused() {
    let folder = trained("--method naive-bayes");
    folder.write("bare.csv", edited(&payments(0..300), |_, cells| cells.truncate(5)));
    folder.write("undated.csv", edited(&payments(0..300), |_, cells| drop(cells.remove(5))));
    for (command, cause) in [
        ("eval m bare.csv", "lacks a column that the training rows have: paid"),
        ("compare bare.csv", "has no label column"),
        ("compare undated.csv --split time", "the rows have no times"),
        ("compare undated.csv --split time:channel", "holds neither times nor numbers"),
        ("compare undated.csv --split family", "a class of attack with 50 rows or more"),
        ("compare old.csv --split group:file", "all in one group"),
        ("compare old.csv --split group:city", "has no column 'city'"),
        ("compare old.csv --train-share 0.7 --test-share 0.5", "add up to at most 1"),
        ("compare old.csv --test new.csv -o new.csv", "would be overwritten"),
        ("compare old.csv --methods svm,logistic --set trees=5", "svm has no setting 'trees'"),
    ] {
        folder.refuses(command, cause);
    }
}

#[test]
fn rows_that_are_no_flows_are_split_on_the_flows_clock() {
    // As in the Westermo data: the dates are an hour ahead of the epoch times.
    let line = |row: u64| {
        let (hosts, time) =
            (if row.is_multiple_of(5) { "," } else { "10.0.0.1,10.0.0.2" }, 1_678_440_000 + row);
        let date = format!("2023-03-10 10:{}:{:02}", 20 + row / 60, row % 60);
        format!("{hosts},{date},{time},{time},{row},1,{}\n", row % 2)
    };
    let header = "sAddress,rAddress,startDate,start,end,sPackets,rPackets,NST_B_Label\n";
    let folder = Folder::new();
    folder.write(
        "flows.csv",
        [header.into()].into_iter().chain((0..200).map(line)).collect::<String>(),
    );
    folder
        .line("compare flows.csv --methods logistic --split time --seeds 1 --export .")
        .succeeded();
    let splits = folder.read("splits.csv");
    let tested = splits.lines().filter(|line| line.contains(",test,"));
    let rows: Vec<u64> =
        tested.map(|line| line.split(',').nth(3).unwrap().parse().unwrap()).collect();
    assert_eq!(rows, (161..=200).collect::<Vec<_>>());
}
