//! Public logs and real exporters: counts against an independent reader, nfdump and tshark.

use std::path::{Path, PathBuf};
use std::process::Command;

use flowsift_synth::sample;

use super::{data, files_in, tool, tshark};
use crate::log_formats::{METERED, assert_same, shown};
use crate::loggers::{outline, total};
use crate::program::{Folder, flows};

fn public_logs() -> Vec<PathBuf> {
    let parts = [
        "formats/logs/",
        ".conn.",
        "iot-23/",
        "flows85/",
        "first20000",
        "raw_balanced",
        "westermo/",
        "nf-bot",
        "iscx2016/flows",
    ];
    let is_log = |path: &PathBuf| parts.iter().any(|part| path.to_str().unwrap().contains(part));
    files_in(&data()).into_iter().filter(is_log).collect()
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA and Python"]
fn every_public_log_has_the_rows_and_totals_that_python_counts() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/extra/log_totals.py");
    let logs = public_logs();
    assert!(logs.len() >= 39, "{logs:?}");
    for log in logs {
        let name = log.to_str().unwrap();
        let counted = tool(Command::new("python3").arg(&script).arg(&log));
        let [rows, ip_rows, packets, bytes]: [u64; 4] = serde_json::from_str(&counted).unwrap();
        let run = Folder::new().run(&["flows", name, "--format", "jsonl"]);
        let summary = run.stderr.replace(',', "");
        assert!(
            summary.contains(&format!("Read {rows} row")) && !summary.contains("bad"),
            "{name}: {summary}"
        );
        let read = run.json_lines();
        let is_paired = name.contains("nfdump") || name.contains("aws");
        assert!(is_paired || read.len() as u64 == ip_rows, "{name}: {summary}");
        assert_eq!(total(&read, "bytes"), bytes, "{name}");
        // This one gives only the sum of both sides' packets.
        assert!(name.contains("argus-test4") || total(&read, "packets") == packets, "{name}");
    }
}

#[test]
#[ignore = "extra: needs nfpcapd and nfdump"]
fn nfdumps_records_of_a_capture_pair_up_to_the_captures_flows() {
    let folder = Folder::new();
    folder.write("sample.pcap", sample());
    std::fs::create_dir(folder.path("records")).unwrap();
    let [capture, records] = ["sample.pcap", "records"].map(|name| folder.path(name));
    tool(Command::new("nfpcapd").arg("-r").arg(capture).arg("-w").arg(&records));
    for format in ["csv", "json"] {
        let listed = tool(
            Command::new("nfdump").env("TZ", "UTC").arg("-R").arg(&records).args(["-o", format]),
        );
        let read = flows(listed.as_bytes(), &[]);
        let columns = "src_ip src_port dst_ip dst_port proto packets_out packets_in community_id";
        assert_same(outline(&read, columns), outline(&METERED, columns));
        assert_eq!(shown(listed.as_bytes()), shown(&sample()));
    }
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA and tshark"]
fn the_flows_of_captured_exports_have_tsharks_totals() {
    for name in [
        "akvorado-nfv5.pcap",
        "pmacct-100-IPFIXv10-CISCO.pcap",
        "pmacct-101-NFv9-CISCO-cust_primitives.pcap",
    ] {
        let capture = data().join("formats/netflow").join(name);
        let rows = tshark(
            &capture,
            &["-2", "-d", "udp.port==1-65535,cflow"],
            &["cflow.packets", "cflow.octets"],
        );
        let sum = |field: usize| -> u64 {
            rows.iter()
                .flat_map(|row| row[field].split(',').filter_map(|count| count.parse::<u64>().ok()))
                .sum()
        };
        let read = flows(&std::fs::read(&capture).unwrap(), &["--as", "netflow"]);
        assert!(sum(0) > 0);
        assert_eq!([total(&read, "packets"), total(&read, "bytes")], [sum(0), sum(1)], "{name}");
    }
}
