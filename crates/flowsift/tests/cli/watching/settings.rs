//! Sources as people type them, and the settings file.

use super::sample_log;
use super::watcher::Watcher;
use crate::program::Folder;

#[test]
fn the_file_takes_long_options_and_the_command_line_wins() {
    let (folder, (log, _)) = (Folder::new(), sample_log());
    let settings = "\u{feff}Source = 'follow:conn.log'\r\nformat = 'eve'\r\nMIN_SEVERITY = 'High'\r\nflows = false\r\n\
        allow = ['10.9.9.9']\r\nidle-timeout = 60\r\nhistory = '2 days'\r\nstate = 'state'\r\nthreads = 1\r\n";
    folder.write("etc/watch.toml", settings).write("etc/conn.log", &log);
    let mut watcher = Watcher::start(&folder, "out", "--config etc/watch.toml");
    watcher.reach("events", 1);
    watcher.stop();
    assert!(
        watcher.events().iter().all(|it| it["severity"] == "high")
            && folder.path("etc/state").exists()
    );
}

#[test]
fn the_packaged_settings_are_valid() {
    let folder = Folder::new();
    let packaged = include_str!("../../../../../packaging/watch.toml");
    let all = packaged.replace("\n#", "\n").replace("\n ", "\n#");
    folder.write("watch.toml", all.replace("\"/", "\"./"));
    let run = folder.line("watch - --config watch.toml --metrics 0");
    assert!(run.status == 2 && run.stderr.contains("office.model: No such file"), "{run:?}");
}

#[test]
fn mistakes_are_named() {
    let folder = Folder::new();
    for (settings, cause) in [
        ("\nmodle = 'm'", "s, line 2: there is no setting 'modle'"),
        ("[watch]\nmodel = 'm'", "no sections"),
        ("rings = 0", "s, line 1: invalid value '0'"),
        ("flows = 'yes'", "true or false"),
        ("history = '5 s'", "from 1 hour"),
        ("min-severity = 'low'\nmin_severity = 'high'", "set twice"),
        ("", "no source is given"),
    ] {
        let run = folder.write("s", settings).line("watch --config s");
        assert!(run.status == 2 && run.stderr.contains(cause), "{run:?}");
    }
    for (line, cause) in [
        ("eth0", "iface:NAME"),
        ("tcp:80", "no kind of source"),
        ("iface:flowsift-none", "cannot capture on flowsift-none"),
        ("udp:99999", "write it as 2055"),
        ("follow:no/such/conn.log", "No such file"),
        ("follow:s -o s", "is an input"),
        ("- --worker 1/2", "for the source nats:URL"),
        ("- --worker 3/2", "1/2 or 2/2"),
        ("- --flows --format eve", "text or json"),
    ] {
        let run = folder.line(&format!("watch {line}"));
        assert!(run.status == 2 && run.stderr.contains(cause), "{run:?}");
    }
}
