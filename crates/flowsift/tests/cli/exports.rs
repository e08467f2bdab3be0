//! NetFlow and IPFIX, raw and inside captures. The decoders have their own tests.

use flowsift_synth::sample;

use crate::captures::{PLAIN, Packet, gzip};
use crate::log_formats::{METERED, RECORD, assert_same, shown};
use crate::loggers::{Leg, Metered, outline};
use crate::program::{Folder, flows, pipe};

fn message(set_id: u16, body: &[u8]) -> Vec<u8> {
    let length = body.len() as u16;
    let header = [10, length + 20, 0, 0, 0, 0, 0, 1, set_id, length + 4];
    [&header.map(u16::to_be_bytes).concat(), body].concat()
}

/// Template 256 is for IPv4, and 257 for IPv6.
pub fn templates() -> Vec<u8> {
    let rest = [7, 2, 11, 2, 4, 1, 6, 1, 2, 8, 1, 8, 152, 8, 153, 8];
    let words = [&[256, 10, 8, 4, 12, 4][..], &rest, &[257, 10, 27, 16, 28, 16], &rest].concat();
    message(2, &words.into_iter().flat_map(u16::to_be_bytes).collect::<Vec<_>>())
}

pub fn data() -> Vec<Vec<u8>> {
    let record = |Leg { addresses, ports, proto, flags, packets, bytes, times, .. }: Leg<'_>| {
        let addresses = addresses.map(|text| match text.parse().unwrap() {
            std::net::IpAddr::V4(address) => address.octets().to_vec(),
            std::net::IpAddr::V6(address) => address.octets().to_vec(),
        });
        let [start, end] = times.map(|time| time.as_millisecond() as u64);
        let ports = ports.map(|port| (port as u16).to_be_bytes()).concat();
        let counts = [packets, bytes, start, end].map(u64::to_be_bytes).concat();
        let id = if addresses[0].len() == 4 { 256 } else { 257 };
        message(id, &[addresses.concat(), ports, vec![proto as u8, flags], counts].concat())
    };
    METERED.iter().flat_map(|flow| Metered(flow).legs().map(record).collect::<Vec<_>>()).collect()
}

fn captured(payloads: &[Vec<u8>]) -> Vec<u8> {
    let packet = |payload: &Vec<u8>| {
        let mut bytes = Vec::new();
        let ethernet = etherparse::PacketBuilder::ethernet2([2; 6], [4; 6]);
        let udp = ethernet.ipv4([192, 0, 2, 1], [192, 0, 2, 2], 64).udp(40_000, 2055);
        udp.write(&mut bytes, payload).unwrap();
        Packet { nanos: 1 << 60, wire_length: bytes.len() as u32, bytes }
    };
    PLAIN.pcap(&payloads.iter().map(packet).collect::<Vec<_>>())
}

#[test]
fn exports_give_the_flows_and_incidents_of_the_traffic_they_describe() {
    let messages = [vec![templates()], data()].concat();
    let (raw, capture) = (messages.concat(), captured(&messages));
    let columns = RECORD.trim_start_matches("start end");
    let as_netflow: &[&str] = &["--as", "netflow"];
    for (input, options) in [(&raw, &[][..]), (&gzip(&raw), as_netflow), (&capture, as_netflow)] {
        assert_same(outline(&flows(input, options), columns), outline(&METERED, columns));
    }
    assert_eq!(shown(&raw), shown(&sample()));
    assert_eq!(outline(&flows(&capture, &[]), "dst_port"), ["2055 "]);
}

#[test]
fn a_template_may_come_later_in_another_file() {
    let folder = Folder::new();
    folder.write("in/data", data().concat()).write("in/template", templates());
    let read = folder.run(&["flows", "in", "--format", "jsonl"]).json_lines();
    assert_eq!(read.len(), METERED.len());

    let run = folder.run(&["scan", "in/data"]).succeeded();
    let told = ["nothing to judge", "whose template never came", "IPFIX template 25"];
    assert!(told.iter().all(|words| run.stdout.contains(words)), "{run:?}");
}

#[test]
fn what_is_no_export_is_counted_or_refused() {
    let run = pipe(&sample(), &["flows", "-", "--as", "netflow"]).succeeded();
    assert!(run.stderr.contains("packets without an export"), "{}", run.stderr);
    let run = pipe(b"a,b\n1,2\n", &["flows", "-", "--as", "netflow"]);
    assert!(run.status == 2 && run.stderr.contains("nor NetFlow"), "{run:?}");

    let mut snapped = crate::captures::packets(&captured(&data()[..2]));
    snapped.iter_mut().for_each(|packet| packet.bytes.truncate(68));
    let run = pipe(&PLAIN.pcap(&snapped), &["scan", "-", "--as", "netflow"]).succeeded();
    assert!(run.stdout.contains("2 packets with an export cut short"), "{run:?}");

    let raw = [templates(), data()[..3].concat(), b"junk".to_vec()].concat();
    let run = pipe(&raw, &["scan", "-"]).succeeded();
    assert!(
        run.stdout.contains("Read 3 exported records") && run.stdout.contains("part of the input"),
        "{run:?}"
    );
    assert!(run.stderr.contains(&format!("byte {}", raw.len() - 4)), "{run:?}");
}
