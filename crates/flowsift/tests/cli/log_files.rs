//! Logs as they lie on disk: rotated, out of order, among other files, and with bad rows.

use std::io::Write;

use flowsift_synth::sample;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::captures::gzip;
use crate::log_formats::{METERED, RECORD, assert_same};
use crate::loggers::{self, CONN_FIELDS, conn_rows, outline, zeek_json, zeek_tsv};
use crate::program::{Folder, flows, pipe};

fn rows(text: &str) -> Vec<Vec<String>> {
    text.lines().map(|row| row.split(' ').map(String::from).collect()).collect()
}

#[test]
fn rows_in_any_order_come_out_by_their_end_on_any_number_of_threads() {
    let mut rows = conn_rows(&METERED);
    rows.sort_by_key(|row| row[3].chars().rev().collect::<String>());
    let log = zeek_tsv("conn", CONN_FIELDS, &rows);
    let read = flows(log.as_bytes(), &["--threads", "1"]);
    assert!(read.is_sorted_by_key(|flow| flow["end"].to_string()));
    assert!(read == flows(log.as_bytes(), &["--threads", "5"]));
    assert_same(outline(&read, RECORD), outline(&METERED, RECORD));
}

#[test]
fn a_folder_of_hourly_logs_is_one_stream_and_other_logs_add_no_flows() {
    let (folder, conn) = (Folder::new(), conn_rows(&METERED));
    for (hour, part) in conn.chunks(100).enumerate() {
        let log = zeek_tsv("conn", CONN_FIELDS, part);
        folder.write(&format!("logs/day/conn.{hour}.log.gz"), gzip(log.as_bytes()));
    }
    let http = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p method";
    let request = rows("1.5 C1 10.0.0.1 5000 10.0.0.2 80 GET");
    folder
        .write("logs/day/http.log", zeek_tsv("http", http, &request))
        .write("logs/day/http.json", zeek_json(http, &request))
        .write("logs/day/open_conn.log", zeek_tsv("open_conn", CONN_FIELDS, &conn[..5]))
        .write("logs/day/stats.log", zeek_tsv("stats", "ts mem", &rows("1.5 80")))
        .write("logs/day/conn-summary.log", ">== Total === 2024-01-01\n   - Connections 12\n");
    folder.run(&["flows", "logs", "-o", "logs/flows.csv"]).succeeded();
    folder.run(&["scan", "logs", "-o", "logs/incidents.json"]).succeeded();

    let run = folder.run(&["flows", "logs", "--format", "jsonl"]);
    assert!(run.stderr.contains("skipped 7 files"), "{}", run.stderr);
    assert_same(outline(&run.json_lines(), RECORD), outline(&METERED, RECORD));
    let named = folder.run(&["flows", "logs/day/http.log", "logs/day/conn.0.log.gz"]).succeeded();
    assert!(named.stderr.contains("Read 100 rows in 100 flows"), "{}", named.stderr);
    for alone in ["logs/day/http.log", "logs/incidents.json"] {
        let run = folder.run(&["scan", alone]);
        assert!(run.status == 2 && run.stderr.contains("lists no flows"), "{run:?}");
    }
}

#[test]
fn zeeks_dns_and_ssl_logs_name_the_servers() {
    let conn = rows(
        "100.0 C1 10.0.0.1 5000 10.0.0.53 53 udp 0.1 30 90 SF Dd 1 58 1 118\n\
        101.0 C2 10.0.0.1 5001 192.0.2.1 80 tcp 900.0 10 10 SF S 4 216 3 174\n\
        102.0 C3 10.0.0.1 5002 192.0.2.1 443 tcp 1.0 10 10 SF S 4 216 3 174\n\
        103.0 C4 10.0.0.1 5003 192.0.2.9 80 tcp 1.0 10 10 SF S 4 216 3 174",
    );
    let ends = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p";
    let dns =
        rows("100.0 C1 10.0.0.1 5000 10.0.0.53 53 udp www.example.org cdn.example.net,192.0.2.1");
    let ssl = rows("102.1 C3 10.0.0.1 5002 192.0.2.1 443 =Shop.example.org");
    let logs = [
        ("conn", CONN_FIELDS.into(), conn),
        ("dns", format!("{ends} proto query answers"), dns),
        ("ssl", format!("{ends} server_name"), ssl),
    ];
    let folder = Folder::new();
    for (path, fields, rows) in &logs {
        folder.write(&format!("tsv/{path}.log"), zeek_tsv(path, fields, rows));
        folder.write(&format!("json/{path}.log"), zeek_json(fields, rows));
    }
    folder
        .write("joined", logs.map(|(path, fields, rows)| zeek_tsv(path, &fields, &rows)).concat());
    for input in ["tsv", "json", "joined"] {
        let read = folder.run(&["flows", input, "--format", "jsonl"]).json_lines();
        let expected = [
            "5000 null \"www.example.org\" ",
            "5001 \"www.example.org\" null ",
            "5002 \"%3dshop.example.org\" null ",
            "5003 null null ",
        ];
        assert_eq!(outline(&read, "src_port server_name dns_query"), expected, "{input}");
    }
    assert!(!folder.run(&["scan", "tsv"]).stdout.contains("no server names"));
    assert!(folder.run(&["scan", "tsv/conn.log"]).stdout.contains("no server names"));
}

#[test]
fn a_capture_and_its_logs_are_not_counted_twice() {
    let folder = Folder::new();
    folder.write("a.pcap", sample()).write("conn.log", loggers::zeek(&METERED));
    folder.write("netflow.csv", loggers::nfdump(&METERED));
    let run = folder.run(&["flows", ".", "--format", "jsonl"]);
    assert!(run.stderr.contains("that another kind of input had already given"), "{}", run.stderr);
    assert_same(outline(&run.json_lines(), RECORD), outline(&METERED, RECORD));
}

#[test]
fn a_bad_row_is_reported_with_its_line_and_many_stop_the_run() {
    let (folder, mut rows) = (Folder::new(), conn_rows(&METERED));
    rows[10][2] = "10.0.0.300".into();
    rows[20][12] = "many".into();
    rows[30].truncate(5);
    folder.write("conn.log", zeek_tsv("conn", CONN_FIELDS, &rows)).write("out.csv", "kept");
    let run = folder.run(&["flows", "conn.log", "--format", "jsonl"]);
    let faults = [
        "conn.log: skipped 3 bad rows",
        "line 15: '10.0.0.300' in column 'id.orig_h' is not an IP address",
        "line 25: 'many' in column 'orig_pkts'",
        "line 35: ",
    ];
    assert!(faults.iter().all(|fault| run.stderr.contains(fault)), "{}", run.stderr);
    assert_eq!(run.json_lines().len(), rows.len() - 3);

    rows.iter_mut().skip(100).for_each(|row| row[0] = "yesterday".into());
    folder.write("conn.log", zeek_tsv("conn", CONN_FIELDS, &rows));
    let run = folder.run(&["flows", "conn.log", "-o", "out.csv"]);
    assert!(
        run.status == 2 && run.stderr.contains("conn.log: ") && run.stderr.contains("line 15"),
        "{run:?}"
    );
    assert_eq!(folder.read("out.csv"), "kept");
}

#[test]
fn a_cut_off_log_yields_its_whole_rows_and_says_so() {
    let log = gzip(loggers::zeek(&METERED).as_bytes());
    let run = pipe(&log[..log.len() / 2], &["scan", "-"]).succeeded();
    assert!(run.stderr.contains("cut off") && run.stdout.contains("part of the input"), "{run:?}");
    assert!(flows(&log[..log.len() / 2], &[]).len() > METERED.len() / 3);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_corruption_crashes_the_program(
        format in 0..6usize,
        command in prop::sample::select(&["scan", "flows", "inspect"][..]),
        edits in prop::collection::vec((0..3000usize, "[-0-9.e,\"\t\n]|99999999999999999999|9223372036|1e308|-1"), 1..6),
    ) {
        let own = |flows: &[serde_json::Value]| flows.iter().map(|flow| format!("{flow}\n")).collect();
        let write = [loggers::zeek, loggers::eve, loggers::argus, loggers::nfdump, loggers::vpc, own][format];
        let mut log = write(&METERED[..60]);
        edits.into_iter().for_each(|(place, text)| log.replace_range(place..=place, &text));
        let run = pipe(log.as_bytes(), &[command, "-"]);
        prop_assert!(matches!(run.status, 0 | 2), "{}", run.stderr);
    }
}

#[test]
fn xz_and_bzip2_are_read_too() {
    let log = loggers::zeek(&METERED);
    let mut xz =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(1)).unwrap();
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    xz.write_all(log.as_bytes()).and_then(|()| bzip2.write_all(log.as_bytes())).unwrap();
    for saved in [xz.finish().unwrap(), bzip2.finish().unwrap()] {
        assert_eq!(flows(&saved.repeat(2), &[]).len(), 2 * METERED.len());
        let run = pipe(&saved[..saved.len() - 40], &["scan", "-"]);
        assert!(run.stderr.contains("damaged"), "{run:?}");
    }
}

#[test]
fn the_same_remark_on_many_files_is_made_once() {
    let folder = Folder::new();
    for (index, part) in METERED.chunks(100).enumerate() {
        folder.write(&format!("in/{index}.csv"), loggers::nfdump(part));
    }
    let run = folder.run(&["flows", "in"]).succeeded();
    assert_eq!(run.stderr.matches("footer rows").count(), 1);
    assert!(run.stderr.contains("0.csv and 6 more: skipped 3 footer rows"), "{}", run.stderr);
}
