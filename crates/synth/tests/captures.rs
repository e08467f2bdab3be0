//! Reads the generated captures back, and checks what their users rely on.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::net::{IpAddr, SocketAddr};
use std::process::Command;

use etherparse::{LaxNetSlice, LaxSlicedPacket, TransportSlice};
use flate2::read::GzDecoder;
use flowsift_synth::{CASES, Case, Loudness, inbound_noise, sample, write_one_packet_flows};

struct Record<'a> {
    micros: u64,
    wire_len: u32,
    stored: &'a [u8],
}

fn records(pcap: &[u8]) -> Vec<Record<'_>> {
    let (mut rest, mut records) = (&pcap[24..], Vec::new());
    while !rest.is_empty() {
        let word = |index: usize| u32::from_le_bytes(rest[4 * index..][..4].try_into().unwrap());
        let (stored, after) = rest[16..].split_at(word(2) as usize);
        let micros = u64::from(word(0)) * 1_000_000 + u64::from(word(1));
        records.push(Record { micros, wire_len: word(3), stored });
        rest = after;
    }
    records
}

fn addresses(record: &Record) -> [IpAddr; 2] {
    match LaxSlicedPacket::from_ethernet(record.stored).unwrap().net.unwrap() {
        LaxNetSlice::Ipv4(ip) => [ip.header().source().into(), ip.header().destination().into()],
        LaxNetSlice::Ipv6(ip) => [ip.header().source().into(), ip.header().destination().into()],
        LaxNetSlice::Arp(_) => panic!("not IP"),
    }
}

fn is_reserved(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => {
            let is_benchmark = matches!(ip.octets(), [198, 18 | 19, ..]);
            ip.is_private() || ip.is_documentation() || ip.is_multicast() || is_benchmark
        }
        IpAddr::V6(ip) => ip.is_unique_local() || ip.segments()[..2] == [0x2001, 0xdb8],
    }
}

#[test]
fn every_case_is_ordered_small_and_among_reserved_addresses() {
    for (case, loudness) in CASES.iter().flat_map(|case| Loudness::ALL.map(|level| (case, level))) {
        let generated = case.generate(3, loudness, loudness == Loudness::Loud);
        let (records, label) = (records(&generated.pcap), format!("{} {loudness:?}", case.name));
        assert!((1..150_000).contains(&records.len()), "{label}: {} packets", records.len());
        assert!(records.is_sorted_by_key(|record| record.micros), "{label}");
        let hosts: HashSet<_> = records.iter().flat_map(addresses).collect();
        assert!(hosts.iter().all(|&ip| is_reserved(ip)), "{label}");
        assert!(generated.src.iter().chain(&generated.dst).all(|ip| hosts.contains(ip)), "{label}");
    }
}

#[test]
fn the_seed_decides_the_bytes() {
    for case in CASES {
        let pcap =
            |seed| Case::named(case.name).unwrap().generate(seed, Loudness::Faint, false).pcap;
        assert!(pcap(1) == pcap(1), "{}", case.name);
        assert!(pcap(1) != pcap(2), "{}", case.name);
    }
}

#[test]
fn background_only_adds_packets() {
    let case = Case::named("ssh-guessing").unwrap();
    let [alone, amid] = [false, true].map(|office| case.generate(5, Loudness::Faint, office).pcap);
    let amid: HashSet<_> =
        records(&amid).iter().map(|record| (record.micros, record.stored)).collect();
    assert!(amid.len() > 10_000);
    assert!(records(&alone).iter().all(|record| amid.contains(&(record.micros, record.stored))));
}

#[test]
fn sequence_numbers_account_for_the_omitted_payload() {
    let pcap = Case::named("passive-ftp").unwrap().generate(1, Loudness::Faint, false).pcap;
    let mut next_seq = HashMap::new();
    for record in records(&pcap) {
        let packet = LaxSlicedPacket::from_ethernet(record.stored).unwrap();
        let Some(TransportSlice::Tcp(tcp)) = packet.transport else { panic!("not TCP") };
        let [src, dst] = addresses(&record);
        let from = SocketAddr::new(src, tcp.source_port());
        let to = SocketAddr::new(dst, tcp.destination_port());
        if tcp.ack() {
            assert_eq!(tcp.acknowledgment_number(), next_seq[&(to, from)]);
        }
        let len = record.wire_len - record.stored.len() as u32 + u32::from(tcp.syn() || tcp.fin());
        let expected = next_seq.insert((from, to), tcp.sequence_number().wrapping_add(len));
        assert_eq!(expected, (!tcp.syn()).then_some(tcp.sequence_number()));
    }
}

#[test]
fn inbound_noise_has_hundreds_of_sources() {
    let generated = inbound_noise(1);
    let sources: HashSet<_> = records(&generated.pcap).iter().map(|r| addresses(r)[0]).collect();
    assert!(sources.len() > 500 && sources.contains(&generated.src.unwrap()));
}

#[test]
fn one_packet_flows_stay_distinct_once_addresses_repeat() {
    let mut pcap = Vec::new();
    write_one_packet_flows(&mut pcap, 300_000).unwrap();
    let records = records(&pcap);
    let addresses_and_ports: HashSet<_> = records.iter().map(|r| &r.stored[26..38]).collect();
    assert_eq!(addresses_and_ports.len(), 300_000);
    assert_eq!(records[100_000].micros - records[0].micros, 1_000_000);
}

#[test]
fn the_command_writes_a_small_gzipped_sample() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sample.pcap.gz");
    let mut command = Command::new(env!("CARGO_BIN_EXE_flowsift-synth"));
    assert!(command.args(["sample", "-o"]).arg(&path).status().unwrap().success());
    let (gzip, mut pcap) = (std::fs::read(path).unwrap(), Vec::new());
    GzDecoder::new(&gzip[..]).read_to_end(&mut pcap).unwrap();
    assert!(gzip.len() < 250_000, "{} bytes", gzip.len());
    assert!(pcap == sample());
}
