//! Real switches' messages, decoded as tshark decodes them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use flowsift_sdn::openflow::{Counters, Envelope, Message, Reply, VERSION};

fn capture(name: &str) -> PathBuf {
    let data = std::env::var_os("FLOWSIFT_DATA").expect("FLOWSIFT_DATA names the public data");
    Path::new(&data).join("formats/openflow").join(name)
}

/// For each packet, the values of each field.
fn tshark(capture: &Path, filter: &str, fields: &[&str]) -> Vec<Vec<Vec<String>>> {
    let mut command = Command::new("tshark");
    command
        .args(["-n", "-d", "tcp.port==6633,openflow", "-T", "fields", "-Y", filter, "-r"])
        .arg(capture);
    let output = command.args(fields.iter().flat_map(|field| ["-e", field])).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let values = |cell: &str| cell.split_terminator(',').map(String::from).collect();
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines().map(|line| line.split('\t').map(values).collect()).collect()
}

/// Each direction of each connection that carries OpenFlow.
fn streams(capture: &Path) -> Vec<Vec<u8>> {
    let filter = "tcp.len > 0 && !tcp.analysis.retransmission && tcp.port in {6633, 6653}";
    let mut streams = BTreeMap::<_, Vec<u8>>::new();
    for packet in tshark(capture, filter, &["tcp.stream", "tcp.srcport", "tcp.payload"]) {
        let hex = &packet[2][0];
        let bytes =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        streams.entry((packet[0][0].clone(), packet[1][0].clone())).or_default().extend(bytes);
    }
    streams.into_values().collect()
}

fn messages(mut stream: &[u8]) -> impl Iterator<Item = Message<'_>> {
    std::iter::from_fn(move || Some(Envelope::take(&mut stream).unwrap()?.decode().unwrap()))
}

#[test]
#[ignore = "extra: needs public data and tshark"]
fn packet_ins_counters_and_features_are_those_that_tshark_reads() {
    let mut compared = BTreeMap::<&str, usize>::new();
    for name in ["lab-a-openflow.pcapng", "lab-b-openflow.pcap", "tcpdump-of13_ericsson.pcapng"] {
        let mut ours = BTreeMap::<&str, Vec<u64>>::new();
        let mut note = |field, value| ours.entry(field).or_default().push(value);
        let streams = streams(&capture(name));
        for message in streams.iter().filter(|it| it[0] == VERSION).flat_map(|it| messages(it)) {
            match message {
                Message::Features { switch, .. } => note("switch_features.datapath_id", switch),
                Message::PacketIn(packet) => {
                    assert!(packet.frame.len() <= packet.wire_length.into());
                    note("packet_in.total_len", packet.wire_length.into());
                    note("packet_in.buffer_id", packet.buffer.into());
                    note("packet_in.cookie", packet.cookie);
                }
                Message::FlowRemoved(Counters { cookie, packets, bytes }) => {
                    note("flow_removed.cookie", cookie);
                    note("flow_removed.packet_count", packets);
                    note("flow_removed.byte_count", bytes);
                }
                Message::Reply { part: Reply::Flows(all), .. } => {
                    for Counters { cookie, packets, bytes } in all {
                        note("flow_stats.cookie", cookie);
                        note("flow_stats.packet_count", packets);
                        note("flow_stats.byte_count", bytes);
                    }
                }
                Message::Error { code, .. } => note("error.code", code.into()),
                _ => {}
            }
        }
        let fields: Vec<_> = ours.keys().map(|field| format!("openflow_v4.{field}")).collect();
        let fields: Vec<_> = fields.iter().map(String::as_str).collect();
        let theirs = tshark(&capture(name), "openflow_v4", &fields);
        for (place, (field, mut values)) in ours.into_iter().enumerate() {
            let number = |text: &String| match text.strip_prefix("0x") {
                Some(hex) => u64::from_str_radix(hex, 16).unwrap(),
                None => text.parse().unwrap(),
            };
            let mut expected: Vec<_> =
                theirs.iter().flat_map(|it| &it[place]).map(number).collect();
            [&mut values, &mut expected].into_iter().for_each(|all| all.sort_unstable());
            assert_eq!(values, expected, "{name}: {field}");
            *compared.entry(field).or_default() += values.len();
        }
    }
    assert!(compared["packet_in.total_len"] > 80 && compared["flow_stats.byte_count"] > 20);
}

#[test]
#[ignore = "extra: needs public data and tshark"]
fn hellos_of_other_versions_are_told_from_ours() {
    for (name, is_spoken) in [("tcpdump-of10_s4810.pcap", false), ("ndpi-openflow.pcap", true)] {
        let streams = streams(&capture(name));
        let hello = Message::Hello { speaks_our_version: is_spoken };
        assert!(
            streams.iter().any(|stream| messages(stream).next() == Some(hello.clone())),
            "{name}"
        );
    }
}
