//! Any table with addresses and times, as flows.

use crate::log_formats::shown;
use crate::loggers::outline;
use crate::program::{flows, pipe};

const COLUMNS: &str = "start duration_ms src_ip src_port dst_ip dst_port proto bytes_out bytes_in";

#[test]
fn usual_column_names_need_no_mapping_and_others_take_one() {
    let expected =
        [r#""2024-01-31T09:30:00.000000Z" 1500 "10.0.0.1" 5000 "10.0.0.2" 443 6 1200 80 "#];
    let cases: [(&str, &[&str]); 6] = [
        (
            "time;src_ip;sport;dst_ip;dport;proto;dur;sbytes;dbytes\n45322,3958333333;10.0.0.1;5000;10.0.0.2;443;6;1,5;1200;80\n",
            &[],
        ),
        (
            "Timestamp,Source IP,Source Port,Dest IP,Dest Port,Protocol,Duration,Bytes Sent,Bytes Received\n\
            2024-01-31 09:30,10.0.0.1,5000,10.0.0.2,443,TCP,1.5,1200,80\n",
            &[],
        ),
        (
            "Firewall export\n\nDATE;TIME;SRC;DST;PROTO;DURATION;BYTES_OUT;BYTES_IN\n\n\
            31.01.2024;09:30:00;10.0.0.1:5000;10.0.0.2:443;tcp;1,5;1200;80\n",
            &[],
        ),
        (
            r#"{"ts":1706693400000,"source":{"ip":"10.0.0.1","port":5000,"bytes":1200},"destination":{"ip":"10.0.0.2","port":443,"bytes":80},"proto":6,"duration_ms":1500}"#,
            &[],
        ),
        (
            "Wann,Von,VP,Nach,NP,proto,Dauer,Hin,Zurück\n01/31/2024 10:30,10.0.0.1,5000,10.0.0.2,443,6,1500,1200,80\n",
            &[
                "--map",
                "start=wann,src_ip=Von,src_port=VP,dst_ip=Nach,dst_port=NP,duration_ms=Dauer",
                "--map",
                "bytes_out=Hin,bytes_in=Zurück",
                "--time-zone",
                "+01:00",
            ],
        ),
        (
            "start,src_ip,src_port,dst_ip,dst_port,proto,duration,bytes_out,bytes_in,real\n\
            2024-01-31T09:30:00Z,10.9.9.9,5000,10.0.0.2,443,6,1.5,1200,80,10.0.0.1\n",
            &["--map", "src_ip=real"],
        ),
    ];
    for (table, options) in cases {
        assert_eq!(outline(&flows(table.as_bytes(), options), COLUMNS), expected, "{table}");
    }
}

#[test]
fn a_table_that_lists_replies_as_rows_is_paired() {
    let header = "time,src_ip,src_port,dst_ip,dst_port,proto,packets,bytes\n";
    let asked = "1706693400,10.0.0.1,50000,10.0.0.2,443,tcp,5,700\n";
    let answered = "1706693401,10.0.0.2,443,10.0.0.1,50000,tcp,4,900\n";
    let read = |rows: &[&str], options| {
        outline(
            &flows((header.to_owned() + &rows.concat()).as_bytes(), options),
            "dst_port bytes_out bytes_in",
        )
    };
    assert_eq!(read(&[answered, asked], &[]), ["443 700 900 "]);
    assert_eq!(read(&[asked], &[]), ["443 700 null "]);
    assert_eq!(read(&[asked], &["--one-way"]), ["443 700 0 "]);
}

#[test]
fn what_cannot_be_worked_out_gets_a_message_with_the_fix() {
    let dated = "date,src_ip,dst_ip\n01/02/2024 10:00,10.0.0.1,10.0.0.2\n";
    let cases: [(&str, &[&str], &str); 5] = [
        (
            "when,a,b\n1,10.0.0.1,10.0.0.2\n",
            &[],
            "--map src_ip=COLUMN (its columns are when, a, b)",
        ),
        ("time,source,destination\n1,Prague,Brno\n", &[], "--map src_ip=COLUMN"),
        (dated, &["--map", "dst_ip=server"], "has no column 'server'"),
        (dated, &["--map", "server=dst_ip"], "'server' is no field of a flow"),
        (dated, &[], "--date-order"),
    ];
    for (table, options, expected) in cases {
        let run = pipe(table.as_bytes(), &[&["flows", "-"], options].concat());
        assert!(run.status == 2 && run.stderr.contains(expected), "{run:?}");
    }
    let read = flows(dated.as_bytes(), &["--date-order", "dmy"]);
    assert_eq!(outline(&read, "start end proto"), ["\"2024-02-01T10:00:00.000000Z\" null null "]);
}

#[test]
fn an_empty_cell_is_missing_and_an_unknown_protocol_is_told() {
    let table = "time;src_ip;dst_ip;proto;duration\n1.706.693.400;10.0.0.1;10.0.0.2;6,0;\n\
        1.706.693.401;10.0.0.1;10.0.0.2;tpc;2,5\n";
    let run = pipe(table.as_bytes(), &["flows", "-", "--format", "jsonl"]);
    assert!(run.stderr.contains("line 3: 'tpc' is no known protocol"), "{run:?}");
    let expected = ["6 null null ", "null 2500 \"2024-01-31T09:30:03.500000Z\" "];
    assert_eq!(outline(&run.json_lines(), "proto duration_ms end"), expected);
}

#[test]
fn a_date_and_a_time_of_day_make_one_time() {
    let cases = [
        ("Date,Time,Duration", "2024-03-31,12:00:00,0 days 00:01:30"),
        ("Timestamp,Time,Duration", "2024-03-31 12:00:00,12:00:00,90 s"),
        ("Date,Start Time,End Time", "31 Mar 2024,12:00 PM,12:01:30"),
    ];
    for (names, values) in cases {
        let table = format!("{names},src,dst,port\n{values},10.0.0.1,10.0.0.2,80\n");
        // The clocks went forward that morning.
        let read = flows(table.as_bytes(), &["--time-zone", "CET-1CEST,M3.5.0,M10.5.0/3"]);
        let expected = ["\"2024-03-31T10:00:00.000000Z\" 90000 null 80 "];
        assert_eq!(outline(&read, "start duration_ms src_port dst_port"), expected, "{table}");
    }
}

#[test]
fn without_counts_a_port_scan_shows_and_ordinary_use_does_not() {
    let row = |second: u32, server: String, port: u32| {
        format!("{},10.0.0.1,{server},{port}\n", 1_700_000_000 + second)
    };
    let browsing =
        (0..500).map(|visit| row(visit, format!("198.51.{}.{}", visit % 7, visit % 250), 443));
    let clock = (0..200).map(|call| row(call * 64, "192.0.2.123".into(), 123));
    let ordinary = "time,src,dst,port\n".to_owned() + &browsing.chain(clock).collect::<String>();
    assert!(shown(ordinary.as_bytes()).is_empty());
    let probes: String = (1..300).map(|port| row(port / 50, "10.0.0.2".into(), port)).collect();
    assert_eq!(
        shown((ordinary + &probes).as_bytes()),
        ["\"scan\" \"10.0.0.1\" \"10.0.0.2\" null "]
    );
}
