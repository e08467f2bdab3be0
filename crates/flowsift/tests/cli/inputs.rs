//! However a capture was saved, it gives the same flows; and bad input is explained.

use flowsift_synth::sample;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::captures::{Layout, PLAIN, gzip, packets, zstd};
use crate::program::{Folder, flows, pipe};

fn csv(capture: &[u8]) -> String {
    pipe(capture, &["flows", "-"]).succeeded().stdout
}

fn packet_count(flows: &[serde_json::Value]) -> u64 {
    flows
        .iter()
        .map(|flow| flow["packets_out"].as_u64().unwrap() + flow["packets_in"].as_u64().unwrap())
        .sum()
}

#[test]
fn every_container_gives_the_same_flows() {
    let (packets, expected) = (packets(&sample()), csv(&sample()));
    assert!(expected.lines().count() > 500);
    for (big_endian, nanoseconds) in [(false, false), (false, true), (true, false), (true, true)] {
        let layout = Layout { big_endian, nanoseconds };
        for file in [layout.pcap(&packets), layout.pcapng(&packets)] {
            for saved in [gzip(&file), zstd(&file), file] {
                assert!(
                    csv(&saved) == expected,
                    "big-endian {big_endian}, nanoseconds {nanoseconds}"
                );
            }
        }
    }
}

#[test]
fn files_joined_end_to_end_are_one_capture() {
    let packets = packets(&sample());
    let (early, late) = packets.split_at(3000);
    let swapped = Layout { big_endian: true, nanoseconds: true };
    let joined = [
        [PLAIN.pcap(early), swapped.pcap(late)],
        [PLAIN.pcapng(early), swapped.pcapng(late)],
        [gzip(&PLAIN.pcap(early)), gzip(&PLAIN.pcap(late))],
        [zstd(&PLAIN.pcapng(early)), zstd(&PLAIN.pcapng(late))],
    ];
    assert!(joined.iter().all(|parts| csv(&parts.concat()) == csv(&sample())));
}

#[test]
fn rotated_files_are_one_stream_whatever_their_names() {
    let (folder, packets) = (Folder::new(), packets(&sample()));
    for (index, part) in packets.chunks(500).enumerate() {
        // A ring buffer that has wrapped around.
        let file = PLAIN.pcap(part);
        folder.write(
            &format!("ring/{}/cap{}", index % 2, (index + 5) % 14),
            if index % 3 == 0 { gzip(&file) } else { file },
        );
    }
    folder.write("ring/notes.txt", "taken on Monday");
    #[cfg(unix)]
    std::os::unix::fs::symlink("rotated-away", folder.path("ring/latest")).unwrap();
    #[cfg(not(unix))]
    folder.write("ring/latest", "");
    let run = folder.run(&["flows", "ring", "ring/0/cap5"]).succeeded();
    assert!(run.stdout == csv(&sample()));
    assert!(run.stderr.contains("skipped 2 files"), "{}", run.stderr);
    assert!(run.stderr.contains("from 14 files"), "{}", run.stderr);
}

#[test]
fn the_two_sides_of_a_tap_are_interleaved() {
    let mut packets = packets(&sample());
    packets.dedup_by_key(|packet| packet.nanos);
    let (one_way, other_way): (Vec<_>, Vec<_>) =
        packets.iter().cloned().partition(|packet| packet.bytes[26..30] < packet.bytes[30..34]);
    let folder = Folder::new();
    folder.write("a", PLAIN.pcap(&one_way)).write("b", PLAIN.pcap(&other_way));
    assert!(folder.run(&["flows", "a", "b"]).succeeded().stdout == csv(&PLAIN.pcap(&packets)));
}

#[test]
fn a_cut_off_capture_yields_its_whole_packets_and_a_warning() {
    let packets = &packets(&sample())[..1000];
    for file in [PLAIN.pcap(packets), PLAIN.pcapng(packets)] {
        let run = pipe(&file[..file.len() - 7], &["flows", "-", "--format", "jsonl"]);
        assert!(
            run.stderr.contains("warning: standard input: the capture is cut off"),
            "{}",
            run.stderr
        );
        assert_eq!(packet_count(&run.json_lines()), 999);
    }
    let whole = sample();
    for compressed in [gzip(&whole), zstd(&whole)] {
        let run =
            pipe(&compressed[..compressed.len() * 3 / 4], &["flows", "-", "--format", "jsonl"]);
        assert!(run.stderr.contains("cut off"), "{}", run.stderr);
        assert!(packet_count(&run.json_lines()) > 3000);
    }
}

#[test]
fn damage_is_reported_with_its_place() {
    let packets = packets(&sample());
    let mut file = PLAIN.pcap(&packets);
    let place = PLAIN.pcap(&packets[..4000]).len();
    file[place + 8..][..4].fill(0x7F);
    let run = pipe(&file, &["scan", "-"]).succeeded();
    assert!(
        run.stderr.contains(&format!("damaged at byte {place}, after packet 4000")),
        "{}",
        run.stderr
    );
    assert!(run.stdout.contains("part of the input is cut off, damaged"));
}

#[test]
fn undecodable_packets_are_counted_by_cause() {
    let mut packets = packets(&sample())[..10].to_vec();
    packets[0].bytes[12..14].copy_from_slice(&[8, 6]);
    packets[1].bytes.truncate(20);
    packets[2].bytes.truncate(25);
    packets[3].bytes[14] = 0x42;
    let run = pipe(&PLAIN.pcap(&packets), &["flows", "-", "--format", "jsonl"]);
    assert!(
        run.stderr.contains("1 not IP, 2 cut off inside a header, 1 with a malformed header"),
        "{}",
        run.stderr
    );
    assert_eq!(packet_count(&run.json_lines()), 6);
}

#[test]
fn an_unknown_link_type_is_named_and_gives_no_verdict() {
    let mut file = sample();
    file[20] = 187;
    let run = pipe(&file, &["scan", "-"]).succeeded();
    assert!(run.stderr.contains("link type 187 is not supported"), "{}", run.stderr);
    assert!(run.stdout.contains("nothing to judge") && !run.stdout.contains("nothing unusual"));
}

#[test]
fn a_wrong_file_gets_one_line_that_says_what_it_is() {
    let cases = [
        (Vec::new(), "is empty"),
        (gzip(b""), "is empty"),
        (zstd(b"just some words"), "is text"),
        (b"%PDF-1.7\n".to_vec(), "is in pdf format"),
        (vec![0; 4000], "is no table (it is binary"),
        ([&gzip(b"")[..10], &[0xFF; 50]].concat(), "is a damaged compressed file"),
    ];
    for (content, expected) in cases {
        let run = Folder::new().write("input.pcap", content).run(&["scan", "input.pcap"]);
        assert_eq!(
            (run.status, run.stdout.as_str(), run.stderr.lines().count()),
            (2, "", 1),
            "{run:?}"
        );
        assert!(
            run.stderr.contains(&format!("input.pcap: {expected}"))
                && run.stderr.contains("pcap and pcapng"),
            "{run:?}"
        );
    }
    let folder = Folder::new();
    folder.write("notes/a.txt", "words");
    assert!(
        folder.run(&["flows", "notes"]).stderr.contains("notes: holds nothing to read as flows")
    );
    let missing = folder.run(&["flows", "gone\x1b[2J.pcap"]);
    assert!(missing.status == 2 && missing.stderr.contains("gone\\u{1b}[2J.pcap: "), "{missing:?}");
}

#[test]
fn a_capture_without_packets_has_no_flows_and_no_verdict() {
    assert!(flows(&PLAIN.pcap(&[]), &[]).is_empty());
    assert!(
        pipe(&PLAIN.pcapng(&[]), &["scan", "-"]).succeeded().stdout.contains("holds no packets")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_corruption_crashes_the_program(is_pcapng: bool, is_scan: bool, edits in prop::collection::vec((0..6000usize, any::<u8>()), 1..30)) {
        static START: std::sync::LazyLock<Vec<crate::captures::Packet>> = std::sync::LazyLock::new(|| packets(&sample())[..200].to_vec());
        let mut file = if is_pcapng { PLAIN.pcapng(&START) } else { PLAIN.pcap(&START) };
        edits.into_iter().for_each(|(place, byte)| file[place] = byte);
        let run = pipe(&file, if is_scan { &["scan", "-"] } else { &["flows", "-", "--per-second"] });
        prop_assert!(matches!(run.status, 0 | 2), "{}", run.stderr);
    }
}
