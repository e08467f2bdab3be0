//! Suricata's EVE log: `flow` and `netflow` events, and the names in `dns`, `tls` and `quic` events.

use flowsift_table::Kind;
use serde::Deserialize;

use super::{PLAIN, Schema, Take, keep_ip_bytes, sightings};
use crate::Unused;
use crate::entry::Entry;
use crate::log::Field::{self, *};
use crate::log::row::{Read, Rejection, Row, one_way, settle_state};

pub static EVE: Schema = Schema {
    name: "eve",
    title: "Suricata EVE log",
    signatures: &[
        &["event_type", "timestamp", "flow_id"],
        &["event_type", "timestamp", "dest_ip"],
        &["event_type", "timestamp", "stats.uptime"],
    ],
    fields: &[
        (Event, &["event_type"]),
        // For a flow, this is only when it was logged.
        (EventTime, &["timestamp"]),
        (Start, &["flow.start", "netflow.start"]),
        (End, &["flow.end", "netflow.end"]),
        (SrcIp, &["src_ip"]),
        (SrcPort, &["src_port"]),
        (DstIp, &["dest_ip"]),
        (DstPort, &["dest_port"]),
        (Proto, &["proto"]),
        (IcmpType, &["icmp_type"]),
        (IcmpCode, &["icmp_code"]),
        (PacketsOut, &["flow.pkts_toserver", "netflow.pkts"]),
        (PacketsIn, &["flow.pkts_toclient"]),
        (BytesOut, &["flow.bytes_toserver", "netflow.bytes"]),
        (BytesIn, &["flow.bytes_toclient"]),
        (FlagsOut, &["tcp.tcp_flags_ts", "tcp.tcp_flags"]),
        (FlagsIn, &["tcp.tcp_flags_tc"]),
        (ServerName, &["tls.sni", "quic.sni"]),
        (Direction, &["dns.type"]),
        (Query, &["dns.rrname", "dns.queries"]),
        (Answers, &["dns.answers", "dns.rdata", "dns.grouped.A", "dns.grouped.AAAA"]),
    ],
    has_varying_rows: true,
    read,
    identifiers: &["flow_id", "community_id", "pcap_cnt", "tx_id", "host", "in_iface"],
    kinds: (
        Kind::Category,
        &["tcp.tcp_flags", "tcp.tcp_flags_ts", "tcp.tcp_flags_tc", "dns.flags"],
    ),
    is_log: true,
    ..PLAIN
};

fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let event = row.text(Event).unwrap_or_default();
    match event {
        b"flow" | b"netflow" => {}
        b"dns" | b"tls" | b"quic" => {
            let query = row.text(Query);
            let listed = query.and_then(first_of_queries);
            return sightings::read(
                row,
                EventTime,
                listed.as_ref().map(String::as_bytes).or(query),
                take,
            );
        }
        _ => return Err(Rejection::Unused(Unused::OtherEvent)),
    }
    let mut flow = row.flow()?;
    row.add_icmp(&mut flow, IcmpType, IcmpCode)?;
    keep_ip_bytes(&mut flow, None);
    let flags = [hex_flags(row, FlagsOut), hex_flags(row, FlagsIn)];
    if event == b"netflow" {
        take(one_way(&flow, flags));
    } else {
        settle_state(&mut flow, flags);
        take(Entry::Flow(flow));
    }
    Ok(())
}

fn hex_flags(row: &Row<'_>, field: Field) -> Option<u8> {
    // A table made from the log may have taken "12" for a number.
    u8::from_str_radix(&row.get(field)?.cell.to_string(), 16).ok()
}

/// Suricata 8 lists the questions.
fn first_of_queries(list: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Question {
        rrname: String,
    }
    let questions: Vec<Question> =
        serde_json::from_slice(list.starts_with(b"[").then_some(list)?).ok()?;
    questions.into_iter().next().map(|question| question.rrname)
}
