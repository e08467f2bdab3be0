//! `scan-cases.tsv`: real attacks that must rank, and captures and logs that must stay quiet.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{captures_in, data, is_capture, tool, tshark};
use crate::program::{Folder, incidents, is_shown};

fn rows() -> Vec<Vec<String>> {
    let table = std::fs::read_to_string(data().join("scan-cases.tsv")).unwrap();
    table.lines().skip(1).map(|line| line.split('\t').map(String::from).collect()).collect()
}

fn events() -> Vec<Vec<String>> {
    let events: Vec<_> = rows().into_iter().filter(|row| row[1] != "quiet").collect();
    assert!(events.len() >= 10);
    events
}

fn scan(capture: &Path) -> Vec<Value> {
    incidents(&std::fs::read(capture).unwrap(), &[])
}

fn assert_ranks(row: &[String], capture: &Path) {
    let [_, kind, src, dst, within] = row else { panic!("{row:?}") };
    let found = scan(capture);
    let is_it = |incident: &Value| {
        is_shown(incident)
            && (kind == "any" || incident["kind"] == *kind)
            && incident["src_ip"] == *src
            && incident["dst_ip"] == *dst
    };
    assert!(
        found.iter().take(within.parse().unwrap()).any(is_it),
        "{row:?} in {capture:?}: {found:#?}"
    );
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA"]
fn real_attacks_rank() {
    events().iter().for_each(|row| assert_ranks(row, &data().join(&row[0])));
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA, tshark, editcap and mergecap"]
fn real_attacks_rank_when_merged_into_ordinary_traffic() {
    let times = |capture: &Path| -> Vec<f64> {
        tshark(capture, &[], &["frame.time_epoch"])
            .iter()
            .map(|row| row[0].parse().unwrap())
            .collect()
    };
    let folder = Folder::new();
    let (shifted, merged) = (folder.path("shifted.pcapng"), folder.path("merged.pcapng"));
    let events: Vec<_> = events()
        .into_iter()
        .filter(|row| is_capture(Path::new(&row[0])))
        .map(|row| (times(&data().join(&row[0]))[0], row))
        .collect();
    for ordinary in captures_in(&data().join("captures/ordinary")) {
        let times = times(&ordinary);
        for ((start, row), moment) in events
            .iter()
            .flat_map(|event| [(event, times[0] - 2.5), (event, times[times.len() / 2])])
        {
            tool(
                Command::new("editcap")
                    .args(["-t", &format!("{:.6}", moment - start)])
                    .args([&data().join(&row[0]), &shifted]),
            );
            tool(Command::new("mergecap").arg("-w").args([&merged, &ordinary, &shifted]));
            assert_ranks(row, &merged);
        }
    }
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA"]
fn ordinary_traffic_stays_quiet() {
    let files = |row: Vec<String>| match data().join(&row[0]) {
        pattern if row[0].contains('*') => captures_in(pattern.parent().unwrap()),
        file => vec![file],
    };
    let captures: Vec<PathBuf> =
        rows().into_iter().filter(|row| row[1] == "quiet").flat_map(files).collect();
    let mut with_medium = Vec::new();
    for capture in &captures {
        let found = scan(capture);
        assert!(
            found.iter().all(|incident| incident["severity"] != "high"),
            "{capture:?}: {found:#?}"
        );
        with_medium.extend(found.iter().any(is_shown).then_some(capture));
    }
    println!("{} of {} quiet files have a medium incident", with_medium.len(), captures.len());
    assert!(captures.len() > 50 && with_medium.len() * 10 <= captures.len(), "{with_medium:?}");
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA"]
fn a_day_of_an_internet_facing_server_fits_on_one_screen() {
    for day in 19..=21 {
        let log = data().join(format!("captures/events/rita-beacon-2024-04-{day}.conn.log.gz"));
        let screen = Folder::new().run(&["scan", log.to_str().unwrap()]).succeeded().stdout;
        let height = screen.lines().count();
        assert!(height <= 25 && screen.contains("beacon: 73.54.23.243"), "{height}\n{screen}");
    }
}
