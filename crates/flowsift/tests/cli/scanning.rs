//! What `scan` says, and how its options change that.

use flowsift_synth::{Case, Loudness, inbound_noise, sample};
use serde_json::Value;

use crate::captures::{PLAIN, Packet, case, packets};
use crate::program::{Folder, incidents, is_shown, pipe};

fn shown_kinds(capture: &[u8], options: &[&str]) -> Vec<String> {
    let mut kinds: Vec<String> = incidents(capture, options)
        .iter()
        .filter(|incident| is_shown(incident))
        .map(|incident| text(incident, "kind"))
        .collect();
    kinds.sort();
    kinds
}

fn text(incident: &Value, field: &str) -> String {
    incident[field].as_str().unwrap().into()
}

#[test]
fn the_readme_shows_what_the_committed_sample_gives() {
    let committed = include_bytes!("../../../../samples/synthetic-office.pcap.gz");
    let mut unpacked = Vec::new();
    std::io::copy(&mut flate2::read::GzDecoder::new(&committed[..]), &mut unpacked).unwrap();
    assert!(unpacked == sample(), "make it again, as samples/README.md says");

    let output = pipe(committed, &["scan", "-"]).succeeded().stdout;
    let excerpt = include_str!("../../../../README.md")
        .split("```text\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    assert!(excerpt.starts_with("Verdict"));
    for line in excerpt.lines().filter(|line| line.trim() != "...") {
        assert!(output.contains(line), "{line}\nis not in\n{output}");
    }
}

#[test]
fn outcomes_say_what_answered_and_whether_a_login_worked() {
    let found = incidents(&sample(), &[]);
    let of_kind = |kind: &str| found.iter().find(|incident| incident["kind"] == kind).unwrap();
    assert_eq!(of_kind("scan")["outcome"], "3 answered: 22/tcp, 80/tcp and 443/tcp");
    assert!(of_kind("scan")["dst_port"].is_null());
    assert!(text(of_kind("beacon"), "server_name").ends_with(".example"));
    for (name, outcome) in
        [("ssh-break-in", "a login seems to have worked"), ("ssh-guessing", "no login seems")]
    {
        assert!(
            text(&incidents(&case(name, true).pcap, &[])[0], "outcome").starts_with(outcome),
            "{name}"
        );
    }
}

#[test]
fn a_population_gives_the_usual_range_and_lifts_the_score() {
    let [alone, among_others] = [false, true]
        .map(|background| incidents(&case("internet-sweep", background).pcap, &[]).remove(0));
    assert!(text(&alone["reasons"][0], "text").contains("ordinary traffic stays under"));
    assert!(text(&among_others["reasons"][0], "text").contains("hosts here usually contact"));
    assert!(among_others["score"].as_f64() > alone["score"].as_f64());
    assert_eq!(alone["id"], among_others["id"]);
}

#[test]
fn inbound_noise_is_one_incident_below_the_outbound_beacon() {
    for seed in 0..3 {
        let generated = inbound_noise(seed);
        let shown: Vec<Value> =
            incidents(&generated.pcap, &[]).into_iter().filter(is_shown).collect();
        let [beacon, noise] = &shown[..] else { panic!("{shown:#?}") };
        assert!(
            beacon["kind"] == "beacon" && beacon["src_ip"] == generated.src.unwrap().to_string()
        );
        assert!(
            noise["kind"] == "scan" && noise["src_ip"].is_null() && noise["dst_ip"].is_string()
        );
    }
}

#[test]
fn shifting_a_capture_in_time_changes_no_score() {
    let scores = |capture: &[u8]| {
        incidents(capture, &[])
            .iter()
            .map(|incident| (text(incident, "id"), incident["score"].clone()))
            .collect::<Vec<_>>()
    };
    let mut shifted = packets(&sample());
    let first = shifted[0].nanos;
    shifted.iter_mut().for_each(|packet| packet.nanos -= first);
    assert_eq!(scores(&PLAIN.pcap(&shifted)), scores(&sample()));
}

#[test]
fn a_quiet_capture_says_what_was_read_and_what_limits_the_verdict() {
    let office = packets(&case("office", true).pcap);
    let verdict = |packets: &[_]| {
        pipe(&PLAIN.pcap(packets), &["scan", "-", "--fail-on", "medium"]).succeeded().stdout
    };
    let whole = verdict(&office);
    assert!(
        whole.contains("nothing unusual")
            && whole.contains("packets in")
            && !whole.contains("What limits"),
        "{whole}"
    );
    assert!(verdict(&office[..300]).contains("too short"));

    let mut one_way = office.clone();
    one_way.retain(|packet| packet.bytes[26..30] < packet.bytes[30..34]);
    let one_sided = verdict(&one_way);
    assert!(
        one_sided.contains("nothing unusual") && one_sided.contains("one-sided"),
        "{one_sided}"
    );

    let mut jumping = office;
    jumping[..2000].iter_mut().for_each(|packet| packet.nanos += 400 * 86_400 * 1_000_000_000);
    assert!(verdict(&jumping).contains("the clock jumps (1 time)"));
}

#[test]
fn fail_on_sets_the_exit_status() {
    let beacon = case("named-beacon", false).pcap;
    let status = |options: &[&str]| pipe(&beacon, &[&["scan", "-"], options].concat()).status;
    assert_eq!(
        [
            status(&[]),
            status(&["--fail-on", "high"]),
            status(&["--fail-on", "MEDIUM"]),
            status(&["--fail-on", "low"])
        ],
        [0, 0, 1, 1]
    );
    assert_eq!(status(&["--fail-on", "low", "--allow", "443"]), 0);
}

#[test]
fn local_networks_turn_an_upload_into_a_backup() {
    let upload = case("bulk-upload", false);
    assert_eq!(shown_kinds(&upload.pcap, &[]), ["exfiltration"]);
    assert!(
        shown_kinds(
            &upload.pcap,
            &["--local", &format!("2001:db8::/32, {}/24", upload.dst.unwrap())]
        )
        .is_empty()
    );
    assert!(
        pipe(&upload.pcap, &["scan", "-", "--local", "10.0.0/8"])
            .stderr
            .contains("'10.0.0/8' is not an address")
    );
}

#[test]
fn the_allow_list_hides_by_address_port_and_name() {
    let found = incidents(&sample(), &[]);
    let guess = found.iter().find(|incident| incident["kind"] == "brute-force").unwrap();
    let name =
        text(found.iter().find(|incident| incident["kind"] == "beacon").unwrap(), "server_name");
    let (intruder, server) = (text(guess, "src_ip"), text(guess, "dst_ip"));
    let domain = name.split_once('.').unwrap().1;
    let all = "beacon brute-force scan";
    let rules = [
        (intruder.clone(), "beacon"),
        (format!("{server}/32"), "beacon"),
        (format!("from {server}"), all),
        (format!("FROM {intruder} TO {server} PORT 22"), "beacon scan"),
        (format!("{server}:22"), "beacon scan"),
        ("22/tcp, 443".into(), "scan"),
        ("udp/22".into(), all),
        (format!("*.{}", domain.to_uppercase()), "brute-force scan"),
        (domain[1..].into(), all),
        (format!("{intruder};{domain}"), all),
    ];
    for (rule, left) in rules {
        assert_eq!(shown_kinds(&sample(), &["--allow", &rule]).join(" "), left, "{rule}");
    }

    let list = format!("\u{feff}# Scanner\r\n\r\n  {intruder}  # ours\r\n{domain}\r\n");
    let folder = Folder::new();
    folder.write("in.pcap", sample()).write("typo.txt", "# hosts\n10.0.0.1\n10.0.0.256\n");
    for saved in
        [list.as_bytes().to_vec(), list.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        let run = folder
            .write("allow.txt", saved)
            .run(&["scan", "in.pcap", "--allow-list", "allow.txt"])
            .succeeded();
        assert!(
            run.stdout.contains("nothing unusual")
                && run.stdout.contains("Hidden by the allow-list: 3 incidents"),
            "{run:?}"
        );
    }
    let run = folder.run(&["scan", "in.pcap", "--allow-list", "typo.txt"]);
    assert!(run.status == 2 && run.stderr.contains("typo.txt, line 3: '10.0.0.256'"), "{run:?}");
}

/// A case's packets, with its source and destination replaced and its start delayed.
fn restaged(name: &str, src: [u8; 4], dst: [u8; 4], delay_seconds: u64) -> Vec<Packet> {
    let generated = Case::named(name).unwrap().generate(1, Loudness::Loud, false);
    let mut packets = packets(&generated.pcap);
    let first = packets[0].nanos;
    for packet in &mut packets {
        packet.nanos = packet.nanos - first + delay_seconds * 1_000_000_000;
        for address in packet.bytes[26..34].as_chunks_mut::<4>().0 {
            *address = if generated.src == Some((*address).into()) { src } else { dst };
        }
    }
    packets
}

#[test]
fn separate_attacks_on_one_victim_stay_separate() {
    let victim = [10, 0, 0, 1];
    let mut packets = [
        restaged("syn-scan", [10, 0, 1, 1], victim, 0),
        restaged("syn-scan", [10, 0, 1, 2], victim, 1),
        restaged("syn-flood", [10, 0, 1, 3], victim, 1000),
        restaged("udp-flood", [10, 0, 1, 4], victim, 5000),
    ]
    .concat();
    packets.sort_by_key(|packet| packet.nanos);
    let mut found: Vec<_> = incidents(&PLAIN.pcap(&packets), &[])
        .iter()
        .map(|incident| text(incident, "src_ip") + " " + &text(incident, "kind"))
        .collect();
    found.sort();
    assert_eq!(found, ["10.0.1.1 scan", "10.0.1.2 scan", "10.0.1.3 flood", "10.0.1.4 flood"]);
}

#[test]
fn a_scanner_that_takes_one_host_after_another_is_one_incident() {
    let packets: Vec<_> = (0..6)
        .flat_map(|step| {
            restaged("connect-scan", [10, 0, 1, 1], [10, step, 0, 1], 600 * u64::from(step))
        })
        .collect();
    let found = incidents(&PLAIN.pcap(&packets), &[]);
    assert!(
        found.len() == 1 && text(&found[0], "summary").contains("across 6 hosts"),
        "{found:#?}"
    );
}

#[test]
fn guessing_on_an_odd_port_is_found_between_public_addresses() {
    let packets = restaged("ssh-odd-port", [198, 51, 100, 7], [203, 0, 113, 9], 0);
    assert_eq!(shown_kinds(&PLAIN.pcap(&packets), &[]), ["brute-force"]);
}

#[test]
fn top_cuts_the_list_of_traffic_incidents() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/synthetic-office.pcap.gz");
    let folder = crate::program::Folder::new();
    let listed = |top| folder.run(&["scan", sample, "--format", "json", "--top", top]).json_lines();
    assert_eq!(listed("2"), listed("100")[..2]);
    assert!(folder.run(&["scan", sample, "--top", "1"]).stdout.contains("beyond --top"));
    assert_eq!(folder.run(&["scan", sample, "--contamination", "1%"]).status, 2);
}
