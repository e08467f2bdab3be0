//! Argus flows as `ra` prints them: the binetflow files of CTU-13 and Slips.

use flowsift_flow::protocol::{TCP, is_icmp};
use flowsift_flow::{Flow, Ports, State};

use super::{PLAIN, Schema, Take, keep_ip_bytes};
use crate::entry::Entry;
use crate::log::Field::{self, *};
use crate::log::row::{Read, Row, settle_state};
use crate::log::values::flags_from_letters;

pub static ARGUS: Schema = Schema {
    name: "argus",
    title: "Argus flows",
    signatures: &[&["StartTime", "SrcAddr", "DstAddr", "Sport", "Dport"]],
    fields: &[
        (Start, &["StartTime"]),
        (End, &["LastTime"]),
        (Duration, &["Dur"]),
        (SrcIp, &["SrcAddr"]),
        (SrcPort, &["Sport"]),
        (DstIp, &["DstAddr"]),
        (DstPort, &["Dport"]),
        (Proto, &["Proto"]),
        (PacketsOut, &["SrcPkts"]),
        (PacketsIn, &["DstPkts"]),
        (BytesOut, &["SrcBytes"]),
        (BytesIn, &["DstBytes"]),
        (PayloadOut, &["SAppBytes"]),
        (PayloadIn, &["DAppBytes"]),
        (TotalPackets, &["TotPkts"]),
        (TotalBytes, &["TotBytes"]),
        (Field::State, &["State"]),
        (Direction, &["Dir"]),
    ],
    read,
    class: |label| {
        // CTU-13 spells out each kind of flow, as in "flow=From-Botnet-V42-TCP-Attempt".
        let known = ["Background", "Botnet", "Malware", "Normal"]
            .into_iter()
            .find(|class| label.starts_with("flow=") && label.contains(class));
        known.unwrap_or(label).into()
    },
    is_log: true,
    ..PLAIN
};

fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let mut flow = row.flow()?;
    let total_packets = row.count(TotalPackets)?;
    split_totals(&mut flow, total_packets, row.count(TotalBytes)?);
    keep_ip_bytes(&mut flow, total_packets);
    if let Some(proto) = flow.proto.filter(|&proto| is_icmp(proto)) {
        // The code is in the upper byte.
        let both = row.port(SrcPort)?;
        flow.ports = both.map(|both| Ports::of_icmp(proto, both & 0xFF, both >> 8));
    }
    if row.text(Direction).is_some_and(|direction| direction.contains(&b'?')) {
        flow.saw_syn = Some(false);
    }
    add_state(&mut flow, row.text(Field::State));
    take(Entry::Flow(flow));
    Ok(())
}

/// Fills in what follows from the totals. The packets of each side often do not.
fn split_totals(flow: &mut Flow, packets: Option<u64>, bytes: Option<u64>) {
    let rest = |total: Option<u64>, part: Option<u64>| total?.checked_sub(part?);
    let Flow { outbound, inbound, .. } = flow;
    if outbound.bytes.get().is_none() {
        // With totals alone, the sides cannot be told apart.
        (outbound.packets, outbound.bytes) = (packets.into(), bytes.into());
        return;
    }
    inbound.bytes = inbound.bytes.get().or(rest(bytes, outbound.bytes.get())).into();
    let evident = match (outbound.bytes.get(), inbound.bytes.get()) {
        (Some(0), _) => Some(0),
        (_, Some(0)) => packets,
        _ => (packets == Some(2)).then_some(1),
    };
    outbound.packets = outbound.packets.get().or(evident).into();
    inbound.packets = inbound.packets.get().or(rest(packets, outbound.packets.get())).into();
}

/// TCP's state is each side's flags, as in `FSPA_FSPA`, or else a word.
pub fn add_state(flow: &mut Flow, state: Option<&[u8]>) {
    let state = state.filter(|_| flow.proto == Some(TCP)).unwrap_or_default();
    let mut sides = state.split(|&byte| byte == b'_').map(flags_from_letters);
    flow.state = match state {
        b"REQ" | b"INT" => Some(State::S0),
        b"FIN" | b"CLO" => Some(State::Sf),
        b"CON" | b"EST" | b"ACC" if flow.saw_syn == Some(false) => Some(State::Oth),
        b"CON" | b"EST" | b"ACC" => Some(State::S1),
        _ => None,
    };
    settle_state(flow, [sides.next().flatten(), sides.next().flatten()]);
}
