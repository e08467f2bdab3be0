//! What is written, and where.

use std::io::Read;

use flowsift_synth::{sample, write_one_packet_flows};
use serde_json::Value;

use crate::captures::case;
use crate::program::{Folder, flows, incidents, pipe};

#[test]
fn csv_starts_with_the_fixed_columns_and_agrees_with_json() {
    let csv = pipe(&sample(), &["flows", "-", "--per-second"]).succeeded().stdout;
    let fixed = "start,end,src_ip,src_port,dst_ip,dst_port,proto,packets_out,packets_in,bytes_out,bytes_in,state,community_id,";
    assert!(csv.starts_with(fixed));

    fn as_field(value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(as_field).collect::<Vec<_>>().join(" "),
            number => number.to_string(),
        }
    }
    let (header, rows) = csv.split_once('\n').unwrap();
    let objects = flows(&sample(), &["--per-second"]);
    assert_eq!(rows.lines().count(), objects.len());
    for (row, object) in rows.lines().zip(&objects) {
        assert_eq!(
            row,
            header
                .split(',')
                .map(|name| as_field(object.get(name).unwrap()))
                .collect::<Vec<_>>()
                .join(",")
        );
    }
}

#[test]
fn every_column_is_documented() {
    let manual = include_str!("../../../../docs/flows.md");
    for name in flows(&sample(), &["--per-second"])[0].as_object().unwrap().keys() {
        let general = ["_out", "_in", "_min", "_mean", "_std", "_max"]
            .iter()
            .fold(format!("{name}_"), |name, part| name.replace(&format!("{part}_"), "_"));
        let stem = general.trim_end_matches('_').trim_end_matches("_ms");
        assert!(manual.contains(&format!("`{stem}")), "{name}");
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    // Several batches, and a table small enough to evict.
    let mut capture = case("peer-to-peer", true).pcap;
    capture.extend(case("spoofed-syn-flood", true).pcap);
    write_one_packet_flows(&mut capture, 80_000).unwrap();
    let folder = Folder::new();
    folder.write("in.pcap", capture);
    for (command, output) in [("flows", "out.csv"), ("flows", "out.parquet"), ("scan", "out.json")]
    {
        let written = ["1", "2", "7"].map(|threads| {
            let run = folder
                .run(&[
                    command,
                    "in.pcap",
                    "-o",
                    output,
                    "--threads",
                    threads,
                    "--max-flows",
                    "5000",
                ])
                .succeeded();
            assert!(run.stderr.contains("The flow table was full"));
            std::fs::read(folder.path(output)).unwrap()
        });
        assert!(
            written[0].len() > 500 && written[0] == written[1] && written[0] == written[2],
            "{output}"
        );
    }
}

#[test]
fn a_failed_run_leaves_the_old_output_and_nothing_else() {
    let folder = Folder::new();
    folder.write("good.pcap", sample()).write("bad.pcap", "words").write("out.csv", "old");
    assert_eq!(folder.run(&["flows", "good.pcap", "bad.pcap", "-o", "out.csv"]).status, 2);
    assert_eq!(
        folder.run(&["flows", "good.pcap", "--idle-timeout", "0", "-o", "out.csv"]).status,
        2
    );
    assert_eq!(folder.read("out.csv"), "old");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 3);
    folder.run(&["flows", "good.pcap", "-o", "out.csv"]).succeeded();
    assert!(folder.read("out.csv").starts_with("start,end,"));
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::new();
    folder.write("in/a.pcap", sample());
    let run = folder.run(&["scan", "in", "-o", "in/../in/a.pcap", "--format", "json"]);
    assert!(run.status == 2 && run.stderr.contains("is an input"), "{run:?}");
    if cfg!(target_os = "linux") {
        let mut redirected = folder.command(&["scan", "-", "-o", "in/a.pcap", "--format", "text"]);
        redirected.stdin(std::fs::File::open(folder.path("in/a.pcap")).unwrap());
        assert_eq!(redirected.output().unwrap().status.code(), Some(2));
    }
    assert_eq!(std::fs::read(folder.path("in/a.pcap")).unwrap(), sample());
}

#[test]
fn the_ending_picks_the_format() {
    let folder = Folder::new();
    folder.write("in.pcap", sample());
    folder.run(&["flows", "in.pcap", "-o", "OUT.JSONL"]).succeeded();
    assert!(folder.read("OUT.JSONL").starts_with("{\"start\":"));
    let run = folder.run(&["flows", "in.pcap", "-o", "out.xlsx"]);
    assert!(run.status == 2 && run.stderr.contains(".csv, .jsonl or .parquet"), "{run:?}");
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let folder = Folder::new();
    folder.write("in.pcap", sample());
    let mut child = folder.command(&["flows", "in.pcap", "--format", "jsonl"]).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    for arguments in [&["scan"][..], &["flows"], &["flows", "--format", "parquet"]] {
        let run = pipe(&sample(), &[arguments, &["-", "-o", "/dev/full"]].concat());
        assert!(run.status == 2 && run.stderr.contains("cannot write /dev/full"), "{run:?}");
    }
}

#[test]
fn incidents_have_the_fixed_fields_and_reasons_that_add_up() {
    let found = incidents(&sample(), &[]);
    assert!(
        found.len() >= 3 && found.is_sorted_by_key(|incident| -incident["score"].as_f64().unwrap())
    );
    for (incident, rank) in found.iter().zip(1..) {
        let fields = "id rank kind severity score src_ip dst_ip dst_port proto start end flows summary reasons filter outcome server_name";
        assert!(fields.split(' ').all(|field| incident.get(field).is_some()));
        assert_eq!(incident["rank"], rank);
        let reasons = incident["reasons"].as_array().unwrap();
        assert!(reasons.iter().all(|reason| reason["value"].is_number()
            && reason["usual"][1].is_number()
            && reason["text"].is_string()));
        let total: f64 =
            reasons.iter().map(|reason| reason["contribution"].as_f64().unwrap()).sum();
        assert!((total - incident["score"].as_f64().unwrap()).abs() < 1e-3, "{incident}");
    }
}

#[test]
fn eve_alerts_keep_to_the_schema_and_point_at_a_real_flow() {
    for capture in [sample(), case("ping-sweep", false).pcap, case("dns-reflection", false).pcap] {
        let ids: Vec<Value> =
            flows(&capture, &[]).iter().map(|flow| flow["community_id"].clone()).collect();
        let events = pipe(&capture, &["scan", "-", "--format", "eve"]).json_lines();
        assert!(!events.is_empty());
        for event in events {
            let allowed = "timestamp flow_id event_type src_ip src_port dest_ip dest_port proto community_id alert";
            assert!(
                event
                    .as_object()
                    .unwrap()
                    .keys()
                    .all(|key| allowed.split(' ').any(|name| name == key))
            );
            let alert = event["alert"].as_object().unwrap();
            assert!(alert.keys().eq([
                "action",
                "category",
                "gid",
                "metadata",
                "rev",
                "severity",
                "signature",
                "signature_id"
            ]));
            let (time, zone) = event["timestamp"].as_str().unwrap().split_at(26);
            assert!(time.as_bytes()[19] == b'.' && zone == "+0000");
            assert!(event["flow_id"].as_u64().unwrap() < 1 << 51);
            assert!((1_000_000..2_000_000).contains(&alert["signature_id"].as_u64().unwrap()));
            assert!(
                alert["metadata"].as_object().unwrap().values().all(|values| values
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(Value::is_string))
            );
            assert!(ids.contains(&event["community_id"]), "{event}");
        }
    }
}
