//! Followed logs, their rotations, and restarts.

use std::fs::{self, File};
use std::io::Write;

use super::watcher::{WHOLE, Watcher, of_kind, sorted, standing, wait_for};
use super::{parts, rows, sample_log};
use crate::captures::case;
use crate::log_formats::METERED;
use crate::loggers::{self, Metered, zeek_tsv};
use crate::program::{Folder, flows, incidents};

fn append(folder: &Folder, name: &str, text: &str) {
    File::options()
        .create(true)
        .append(true)
        .open(folder.path(name))
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

#[test]
fn no_row_is_lost_or_read_twice_across_rotations() {
    for log in [loggers::zeek(&METERED), loggers::eve(&METERED)] {
        let (folder, parts) = (Folder::new(), parts(&log, 7));
        let header: String =
            log.split_inclusive('\n').take_while(|line| line.starts_with('#')).collect();
        let fresh = |part: usize| format!("{header}{}", parts[part]);
        let mut watcher = Watcher::start(&folder, "out", "follow:log");
        let has_read = |count: usize| watcher.reach("received", rows(&parts[..count].concat()));
        watcher.hear("is not there");
        let (begun, ended) = parts[1].split_at(30);
        append(&folder, "log", &format!("{}{begun}", parts[0]));
        has_read(1);
        append(&folder, "log", ended);
        has_read(2);

        // As logrotate does by default: the writer goes on with the old file for a while.
        fs::rename(folder.path("log"), folder.path("log.1")).unwrap();
        append(folder.write("log", ""), "log.1", &parts[2]);
        has_read(3);
        append(&folder, "log", &fresh(3));
        has_read(4);

        // With copytruncate, before the last rows were read.
        watcher.signal("STOP");
        append(&folder, "log", &parts[4]);
        fs::copy(folder.path("log"), folder.path("log.2")).unwrap();
        folder.write("log", fresh(5) + &parts[6]);
        watcher.signal("CONT");
        has_read(7);
        assert_eq!(
            (watcher.metric("received"), watcher.metric("dropped")),
            (rows(&log) as f64, 0.0)
        );
        watcher.stop();
        assert_eq!(
            sorted(&standing(&watcher.events()), WHOLE),
            sorted(&incidents(log.as_bytes(), &[]), WHOLE)
        );
    }
}

#[test]
fn a_folder_gives_names_too() {
    let (folder, (log, _)) = (Folder::new(), sample_log());
    let named =
        METERED.iter().filter(|flow| flow["server_name"].is_string() && flow["dst_port"] == 443);
    let hello = |flow: &serde_json::Value| {
        let cells = ["src_ip", "src_port", "dst_ip", "dst_port", "server_name"]
            .map(|name| flow[name].to_string().replace('"', ""));
        [&[Metered(flow).epoch("start"), "C".into()][..], &cells].concat()
    };
    let hellos = zeek_tsv(
        "ssl",
        "ts uid id.orig_h id.orig_p id.resp_h id.resp_p server_name",
        &named.map(hello).collect::<Vec<_>>(),
    );
    folder
        .write("logs/conn.log", &log)
        .write("logs/ssl.log", &hellos)
        .write("logs/stats.log", "no log");
    let mut watcher = Watcher::start(&folder, "out", "follow:logs");
    watcher.reach("received", rows(&log) + rows(&hellos));
    watcher.stop();
    let (watched, fields) = (standing(&watcher.events()), &format!("{WHOLE} server_name"));
    assert!(watched.iter().any(|incident| incident["server_name"].is_string()));
    assert_eq!(
        sorted(&watched, fields),
        sorted(&folder.line("scan logs --format json").json_lines(), fields)
    );

    let run = folder.line("watch follow:logs/ssl.log");
    assert!(run.status == 2 && run.stderr.contains("give the conn log"), "{run:?}");
}

#[test]
fn a_restart_neither_learns_nor_alerts_again() {
    let (folder, (log, scanned)) = (Folder::new(), sample_log());
    let parts = parts(&log, 4);
    let header: String =
        log.split_inclusive('\n').take_while(|line| line.starts_with('#')).collect();
    let start = || Watcher::start(&folder, "out", "follow:conn.log --state state");
    append(&folder, "conn.log", &parts[..2].concat());
    let mut watcher = start();
    let run = folder.line("watch - --state state");
    assert!(run.status == 2 && run.stderr.contains("in use"), "{run:?}");
    watcher.reach("received", rows(&parts[..2].concat()));
    watcher.stop();
    assert!(!watcher.events().is_empty());

    // It is rotated in the meantime.
    append(&folder, "conn.log", &parts[2]);
    fs::rename(folder.path("conn.log"), folder.path("conn.old")).unwrap();
    append(&folder, "conn.log", &(header + &parts[3]));
    let mut watcher = start();
    watcher.reach("received", rows(&parts[2..].concat()));
    watcher.stop();
    let told = watcher.events();
    assert_eq!(sorted(&standing(&told), WHOLE), sorted(&scanned, WHOLE));
    assert_eq!(sorted(&of_kind(&told, "incident"), "id"), sorted(&scanned, "id"));

    let mut watcher = start();
    watcher.reach("incidents", scanned.len());
    watcher.stop();
    assert!(watcher.events() == told && watcher.said().contains("Read nothing"));
}

#[test]
fn a_crash_goes_back_to_the_last_save() {
    let (folder, (log, scanned)) = (Folder::new(), sample_log());
    let parts = parts(&log, 2);
    let start = || Watcher::start(&folder, "out", "follow:conn.log --state state");
    append(&folder, "conn.log", &parts[0]);
    let watcher = start();
    wait_for("a save", || folder.path("state").exists());
    append(&folder, "conn.log", &parts[1]);
    watcher.reach("received", rows(&log));
    drop(watcher);

    let mut watcher = start();
    wait_for("the incidents", || watcher.metric("incidents") as usize == scanned.len());
    watcher.stop();
    assert_eq!(sorted(&standing(&watcher.events()), WHOLE), sorted(&scanned, WHOLE));
}

#[test]
fn files_that_came_and_went_between_runs_are_read_or_named() {
    let (folder, log) = (Folder::new(), loggers::eve(&METERED));
    let parts = parts(&log, 4);
    folder.write("logs/eve.json", &parts[0]).write("logs/ssl.log", "no log\n");
    let mut watcher = Watcher::start(&folder, "out", "follow:logs --state state");
    watcher.reach("received", rows(&parts[0]) + 1);
    watcher.stop();

    fs::rename(folder.path("logs/eve.json"), folder.path("logs/eve.json.4")).unwrap();
    let later = [
        ("json.3.gz", "packed"),
        ("json.2", &parts[1]),
        ("json.1", &parts[2]),
        ("json.bak", &parts[1]),
        ("json", &parts[3]),
    ];
    for (ending, content) in later {
        std::thread::sleep(std::time::Duration::from_millis(20));
        folder.write(&format!("logs/eve.{ending}"), content);
    }
    let mut watcher = Watcher::start(&folder, "out", "follow:logs --state state");
    watcher.reach("received", rows(&parts[1..].concat()));
    watcher.hear("eve.json.3.gz is compressed");
    watcher.stop();
    assert_eq!(
        sorted(&standing(&watcher.events()), WHOLE),
        sorted(&incidents(log.as_bytes(), &[]), WHOLE)
    );

    std::os::unix::fs::symlink("logs", folder.path("link")).unwrap();
    let mut watcher = Watcher::start(&folder, "out", "follow:link/eve.json --state state");
    fs::remove_file(folder.path("link")).unwrap();
    watcher.hear("is not there");
    watcher.stop();
    assert!(watcher.said().contains("Read nothing"), "{}", watcher.said());
}

#[test]
fn a_zeek_log_that_is_emptied_keeps_its_header() {
    let (folder, (log, scanned)) = (Folder::new(), sample_log());
    let parts = parts(&log, 2);
    let mut watcher = Watcher::start(folder.write("conn.log", &parts[0]), "out", "follow:conn.log");
    watcher.reach("received", rows(&parts[0]));
    // Its writer goes on where it was.
    folder.write("conn.log", "\0".repeat(parts[0].len()) + &parts[1]);
    watcher.reach("received", rows(&log));
    watcher.stop();
    assert_eq!(sorted(&standing(&watcher.events()), WHOLE), sorted(&scanned, WHOLE));
}

#[test]
fn rows_that_wait_for_their_other_direction_outlive_a_crash() {
    let (folder, log) =
        (Folder::new(), loggers::nfdump(&flows(&case("syn-scan", false).pcap, &[])));
    let start = || Watcher::start(&folder, "out", "follow:log --state state");
    folder.write("log", &log);
    let watcher = start();
    wait_for("a save", || folder.path("state").exists());
    let waiting = watcher.metric("open_flows");
    drop(watcher);
    let watcher = start();
    watcher.reach("flows_total", waiting as usize);
    assert!(waiting > 100.0 && watcher.metric("received") == 0.0);
}
