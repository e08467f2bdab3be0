//! The capture rows of `scan-cases.tsv`: real attacks that must rank, and quiet captures.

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
    let events: Vec<_> = rows()
        .into_iter()
        .filter(|row| row[1] != "quiet" && is_capture(Path::new(&row[0])))
        .collect();
    assert!(events.len() >= 4);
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
    let events: Vec<_> =
        events().into_iter().map(|row| (times(&data().join(&row[0]))[0], row)).collect();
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
fn ordinary_captures_stay_quiet() {
    let folders = rows()
        .into_iter()
        .filter(|row| row[1] == "quiet" && row[0].contains('*'))
        .map(|row| data().join(&row[0]));
    let captures: Vec<PathBuf> =
        folders.flat_map(|pattern| captures_in(pattern.parent().unwrap())).collect();
    let mut with_medium = Vec::new();
    for capture in &captures {
        let found = scan(capture);
        assert!(
            found.iter().all(|incident| incident["severity"] != "high"),
            "{capture:?}: {found:#?}"
        );
        with_medium.extend(found.iter().any(is_shown).then_some(capture));
    }
    println!("{} of {} quiet captures have a medium incident", with_medium.len(), captures.len());
    assert!(captures.len() > 50 && with_medium.len() * 10 <= captures.len(), "{with_medium:?}");
}
