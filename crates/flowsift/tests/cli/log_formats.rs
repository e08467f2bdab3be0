//! The same traffic gives the same flows and incidents, whichever tool logged it.

use std::sync::LazyLock;

use flowsift_synth::sample;
use serde_json::Value;

use crate::captures::{gzip, zstd};
use crate::loggers::{
    self, CONN_FIELDS, conn_rows, outline, separated, total, zeek_json, zeek_tsv,
};
use crate::program::{Folder, flows, incidents, is_shown, pipe};

pub static METERED: LazyLock<Vec<Value>> = LazyLock::new(|| flows(&sample(), &[]));

pub const RECORD: &str = "start end src_ip src_port dst_ip dst_port proto packets_out packets_in \
    bytes_out bytes_in state community_id";

pub fn shown(input: &[u8]) -> Vec<String> {
    let shown: Vec<_> = incidents(input, &[]).into_iter().filter(is_shown).collect();
    outline(&shown, "kind src_ip dst_ip dst_port")
}

#[track_caller]
pub fn assert_same(ours: Vec<String>, expected: Vec<String>) {
    assert_eq!(ours.iter().zip(&expected).find(|(one, other)| one != other), None);
    assert_eq!(ours.len(), expected.len());
}

pub fn two_way_logs() -> [String; 5] {
    let rows = conn_rows(&METERED);
    let zeek_csv = separated(",", CONN_FIELDS, &rows);
    [
        loggers::zeek(&METERED),
        zeek_json(CONN_FIELDS, &rows),
        zeek_csv,
        loggers::eve(&METERED),
        loggers::argus(&METERED),
    ]
}

#[test]
fn every_log_gives_the_flows_of_the_capture() {
    for log in two_way_logs().into_iter().chain([loggers::nfdump(&METERED)]) {
        for saved in [gzip(log.as_bytes()), zstd(log.as_bytes()), log.into_bytes()] {
            assert_same(outline(&flows(&saved, &[]), RECORD), outline(&METERED, RECORD));
        }
    }
    let columns = "src_ip dst_ip proto packets_out packets_in bytes_out bytes_in";
    let from_vpc = flows(loggers::vpc(&METERED).as_bytes(), &[]);
    assert_same(outline(&from_vpc, columns), outline(&METERED, columns));
}

#[test]
fn every_log_gives_the_incidents_of_the_capture() {
    let expected = shown(&sample());
    assert_eq!(expected.len(), 3);
    for log in two_way_logs().into_iter().chain([loggers::nfdump(&METERED), loggers::vpc(&METERED)])
    {
        assert_eq!(shown(log.as_bytes()), expected, "{}", &log[..300]);
    }
}

#[test]
fn our_own_tables_are_read_back_whole() {
    let folder = Folder::new();
    folder.write("sample", sample());
    let output = |arguments: &[&str]| folder.run(arguments).succeeded().stdout;
    let header = output(&["flows", "sample", "--per-second"]).lines().next().unwrap().to_owned();
    // It is worked out again from those of the two sides, which were rounded.
    let columns = header.replace(",size_std,", ",").replace(',', " ");
    let read = |input| {
        let flows = folder.run(&["flows", input, "--per-second", "--format", "jsonl"]).json_lines();
        let spread: f64 = flows.iter().filter_map(|flow| flow["size_std"].as_f64()).sum();
        (outline(&flows, &columns), spread)
    };
    for table in ["flows.csv", "flows.jsonl", "flows.parquet"] {
        output(&["flows", "sample", "--per-second", "-o", table]);
        let [ours, expected] = [table, "sample"].map(read);
        assert_same(ours.0, expected.0);
        assert!((ours.1 - expected.1).abs() < 0.5);
        assert_eq!(shown(&std::fs::read(folder.path(table)).unwrap()), shown(&sample()));
    }
}

#[test]
fn what_a_source_lacks_is_missing_not_zero() {
    let zeek = "1.5 C1 10.0.0.1 5000 10.0.0.2 80 tcp - - - S0 S 1 60 0 0\n\
        2.5 C2 10.0.0.1 5001 10.0.0.2 80 tcp 1.0 2147483000 10 SF S 4 216 3 174";
    let rows: Vec<_> = zeek.lines().map(|row| row.split(' ').map(String::from).collect()).collect();
    let read = flows(zeek_tsv("conn", CONN_FIELDS, &rows).as_bytes(), &[]);
    let columns = "duration_ms payload_bytes_out payload_bytes_in size_mean syn_out server_name";
    assert_eq!(
        outline(&read, columns),
        ["0 null null null null null ", "1000 null 10 null null null "]
    );

    let argus = "StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes\n\
        2020/01/31 10:00:00.5,2.0,tcp,10.0.0.1,5000,   ->,10.0.0.2,80,RST,10,3000,1000\n\
        2020/01/31 10:00:09.5,0.0,udp,10.0.0.1,5000,   ->,10.0.0.2,53,INT,3,300,300\n\
        2020/01/31 10:00:09.5,0.0,arp,10.0.0.1,,  who,10.0.0.2,,INT,1,60,60\n";
    let run = pipe(argus.as_bytes(), &["flows", "-", "--format", "jsonl"]);
    assert!(
        run.stderr.contains("Read 3 rows in 2 flows") && run.stderr.contains("1 not IP"),
        "{run:?}"
    );
    let read = run.json_lines();
    assert_eq!(outline(&read, "packets_out packets_in state"), ["3 0 \"S0\" ", "null null null "]);
    assert_eq!(total(&read, "bytes"), 3300 - 13 * 14);
}

#[test]
fn a_table_without_times_gives_flows_but_no_scan() {
    let table = "IPV4_SRC_ADDR,L4_SRC_PORT,IPV4_DST_ADDR,L4_DST_PORT,PROTOCOL,IN_BYTES,IN_PKTS,\
        OUT_BYTES,OUT_PKTS,CLIENT_TCP_FLAGS,SERVER_TCP_FLAGS,FLOW_DURATION_MILLISECONDS\n\
        10.0.0.1,4000,10.0.0.2,80,6,60,1,40,1,2,20,7\n";
    let columns = "start end duration_ms bytes_out state";
    let written = pipe(table.as_bytes(), &["flows", "-"]).succeeded().stdout;
    for input in [table, &written] {
        assert_eq!(outline(&flows(input.as_bytes(), &[]), columns), ["null null 7 60 \"REJ\" "]);
        let run = pipe(input.as_bytes(), &["scan", "-"]);
        assert!(run.status == 2 && run.stderr.contains("--map start=COLUMN"), "{run:?}");
    }
}

#[test]
fn cicids_times_are_day_first_on_a_twelve_hour_clock() {
    let header = "Flow ID, Source IP, Source Port, Destination IP, Destination Port, Protocol, \
        Timestamp, Flow Duration, Flow IAT Mean, Fwd IAT Mean, Label";
    let rows = ["6/7/2017 9:15", "6/7/2017 12:59", "6/7/2017 3:30"]
        .map(|time| format!("x,10.0.0.1,4000,10.0.0.2,80,6,{time},1500,Infinity,0,BENIGN\n"));
    let read = flows(format!("{header}\n{},,,,,,,,,,\n", rows.concat()).as_bytes(), &[]);
    let ends = ["09:15", "12:59", "15:30"].map(|time| format!("\"2017-07-06T{time}:00.001500Z\" "));
    assert_eq!(outline(&read, "end"), ends);
}

#[test]
fn eve_events_name_servers_and_one_way_events_are_not_counted_again() {
    let event = |second: u32, ports: [u16; 2], server: &str, proto: &str, rest: &str| {
        format!(
            r#"{{"timestamp":"2024-01-01T00:00:{second:02}.0+0000","flow_id":1,"src_ip":"10.0.0.1","src_port":{},"dest_ip":"{server}","dest_port":{},"proto":"{proto}",{rest}}}"#,
            ports[0], ports[1]
        ) + "\n"
    };
    let times = r#""start":"2024-01-01T00:00:10.0+0000","end":"2024-01-01T00:00:20.0+0000""#;
    let flow =
        format!(r#""event_type":"flow","flow":{{"pkts_toserver":2,"pkts_toclient":0,{times}}}"#);
    let log = [
        event(59, [4000, 443], "192.0.2.1", "TCP", &flow),
        event(59, [4001, 80], "192.0.2.2", "TCP", &flow),
        event(59, [4002, 80], "192.0.2.3", "TCP", &flow),
        event(
            59,
            [4002, 80],
            "192.0.2.3",
            "TCP",
            &format!(r#""event_type":"netflow","netflow":{{"pkts":2,{times}}}"#),
        ),
        event(
            11,
            [4000, 443],
            "192.0.2.1",
            "TCP",
            r#""event_type":"tls","tls":{"sni":"Hello.Example"}"#,
        ),
        event(
            5,
            [5000, 53],
            "10.0.0.53",
            "UDP",
            r#""event_type":"dns","dns":{"type":"answer","rrname":"old.example","grouped":{"A":["192.0.2.2"]}}"#,
        ),
        event(
            5,
            [5001, 53],
            "10.0.0.53",
            "UDP",
            r#""event_type":"dns","dns":{"type":"response","queries":[{"rrname":"new.example"}],"answers":[{"rdata":"192.0.2.3"}]}"#,
        ),
        event(11, [4000, 443], "192.0.2.1", "TCP", &flow.replace(":\"flow\"", ":\"alert\"")),
    ];
    let run = pipe(log.concat().as_bytes(), &["flows", "-", "--format", "jsonl"]);
    assert!(run.stderr.contains("3 read for DNS and TLS names, 1 of other events"), "{run:?}");
    let names = ["4000 \"hello.example\" ", "4001 \"old.example\" ", "4002 \"new.example\" "];
    assert_eq!(outline(&run.json_lines(), "src_port server_name"), names);
}

#[test]
fn whoever_sent_what_a_vpc_rejected_is_the_client_unless_it_was_a_reply() {
    let log = [(443, 3000), (443, 50_000)].map(|(from, to)| {
        format!("2024-01-01T00:00:00.000Z 2 1 eni-1 192.0.2.1 10.0.0.5 {from} {to} 6 1 40 1700000000 1700000059 REJECT OK\n")
    });
    let read = flows(log.concat().as_bytes(), &[]);
    assert_eq!(outline(&read, "dst_port packets_out state"), ["3000 1 \"S0\" ", "443 0 null "]);
}

#[test]
fn a_conn_log_is_read_however_it_was_cut_or_mixed() {
    let cut = "ts\tuid\tid.orig_h\tid.resp_h\tid.resp_p\torig_bytes\n1.5\tC1\t10.0.0.1\t10.0.0.2\t80\t-\n";
    let headerless =
        "1.5 C1 10.0.0.1 5000 10.0.0.2 80 tcp - - - - S0 - - 0 S 1 60 0 0 -\n".replace(' ', "\t");
    let late =
        r#"{"_path":"conn","ts":1.5,"id.orig_h":"10.0.0.1","id.resp_h":"10.0.0.2","id.resp_p":80}"#;
    let stream = "{\"_path\":\"stats\",\"ts\":1.0}\n".repeat(20_000) + late;
    for log in [cut, &headerless, &stream] {
        assert_eq!(outline(&flows(log.as_bytes(), &[]), "dst_ip dst_port"), ["\"10.0.0.2\" 80 "]);
    }
}

#[test]
fn thousands_of_counters_in_eve_do_not_hide_its_flows() {
    let counters: String = (0..5000).map(|number| format!(",\"c{number}\":1")).collect();
    let stats = format!(
        r#"{{"timestamp":"2024-01-01T00:00:00Z","event_type":"stats","stats":{{"uptime":8{counters}}}}}"#
    );
    assert_eq!(
        flows(format!("{stats}\n{}", loggers::eve(&METERED)).as_bytes(), &[]).len(),
        METERED.len()
    );
}
