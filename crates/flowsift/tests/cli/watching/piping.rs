//! Standard input, and the collector.

use std::net::UdpSocket;

use flowsift_synth::{office_day, sample};

use super::parts;
use super::watcher::{GIST, WHOLE, Watcher, events, of_kind, sorted, standing, wait_for};
use crate::captures::{PLAIN, case, gzip, packets};
use crate::log_formats::{METERED, two_way_logs};
use crate::program::{Folder, incidents, pipe};
use crate::{exports, loggers, naming};

const JSON: [&str; 4] = ["watch", "-", "--format", "json"];

#[test]
fn a_pipe_gives_the_incidents_of_a_scan() {
    let others =
        [sample(), gzip(&sample()), case("udp-flood", true).pcap, case("bulk-upload", true).pcap];
    for input in two_way_logs().map(String::into_bytes).into_iter().chain(others) {
        let (watched, scanned) = (pipe(&input, &JSON).json_lines(), incidents(&input, &[]));
        assert!(!scanned.is_empty());
        assert_eq!(sorted(&standing(&watched), WHOLE), sorted(&scanned, WHOLE));
    }
}

#[test]
fn a_log_may_come_in_pieces_that_end_anywhere() {
    for log in two_way_logs() {
        let folder = Folder::new();
        let mut watcher = Watcher::start(&folder, "out", "-");
        for piece in log.as_bytes().chunks(log.len() / 5) {
            let before = watcher.metric("received");
            watcher.feed(piece);
            wait_for("the piece", || piece.len() < 1000 || watcher.metric("received") > before);
        }
        drop(watcher.child.stdin.take());
        assert!(watcher.child.wait().unwrap().success());
        assert!(!watcher.said().contains("warning"), "{}", watcher.said());
        assert_eq!(
            sorted(&standing(&watcher.events()), WHOLE),
            sorted(&incidents(log.as_bytes(), &[]), WHOLE)
        );
    }
}

#[test]
fn an_incident_is_told_while_its_flows_are_open_and_then_updated() {
    let (folder, all) = (Folder::new(), packets(&case("udp-flood", false).pcap));
    let mut watcher = Watcher::start(&folder, "out", "-");
    let (first, rest) = all.split_at(all.len() / 2);
    watcher.feed(&PLAIN.pcap(first));
    wait_for("the flood", || !watcher.events().is_empty());
    assert_eq!(watcher.metric("flows_total"), 0.0);

    watcher.feed(&PLAIN.pcap(rest)[24..]);
    watcher.reach("received", all.len());
    watcher.stop();
    let told = watcher.events();
    assert!(
        of_kind(&told, "incident").len() == 1 && !of_kind(&told, "update").is_empty(),
        "{told:?}"
    );
    assert_eq!(sorted(&standing(&told), WHOLE), sorted(&incidents(&PLAIN.pcap(&all), &[]), WHOLE));
}

#[test]
fn text_and_eve_have_a_line_for_each_incident() {
    let text = pipe(&sample(), &["watch", "-"]).succeeded();
    let lines: Vec<_> = text.stdout.lines().filter(|line| line.contains(" incident ")).collect();
    assert!(lines.len() == 3 && lines.iter().all(|line| line.contains(". Why: ")), "{text:?}");
    let alerts =
        pipe(&sample(), &["watch", "-", "--format", "eve", "--min-severity", "high"]).json_lines();
    assert_eq!(sorted(&alerts, "event_type src_ip"), ["alert 192.0.2.171 "]);
}

#[test]
fn what_is_no_traffic_is_refused_and_bad_rows_are_counted() {
    for input in [&b"a,b\n1,2\n"[..], b"some words\n", b"{\"a\": 1}\n", &[0, 1, 2, 3, b'\n']] {
        let run = pipe(input, &JSON);
        assert!(run.status == 2 && run.stderr.contains("flowsift: standard input: "), "{run:?}");
    }
    assert!(pipe(b"", &JSON).succeeded().stderr.contains("Read nothing"));
    let alert = br#"{"timestamp":"2024-01-01T00:00:00Z","event_type":"alert","flow_id":1}"#;
    assert!(pipe(alert, &JSON).succeeded().stderr.contains("needs `flow` among"));
    let [first, second] = &parts(&loggers::zeek(&METERED), 2)[..] else { panic!() };
    let run = pipe(format!("{first}no row\n{second}").as_bytes(), &JSON).succeeded();
    let place = format!("line {}", first.lines().count() + 1);
    assert!(run.stderr.contains(&place) && run.stderr.contains("Lost: 1 bad rows"), "{run:?}");
}

#[test]
fn the_collector_tells_incidents_before_its_records_are_paired_for_good() {
    let (folder, sender) = (Folder::new(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let mut watcher = Watcher::start(&folder, "out", "udp:0");
    sender.connect(watcher.address("Collecting")).unwrap();
    let (data, mut sent) = (exports::data(), 0);
    [b"junk".to_vec(), exports::templates()]
        .iter()
        .for_each(|message| _ = sender.send(message).unwrap());
    for messages in data.chunks(800) {
        messages.chunks(20).for_each(|some| _ = sender.send(&some.concat()).unwrap());
        sent += messages.len();
        watcher.reach("received", sent);
    }
    let scanned = sorted(&incidents(&[exports::templates(), data.concat()].concat(), &[]), GIST);
    wait_for("the incidents", || sorted(&standing(&watcher.events()), "id").len() >= scanned.len());
    assert_eq!(watcher.metric("dropped_total{what=\"malformed"), 1.0);
    watcher.stop();
    assert_eq!(sorted(&standing(&watcher.events()), GIST), scanned);
}

#[test]
fn models_run_as_they_do_in_a_scan() {
    let (folder, today) = (naming::captures(), office_day(1, 2, true).pcap);
    folder
        .write("monday", office_day(1, 0, false).pcap)
        .write("payments.csv", "a,b\n1,2\n3,4\n5,7\n".repeat(20));
    folder.line("train monday -o m").succeeded();
    let watched = folder.pipe(&today, &[&JSON[..], &["--model", "m"]].concat()).json_lines();
    let scanned =
        folder.pipe(&today, &["scan", "-", "--format", "json", "--model", "m"]).json_lines();
    assert!(scanned.len() > incidents(&today, &[]).len());
    assert_eq!(sorted(&standing(&watched), WHOLE), sorted(&scanned, WHOLE));

    folder.line("train old --label-folders -o apps").succeeded();
    let (name, program) = naming::KNOWN[0];
    let run =
        folder.pipe(&program.generate(2, 20).pcap, &[&JSON[..], &["--model", "apps"]].concat());
    let named = of_kind(&events(&run.stdout), "flow")
        .iter()
        .filter(|flow| flow["application"] == name)
        .count();
    assert!(named >= 18, "{run:?}");

    folder.line("train payments.csv -o rows").succeeded();
    for (line, cause) in
        [("udp:0 --model m", "packet statistics"), ("- --model rows", "table's own columns")]
    {
        let run = folder.line(&format!("watch {line}"));
        assert!(run.status == 2 && run.stderr.contains(cause), "{run:?}");
    }
}
