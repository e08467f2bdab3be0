//! The Westermo network traffic data set, from ICSFlowGenerator. It has no ports.

use flowsift_flow::protocol::tcp_flags::{ACK, SYN};

use super::{PLAIN, Schema, Take};
use crate::entry::Entry;
use crate::log::Field::*;
use crate::log::row::{Read, Row, Value, settle_state};

pub static WESTERMO: Schema = Schema {
    name: "westermo",
    title: "Westermo flows",
    signatures: &[&["sAddress", "rAddress", "sPackets", "rPackets"]],
    fields: &[
        (Start, &["start"]),
        (End, &["end"]),
        (SrcIp, &["sIPs", "sAddress"]),
        (DstIp, &["rIPs", "rAddress"]),
        (Proto, &["protocol"]),
        (PacketsOut, &["sPackets"]),
        (PacketsIn, &["rPackets"]),
        (BytesOut, &["sBytesSum"]),
        (BytesIn, &["rBytesSum"]),
        (PayloadOut, &["sPayloadSum"]),
        (PayloadIn, &["rPayloadSum"]),
    ],
    // Each side's flags, from the lowest bit up.
    further_columns: || {
        "sFinRate sSynRate sRstRate sPshRate sAckRate rFinRate rSynRate rRstRate rPshRate rAckRate"
            .split(' ')
            .collect()
    },
    read,
    // The first marks the attacker's own traffic; the IT labels mark all traffic during an event.
    labels: &["NST_M_Label", "NST_B_Label", "IT_M_Label", "IT_B_Label"],
    identifiers: &["sMACs", "rMACs", "startOffset", "endOffset"],
    family: |class| class.trim_end_matches(['1', '2']).trim_end_matches("-DUPLICATION"),
    harmless: &["GOOD-SSH"],
    ..PLAIN
};

/// A row is half a second of all the traffic between two hosts, with the lower address first.
fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let mut flow = row.flow()?;
    let (mut flags, mut has_asked) = ([0; 2], [false; 2]);
    for (side, bit) in (0..2).flat_map(|side| (0..5).map(move |bit| (side, bit))) {
        let share =
            row.at(row.mapping.first_further + 5 * side + bit).map_or(Ok(None), Value::number)?;
        flags[side] |= u8::from(share > Some(0.0)) << bit;
        // Only a client sends a SYN without an ACK.
        has_asked[side] |= 1 << bit == ACK && flags[side] & SYN != 0 && share < Some(1.0);
    }
    if has_asked == [false, true] || flow.outbound.packets.get() == Some(0) {
        (flow.src_ip, flow.dst_ip) = (flow.dst_ip, flow.src_ip);
        (flow.outbound, flow.inbound) = (flow.inbound, flow.outbound);
        flags.reverse();
    }
    settle_state(&mut flow, flags.map(Some));
    take(Entry::Flow(flow));
    Ok(())
}
