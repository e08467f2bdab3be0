//! Reloads, readers that fail, and the state file.

use flowsift_synth::{office_day, sample};

use super::watcher::{WHOLE, Watcher, events, of_kind, sorted, standing, wait_for};
use super::{parts, sample_log};
use crate::log_formats::METERED;
use crate::loggers;
use crate::program::{Folder, flows, incidents};

#[test]
fn a_reload_takes_good_files_and_keeps_going_on_bad_ones() {
    let (folder, (log, scanned)) = (Folder::new(), sample_log());
    let as_log = |day, intruder| loggers::zeek(&flows(&office_day(2, day, intruder).pcap, &[]));
    folder
        .write("monday", as_log(0, false))
        .write("capture", office_day(2, 0, false).pcap)
        .write("allowed", "");
    folder.line("train monday -o of-logs").succeeded();
    folder.line("train capture -o of-packets").succeeded();
    folder.write("settings", "allow_list = 'allowed'");
    let mut watcher = Watcher::start(&folder, "out", "- --config settings -o results");
    let results = |name| events(&folder.read(name));
    watcher.feed(log.as_bytes());
    wait_for("the incidents", || standing(&results("results")).len() == scanned.len());

    for (count, (name, content, cause)) in (1..).zip([
        ("allowed", "from nowhere!", "allowed, line 1"),
        ("settings", "model = 'monday'", "is not a flowsift model"),
        ("settings", "model = 'of-packets'", "packet statistics"),
        ("settings", "model = of-logs", "settings, line 1"),
        ("settings", "state = 'state'", "only with a restart"),
    ]) {
        folder.write(name, content);
        watcher.signal("HUP");
        watcher.reach("reloads_total{outcome=\"failed", count);
        watcher.hear(cause);
    }
    std::fs::rename(folder.path("results"), folder.path("rotated")).unwrap();
    folder
        .write("allowed", "192.0.2.171")
        .write("settings", "allow_list = 'allowed'\nmodel = 'of-logs'");
    watcher.signal("HUP");
    watcher.hear("Reloaded.");
    watcher.feed(as_log(2, true).as_bytes());
    drop(watcher.child.stdin.take());
    assert!(watcher.child.wait().unwrap().success());
    let later = results("results");
    assert_eq!(
        sorted(&of_kind(&later, "withdrawal"), "kind src_ip")[..2],
        ["brute-force 192.0.2.171 ", "scan 192.0.2.171 "]
    );
    assert!(of_kind(&later, "incident").iter().any(|it| it["dst_port"] == 4444), "{later:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn results_outlive_a_full_disk() {
    let folder = Folder::new();
    let mut watcher = Watcher::start(&folder, "out", "- -o /dev/full --state state");
    assert!(watcher.get("/health").starts_with("HTTP/1.0 200"));
    watcher.feed(&sample());
    watcher.hear("No space left");
    let health = watcher.get("/health");
    assert!(
        health.starts_with("HTTP/1.0 503") && health.contains("cannot write the results"),
        "{health}"
    );
    drop(watcher.child.stdin.take());
    assert!(
        watcher.child.wait().unwrap().success()
            && watcher.said().contains("the next run writes them")
    );

    let written = folder.line("watch - --format json --state state").json_lines();
    assert_eq!(sorted(&standing(&written), WHOLE), sorted(&incidents(&sample(), &[]), WHOLE));
    assert_eq!(folder.line("watch - --state state").succeeded().stdout, "");
    let run = folder.pipe(&sample(), &["watch", "-", "-o", "/dev/full"]);
    assert!(run.status == 2 && run.stderr.contains("could not be delivered"), "{run:?}");
}

#[test]
fn a_reader_that_pauses_holds_nothing_up_and_misses_no_incident() {
    let (folder, (log, scanned)) = (Folder::new(), sample_log());
    let mut watcher = Watcher::unread(&folder, "- --flows");
    parts(&log, 3).iter().for_each(|part| watcher.feed(part.as_bytes()));
    watcher.reach("flows_total", METERED.len());
    watcher.hear("not being read");
    let stdout = watcher.child.stdout.take().unwrap();
    let reader = std::thread::spawn(|| std::io::read_to_string(stdout).unwrap());
    watcher.hear("being written again");
    watcher.stop();
    let text = reader.join().unwrap();
    assert_eq!(of_kind(&events(&text), "flow").len(), METERED.len());
    assert_eq!(sorted(&standing(&events(&text)), WHOLE), sorted(&scanned, WHOLE));
}

#[test]
fn a_reader_that_leaves_ends_it_without_an_error() {
    let folder = Folder::new();
    let mut watcher = Watcher::unread(&folder, "-");
    drop(watcher.child.stdout.take());
    watcher.feed(&sample());
    wait_for("the end", || watcher.child.try_wait().unwrap().is_some());
    assert!(watcher.child.wait().unwrap().success());
}

#[test]
fn a_state_that_cannot_be_saved_or_read_is_left_as_it_is() {
    let (folder, (log, _)) = (Folder::new(), sample_log());
    folder.line("watch - --state state").succeeded();
    let saved = std::fs::read(folder.path("state")).unwrap();
    folder.write("state.new/in the way", "");
    let mut watcher = Watcher::start(&folder, "out", "- --state state");
    watcher.feed(log.as_bytes());
    watcher.hear("cannot save the state");
    assert!(
        watcher.metric("healthy") == 0.0 && std::fs::read(folder.path("state")).unwrap() == saved
    );
    std::fs::remove_dir_all(folder.path("state.new")).unwrap();
    watcher.hear("being saved again");
    watcher.stop();

    for (content, cause) in
        [(&saved[..saved.len() - 1], "damaged state"), (b"notes", "not a flowsift state")]
    {
        let run = folder.write("state", content).line("watch - --state state");
        assert!(run.status == 2 && run.stderr.contains(cause), "{run:?}");
        assert_eq!(std::fs::read(folder.path("state")).unwrap(), content);
    }
}

/// Each was saved with its `model`, after its first log. Never rewrite one.
#[test]
fn stored_states_keep_opening() {
    let stored = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored")).unwrap();
    let stored: Vec<_> = stored.map(|entry| entry.unwrap().path()).collect();
    assert!(!stored.is_empty());
    for old in stored {
        let (folder, read) = (Folder::new(), |name| std::fs::read(old.join(name)).unwrap());
        folder.write("state", read("state")).write("model", read("model"));
        let watch = ["watch", "-", "--format", "json", "--model", "model", "--state", "state"];
        let told = [
            events(&String::from_utf8(read("told.jsonl")).unwrap()),
            folder.pipe(&read("rest.log.zst"), &watch).json_lines(),
        ]
        .concat();
        let logs =
            ["first.log.zst", "rest.log.zst"].map(|name| old.join(name).display().to_string());
        let scanned = folder
            .run(&["scan", &logs[0], &logs[1], "--format", "json", "--model", "model"])
            .json_lines();
        assert_eq!(sorted(&standing(&told), WHOLE), sorted(&scanned, WHOLE));
        assert!(
            of_kind(&told, "incident").len() <= scanned.len()
                && !of_kind(&told, "update").is_empty()
        );
    }
}
