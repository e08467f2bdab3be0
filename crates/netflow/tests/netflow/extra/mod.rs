//! Real exports in `FLOWSIFT_DATA`, against tshark's dissection of them.

mod tshark;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use flowsift_flow::Record;
use flowsift_flow::protocol::has_ports;
use flowsift_netflow::{Cause, Collector, Counts, recognise};
use tshark::{Datagram, Fields};

/// What exporters announce in options data or v5 headers. tshark shows it, and scales nothing.
/// A rate is for the flows of one sampler, or for all.
const ANNOUNCED_RATES: &[(&str, Option<u64>, u64)] = &[
    ("akvorado", Some(1), 30_000),
    ("akvorado-data+templates", None, 100),
    ("akvorado-mpls", None, 10),
    ("akvorado-multiplesamplingrates", Some(1), 2000),
    ("akvorado-multiplesamplingrates", Some(2), 4000),
    ("akvorado-physicalinterfaces", None, 1000),
    ("netflow5_test_juniper_mx80", None, 1000),
    ("pmacct-104-IPFIXv10-IPv6-CISCO-sampling_option", Some(1), 256),
];

/// How many of our records tshark lacks. There are no other differences.
const BEYOND_TSHARK: &[(&str, usize)] = &[
    // tshark abandons the message at the first record's 2-byte field 43, expecting an address.
    ("netflow9_test_h3c", 15),
    // tshark takes one pseudowire's Ethernet frame for something else, and finds no IP in it.
    ("akvorado-ethernet-over-mpls-with-control-word", 1),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    addresses: (IpAddr, IpAddr),
    proto: Option<u64>,
    /// Not for ICMP, whose ports tshark does not interpret.
    ports: Option<(u64, u64)>,
    /// Forward, then reverse.
    packets: Vec<u64>,
    bytes: Vec<u64>,
}

impl Row {
    fn of_record(record: &Record) -> Self {
        let legs = std::iter::once(record.forward).chain(record.reverse);
        let ports = record.ports.filter(|_| record.proto.is_none_or(has_ports));
        Self {
            addresses: (record.src_ip, record.dst_ip),
            proto: record.proto.map(u64::from),
            ports: ports.map(|ports| (ports.src.into(), ports.dst.into())),
            packets: legs.clone().filter_map(|leg| leg.packets).collect(),
            bytes: legs.filter_map(|leg| leg.bytes).collect(),
        }
    }

    fn of_flow(family: &str, flow: &Fields) -> Option<Self> {
        let sampler = flow.number("cflow.sampler_id").or(flow.number("cflow.selector_id"));
        let announced = ANNOUNCED_RATES
            .iter()
            .find(|(name, id, _)| *name == family && (id.is_none() || *id == sampler));
        let stated = ["sflow.flow_sample.sampling_rate", "cflow.sampling_interval"];
        let stated = stated.iter().find_map(|name| flow.number(name));
        let rate = stated.or(announced.map(|entry| entry.2)).unwrap_or(1).max(1);

        // tshark does not look into IPFIX's frames, nor into the tunnels in sFlow's.
        let mut frames =
            flow.all("cflow.data_link_frame_section").chain(flow.all("sflow_245.header"));
        let is_ethernet = flow.number("sflow_245.header_protocol").is_none_or(|kind| kind == 1);
        let mut row = match frames.next().filter(|_| is_ethernet) {
            Some(frame) => Self::of_packet(&tshark::ethernet_frame(&tshark::unhex(frame)))?,
            None if flow.number("sflow_245.sampletype").is_some() => Self::of_packet(flow)?,
            None => Self::of_netflow(flow)?,
        };
        row.packets.iter_mut().chain(&mut row.bytes).for_each(|count| *count *= rate);
        row.ports = row.ports.filter(|_| row.proto.is_none_or(|proto| has_ports(proto as u8)));
        Some(row)
    }

    fn of_netflow(flow: &Fields) -> Option<Self> {
        let addresses = |prefix: &'static str| {
            let names = [prefix.to_owned(), format!("{prefix}v6")];
            let fields = flow.0.iter().filter(move |field| names.contains(&field.0));
            fields.map(|field| field.1.parse::<IpAddr>().unwrap())
        };
        let pairs: Vec<_> = addresses("cflow.srcaddr").zip(addresses("cflow.dstaddr")).collect();
        let in_use = pairs.iter().find(|(src, dst)| !src.is_unspecified() || !dst.is_unspecified());
        // tshark gives a reverse element the name of its forward one.
        let counts = |unit: &str| {
            let named = |prefix: &str| -> Vec<u64> {
                flow.all(&format!("cflow.{prefix}{unit}")).map(|n| n.parse().unwrap()).collect()
            };
            let firewall = [named("initiator_"), named("responder_")].concat();
            let kinds = [named(""), firewall, named("permanent_"), named("post_")];
            let counted = kinds.into_iter().find(|counts| !counts.is_empty()).unwrap_or_default();
            if counted == [0] && !named("post_").is_empty() { named("post_") } else { counted }
        };
        Some(Self {
            addresses: *in_use.or(pairs.first())?,
            proto: flow.number("cflow.protocol"),
            ports: flow.number("cflow.srcport").zip(flow.number("cflow.dstport")),
            packets: counts("packets"),
            bytes: counts("octets"),
        })
    }

    /// The innermost IP header, as the meter has it, but not one that an ICMP error quotes.
    fn of_packet(packet: &Fields) -> Option<Self> {
        let fields = packet.0.iter().take_while(|field| !field.0.starts_with("icmp"));
        let fields: Vec<_> = fields.cloned().collect();
        let start = fields.iter().rposition(|field| field.0 == "ip" || field.0 == "ipv6")?;
        let (family, inner) = (&fields[start].0, Fields(fields[start..].to_vec()));
        let address = |end| inner.all(&format!("{family}.{end}")).next()?.parse().ok();
        let port = |end| {
            ["tcp", "udp"].iter().find_map(|proto| inner.number(&format!("{proto}.{end}port")))
        };
        Some(Self {
            addresses: address("src").zip(address("dst"))?,
            proto: inner.number("ip.proto").or(inner.number("ipv6.nxt")),
            ports: port("src").zip(port("dst")),
            packets: vec![1],
            bytes: vec![inner.number("ip.len").or(inner.number("ipv6.plen").map(|n| n + 40))?],
        })
    }
}

/// Templates and data from one exporter are in files whose names begin alike.
fn family(file: &Path) -> String {
    let name = file.file_stem().unwrap().to_str().unwrap();
    let is_whole = file.parent().unwrap().ends_with("sflow") || name.contains('+');
    let kinds = ["-data.", "-template", "-options", "_data", "_tpl", "_opttpl"];
    let end = kinds.iter().filter_map(|kind| format!("{name}.").find(kind)).min();
    name[..end.filter(|_| !is_whole).unwrap_or(name.len())].to_owned()
}

fn decode<'a>(datagrams: impl IntoIterator<Item = &'a Datagram>) -> (Vec<Record>, Counts) {
    let (mut collector, mut records) = (Collector::default(), Vec::new());
    for Datagram { exporter, received, payload } in datagrams {
        assert!(recognise(payload).is_some(), "{payload:02x?}");
        collector.decode(*exporter, *received, payload, &mut records).unwrap();
    }
    collector.finish(&mut records);
    records.sort_by_key(|record| (Row::of_record(record), record.start, record.end));
    (records, collector.counts().clone())
}

/// Checks each exporter's files against tshark, and then that a whole folder in name order gives
/// just the same. Returns its records, packets and bytes, and its sets with no template.
fn check_folder(name: &str) -> [u64; 4] {
    let data = std::env::var_os("FLOWSIFT_DATA").expect("FLOWSIFT_DATA names the public data");
    let folder = Path::new(&data).join("formats").join(name).read_dir().unwrap();
    let mut paths: Vec<PathBuf> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let files: Vec<_> = paths.iter().map(|path| (family(path), tshark::datagrams(path))).collect();
    let mut families = BTreeMap::<&str, Vec<&Datagram>>::new();
    for (family, datagrams) in &files {
        families.entry(family).or_default().extend(datagrams);
    }

    let mut apart = Vec::new();
    for (family, datagrams) in families {
        let (records, _) = decode(datagrams.iter().copied());
        let mut exporters = BTreeMap::<IpAddr, Vec<&Datagram>>::new();
        for datagram in datagrams {
            exporters.entry(datagram.exporter).or_default().push(datagram);
        }
        let flows = exporters.values().flat_map(|datagrams| tshark::flows(datagrams));
        let mut expected: Vec<_> = flows.filter_map(|flow| Row::of_flow(family, &flow)).collect();
        expected.sort();
        let ours: Vec<_> = records.iter().map(Row::of_record).collect();
        let unseen =
            BEYOND_TSHARK.iter().find(|entry| entry.0 == family).map_or(0, |entry| entry.1);
        assert_eq!(ours.len(), expected.len() + unseen, "{family}");
        let mut rest = ours.iter();
        for row in &expected {
            assert!(rest.any(|ours| ours == row), "{family}: {row:?} is not among {ours:#?}");
        }
        apart.extend(records);
    }

    let (together, counts) = decode(files.iter().flat_map(|(_, datagrams)| datagrams));
    apart.sort_by_key(|record| (Row::of_record(record), record.start, record.end));
    assert_eq!(together, apart);
    let rows: Vec<_> = together.iter().map(Row::of_record).collect();
    let packets = rows.iter().flat_map(|row| &row.packets).sum();
    let bytes = rows.iter().flat_map(|row| &row.bytes).sum();
    [counts.records, packets, bytes, counts.of(Cause::NoTemplate)]
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA and tshark"]
fn netflow_captures_match_tshark() {
    assert_eq!(check_folder("netflow"), [977, 631_523, 314_317_340, 23]);
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA and tshark"]
fn sflow_captures_match_tshark() {
    assert_eq!(check_folder("sflow"), [37, 15_622, 10_590_185, 0]);
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA and tshark"]
fn raw_messages_match_tshark() {
    assert_eq!(check_folder("netflow-datagrams"), [457, 39_516, 13_521_235, 7]);
}
