//! What `nfdump -o csv` and `-o json` print, from version 1.6 on, and the CIDDS sets.

use flowsift_flow::Ports;
use flowsift_flow::protocol::is_icmp;

use super::{PLAIN, Schema, Take, has_addresses_at};
use crate::Unused;
use crate::log::Field::*;
use crate::log::row::{Read, Rejection, Row};

pub static NFDUMP: Schema = Schema {
    name: "nfdump",
    title: "nfdump records",
    signatures: &[
        &["ts", "sa", "da", "pr", "ipkt"],
        &["firstSeen", "srcAddr", "dstAddr", "packets"],
        &["Date first seen", "Src IP Addr", "Dst IP Addr"],
        &["in_packets", "src4_addr"],
        &["in_packets", "src6_addr"],
    ],
    // As `nfdump -q` prints it; the further columns are of no use.
    headerless: |reader| {
        has_addresses_at(reader, 48, [3, 4])
            .then_some("ts te td sa da sp dp pr flg fwd stos ipkt ibyt opkt obyt")
    },
    fields: &[
        (Start, &["ts", "first", "t_first", "firstSeen", "Date first seen"]),
        (End, &["te", "last", "t_last", "lastSeen"]),
        (Duration, &["td", "duration"]),
        (SrcIp, &["sa", "src4_addr", "src6_addr", "srcAddr", "Src IP Addr"]),
        (SrcPort, &["sp", "src_port", "Src Pt"]),
        (DstIp, &["da", "dst4_addr", "dst6_addr", "dstAddr", "Dst IP Addr"]),
        (DstPort, &["dp", "dst_port", "Dst Pt"]),
        (Proto, &["pr", "proto"]),
        (IcmpType, &["icmp_type"]),
        (IcmpCode, &["icmp_code"]),
        (PacketsOut, &["ipkt", "in_packets", "packets"]),
        (PacketsIn, &["opkt", "out_packets"]),
        (BytesOut, &["ibyt", "in_bytes", "bytes"]),
        (BytesIn, &["obyt", "out_bytes"]),
        (FlagsOut, &["flg", "tcp_flags", "flags"]),
        (Sampled, &["sampled"]),
    ],
    is_one_way: true,
    has_varying_rows: true,
    read,
    labels: &["class", "attackType", "attackID", "attackDescription"],
    identifiers: &[
        "tr",
        "received",
        "ra",
        "nh",
        "nhb",
        "exid",
        "export_sysid",
        "label",
        "ismc",
        "odmc",
        "idmc",
        "osmc",
    ],
    is_log: true,
    ..PLAIN
};

fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let mut flow = row.flow()?;
    if flow.src_ip.is_unspecified() && flow.dst_ip.is_unspecified() {
        return Err(Rejection::Unused(Unused::NoAddresses));
    }
    row.add_icmp(&mut flow, IcmpType, IcmpCode)?;
    if let Some(proto) = flow.proto.filter(|&proto| is_icmp(proto) && flow.ports.is_none()) {
        let both = row.get(DstPort).and_then(|port| type_and_code(&port.cell.to_string()));
        flow.ports =
            both.map(|[icmp_type, code]| Ports::of_icmp(proto, icmp_type.into(), code.into()));
    }
    flow.source.is_sampled = row.count(Sampled)? == Some(1);
    row.entry(flow).map(take)
}

/// ICMP's stand in the destination port: as `3.1`, or as its two bytes.
fn type_and_code(port: &str) -> Option<[u8; 2]> {
    let dotted = || {
        let (icmp_type, code) = port.split_once('.')?;
        Some([icmp_type.parse().ok()?, code.parse().ok()?])
    };
    dotted().or_else(|| port.trim_end_matches(".0").parse().ok().map(u16::to_be_bytes))
}
