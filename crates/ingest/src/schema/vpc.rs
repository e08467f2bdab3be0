//! AWS VPC flow logs.

use super::{PLAIN, Schema, first_row};
use crate::log::Field::*;

/// The default format, which CloudWatch gives without a header.
const VERSION_2: &str = "version account-id interface-id srcaddr dstaddr srcport dstport protocol \
    packets bytes start end action log-status";

pub static VPC: Schema = Schema {
    name: "vpc",
    title: "AWS VPC flow log",
    signatures: &[
        &["srcaddr", "dstaddr", "log-status"],
        &["srcaddr", "dstaddr", "interface-id"],
        &["srcaddr", "dstaddr", "start", "end", "action"],
    ],
    headerless: |reader| first_row(reader, 14)?[2].starts_with("eni-").then_some(VERSION_2),
    fields: &[
        (Start, &["start"]),
        (End, &["end"]),
        // At a gateway, the others are the gateway's own.
        (SrcIp, &["pkt-srcaddr", "srcaddr"]),
        (DstIp, &["pkt-dstaddr", "dstaddr"]),
        (SrcPort, &["srcport"]),
        (DstPort, &["dstport"]),
        (Proto, &["protocol"]),
        (PacketsOut, &["packets"]),
        (BytesOut, &["bytes"]),
        (FlagsOut, &["tcp-flags"]),
    ],
    is_one_way: true,
    identifiers: &["version", "account-id", "interface-id", "vpc-id", "subnet-id", "instance-id"],
    ..PLAIN
};
