//! AWS VPC flow logs.

use flowsift_flow::protocol::tcp_flags::SYN;
use flowsift_flow::protocol::{TCP, is_reply};
use flowsift_table::Reader;

use super::{PLAIN, Schema, Take, first_row};
use crate::log::Field::*;
use crate::log::row::{Read, Row, one_way};

/// The default format, which CloudWatch gives without a header, and exports behind a timestamp.
const EXPORTED: &str = "timestamp version account-id interface-id srcaddr dstaddr srcport dstport \
    protocol packets bytes start end action log-status";

pub static VPC: Schema = Schema {
    name: "vpc",
    title: "AWS VPC flow log",
    signatures: &[
        &["srcaddr", "dstaddr", "log-status"],
        &["srcaddr", "dstaddr", "interface-id"],
        &["srcaddr", "dstaddr", "start", "end", "action"],
    ],
    headerless,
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
        (Action, &["action"]),
    ],
    is_one_way: true,
    read,
    identifiers: &["version", "account-id", "interface-id", "vpc-id", "subnet-id", "instance-id"],
    is_log: true,
    ..PLAIN
};

fn headerless(reader: &Reader) -> Option<&'static str> {
    let has_interface_at = |width, column: usize| {
        first_row(reader, width).is_some_and(|row| row[column].starts_with("eni-"))
    };
    match has_interface_at(14, 2) {
        true => EXPORTED.strip_prefix("timestamp"),
        false => has_interface_at(15, 3).then_some(EXPORTED),
    }
}

fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let flow = row.flow()?;
    // What a firewall rejects is an attempt, unless it is a reply that came too late.
    let is_rejected = row.text(Action).is_some_and(|action| action.eq_ignore_ascii_case(b"REJECT"));
    let is_attempt = is_rejected && flow.proto == Some(TCP) && !flow.ports.is_some_and(is_reply);
    take(one_way(&flow, [row.flags(FlagsOut)?.or(is_attempt.then_some(SYN)), None]));
    Ok(())
}
