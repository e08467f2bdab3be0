//! `rate-rad` through the command line. Its parts are tested in `flowsift-detect`.

use flowsift_synth::{Case, Loudness, office_day};
use serde_json::Value;

use crate::loggers;
use crate::payments::{edited, payments, trained};
use crate::program::{Folder, flows, is_shown};

const SMALL: &str =
    "--method rate-rad --set embedding=16,head_size=4,hidden=16,trees=40,epochs=6,gan_epochs=3";

/// With the model `m` of ordinary traffic and password guessing, and `new` traffic that has both.
/// Also gives the new attacker.
fn of_traffic(written: fn(Vec<u8>) -> Vec<u8>) -> (Folder, String) {
    let guessing = |seed, background| {
        Case::named("ssh-guessing").unwrap().generate(seed, Loudness::Moderate, background)
    };
    let (folder, new) = (Folder::new(), guessing(9, true));
    for seed in 1..3 {
        folder.write(&format!("all/benign/{seed}"), written(office_day(seed, 0, false).pcap));
    }
    for seed in 1..5 {
        folder.write(&format!("all/guessing/{seed}"), written(guessing(seed, false).pcap));
    }
    folder.write("new", written(new.pcap)).line(&format!("train all -o m {SMALL}")).succeeded();
    (folder, new.src.unwrap().to_string())
}

fn as_log(pcap: Vec<u8>) -> Vec<u8> {
    loggers::zeek(&flows(&pcap, &[])).into_bytes()
}

#[test]
fn a_scan_judges_a_stream_as_predict_judges_the_file() {
    for (written, sequence) in [(as_log as fn(_) -> _, "recent_flows"), (|pcap| pcap, "packets")] {
        let (folder, attacker) = of_traffic(written);
        let fusion = &folder.json("inspect m")["fusion"];
        assert!(fusion[sequence].as_u64() >= Some(20) && fusion["neighbours"] == 25, "{fusion}");
        assert_eq!(fusion["weights"].as_object().unwrap().len(), 8);

        let mut alerts = folder.line("predict m new --explain --format jsonl").json_lines();
        alerts.retain(|it| it["prediction"] == "guessing");
        let incidents = folder.line("scan new --model m --format json").json_lines();
        let found: Vec<_> = incidents.iter().filter(|it| it["kind"] == "guessing").collect();
        assert!(is_shown(found[0]) && found[0]["src_ip"] == attacker, "{incidents:?}");
        let flows: u64 = found.iter().map(|it| it["flows"].as_u64().unwrap()).sum();
        assert_eq!(flows, alerts.len() as u64);
        let reasons = found[0]["reasons"].as_array().unwrap();
        // Of a log, `predict` uses its own names for the columns.
        let told = reasons[0]["text"].as_str().unwrap().split_once(' ').unwrap().1;
        let is_told = |alert: &Value| alert["reasons"].as_str().unwrap().contains(told);
        assert!(alerts.iter().any(is_told), "{reasons:?}");
        assert!(reasons.iter().any(|it| it["effects"]["total"].is_f64()), "{reasons:?}");

        let text = folder.line("inspect m").succeeded().stdout;
        for part in ["validation rows:", "through degree", "is a degree", "CycleGAN, epoch"] {
            assert!(text.contains(part), "{part}: {text}");
        }
        let row = folder.line("predict m new --embeddings --format jsonl").json_lines().remove(0);
        for column in ["client_16", "server_1", "temporal_16", "contrast_16"] {
            assert!(row[column].is_number(), "{row}");
        }
    }
}

#[test]
fn a_table_of_flows_scores_as_its_capture_if_it_lists_enough_packets() {
    let (folder, _) = of_traffic(|pcap| pcap);
    let scores = |input: &str| {
        let run = folder.line(&format!("predict m {input} --parts --format jsonl"));
        let is_warned = run.stderr.contains("these flows list only 20");
        let score = |row: &Value| (row["temporal_score"].as_f64().unwrap() * 1e3).round() as i64;
        let mut scores: Vec<_> = run.json_lines().iter().map(score).collect();
        scores.sort_unstable();
        (scores, is_warned)
    };
    folder.line("flows new -o long.csv --first-packets 1000").succeeded();
    folder.line("flows new -o short.csv").succeeded();
    assert_eq!(scores("long.csv"), (scores("new").0, false));
    assert!(scores("short.csv").1);
    folder.line("flows new -o none.csv --first-packets 0").succeeded();
    folder.refuses("predict m none.csv", "these rows do not list them");
}

#[test]
fn a_plain_table_runs_the_other_parts_and_says_so() {
    let folder = trained("--method logistic");
    let unlabel = |line: usize, cells: &mut Vec<String>| {
        if line > 1500 {
            cells[6] = "unknown".into();
        }
    };
    folder.write("some.csv", edited(&payments(0..2000), unlabel));
    folder.refuses("predict m new.csv --embeddings", "the model has no embeddings");
    let said = folder.line(&format!("train some.csv -o m {SMALL}")).succeeded().stderr;
    for remark in
        ["without its graph and temporal parts", "learns from the 500 rows without a label"]
    {
        assert!(said.contains(remark), "{said}");
    }
    let rows = folder.line("predict m new.csv --explain --format jsonl").json_lines();
    let theft = rows[3].as_object().unwrap();
    assert!(theft["prediction"] == "Theft" && rows[7]["prediction"] == "skimming", "{theft:?}");
    assert!(theft["reasons"].as_str().unwrap().starts_with("amount is 9,"), "{theft:?}");
    assert!(theft["effects"].as_str().unwrap().starts_with("amount: direct +"), "{theft:?}");
    let shares: Vec<_> = theft.iter().filter(|it| it.0.ends_with("_share")).collect();
    let total: f64 = shares.iter().map(|it| it.1.as_f64().unwrap().abs()).sum();
    assert!(shares.len() == 6 && (total - 1.0).abs() < 0.01, "{theft:?}");
}

#[test]
fn bad_settings_are_refused_by_name() {
    let folder = trained("--method logistic");
    for (setting, cause) in [
        ("aggregator=sum", "`mean`"),
        ("graph=maybe", "is no value for graph"),
        ("neighbours=0", "`neighbours` must be from 1 to 100"),
        ("packets=1001", "`packets` must be from 0 to 1000"),
        ("tree_rate=2", "`tree_rate` must be"),
        ("temperature=0", "`temperature` must be"),
    ] {
        folder.refuses(&format!("train old.csv -o m --method rate-rad --set {setting}"), cause);
    }
}

/// Flows that differ by class only in their `column`. One in seven has no label.
fn given_away_by(column: usize) -> String {
    let line = |row: usize| {
        let (mut values, is_attack) = ([1, 300], row * row % 11 % 2 == 1);
        values[column] += usize::from(is_attack) * 500;
        let label = if row.is_multiple_of(7) {
            "unknown"
        } else {
            ["benign", "attack"][usize::from(is_attack)]
        };
        let ([milliseconds, bytes], [high, low]) = (values, [row / 200, row % 200]);
        let start = 1_700_000_000 + 1000 * row;
        format!(
            "{start},10.1.{high}.{low},10.2.{high}.{low},{milliseconds},{bytes},{},{label}\n",
            1 + row % 3
        )
    };
    let header = "start,src_ip,dst_ip,duration_ms,bytes_out,packets_out,label\n".into();
    [header].into_iter().chain((0..900).map(line)).collect()
}

#[test]
fn an_ignored_column_reaches_no_window_graph_or_sequence() {
    for (column, name) in ["duration_ms", "bytes_out"].into_iter().enumerate() {
        let folder = Folder::new();
        let area = |options: &str| {
            let result =
                folder.json(&format!("compare flows.csv --split time --seeds 1 {SMALL} {options}"));
            result["methods"][0]["roc_auc"]["mean"].as_f64().unwrap()
        };
        folder.write("flows.csv", given_away_by(column));
        let [with, without] = [area(""), area(&format!("--ignore {name}"))];
        assert!(with > 0.99 && without < 0.65, "{name}: {with}, {without}");
    }
}

#[test]
fn compare_learns_from_earlier_rows_without_labels_and_no_later_ones() {
    let (folder, table) = (Folder::new(), given_away_by(1));
    let scores = |changed_line: usize| {
        let change = |line, cells: &mut Vec<String>| {
            if line == changed_line {
                assert_eq!(cells[6], "unknown");
                cells[5] = "9000".into();
            }
        };
        folder.write("flows.csv", edited(&table, change));
        folder
            .line(&format!("compare flows.csv --split time --seeds 1 {SMALL} --export ."))
            .succeeded();
        folder.read("scores.csv")
    };
    let unchanged = scores(usize::MAX);
    assert!(scores(8) != unchanged && scores(897) == unchanged);
}

#[test]
fn an_identifier_does_not_take_the_name_of_a_part() {
    let folder = Folder::new();
    folder.write("old.csv", payments(0..300).replace("payment_id", "gan_score"));
    folder.line(&format!("train old.csv -o m --id gan_score {SMALL}")).succeeded();
    let row = folder.line("predict m old.csv --parts --format jsonl").json_lines().remove(0);
    assert!(row["input_gan_score"] == "p0" && row["gan_score"].is_number(), "{row}");
}

#[cfg(feature = "gpu")]
#[test]
#[ignore = "needs an adapter for wgpu"]
fn a_model_of_flows_trained_on_either_device_runs_on_the_other() {
    let folder = Folder::new();
    folder.write("flows.csv", given_away_by(1).replace(",10.1.1.", ",10.1.0."));
    for device in ["cpu", "gpu"] {
        let options = format!("{SMALL},contrast_epochs=2,gan_epochs=1,epochs=2 --device {device}");
        folder.line(&format!("train flows.csv -o m {options}")).succeeded();
        let [on_cpu, on_gpu] = ["cpu", "gpu"].map(|device| {
            folder
                .line(&format!("predict m flows.csv --parts --format jsonl --device {device}"))
                .json_lines()
        });
        assert_eq!([on_cpu.len(), on_gpu.len()], [900; 2]);
        for (one, other) in on_cpu.iter().zip(&on_gpu) {
            for part in
                ["graph", "temporal", "contrast", "lstm", "gan"].map(|it| format!("{it}_score"))
            {
                let gap = one[&part].as_f64().unwrap() - other[&part].as_f64().unwrap();
                assert!(gap.abs() < 1e-3, "{one} {other}");
            }
        }
    }
}
