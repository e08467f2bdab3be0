//! Zeek's conn log, and the names in its dns, ssl and quic logs. IoT-23 and the Stratosphere
//! sets are conn logs with labels.

use flowsift_flow::{Count, Flow, State};
use flowsift_table::Reader;

use super::{PLAIN, Schema, Take, Worth, has_all, sightings};
use crate::Unused;
use crate::entry::Entry;
use crate::log::Field::{self, *};
use crate::log::row::{Read, Rejection, Row, settle_state};

pub static ZEEK: Schema = Schema {
    name: "zeek",
    title: "Zeek log",
    signatures: &[&["id.orig_h", "id.resp_h", "uid"], &["id.orig_h", "id.resp_h", "conn_state"]],
    fields: &[
        (Start, &["ts"]),
        (Duration, &["duration"]),
        (SrcIp, &["id.orig_h"]),
        (SrcPort, &["id.orig_p"]),
        (DstIp, &["id.resp_h"]),
        (DstPort, &["id.resp_p"]),
        (Proto, &["proto"]),
        (ProtoNumber, &["ip_proto"]),
        (PacketsOut, &["orig_pkts"]),
        (PacketsIn, &["resp_pkts"]),
        (BytesOut, &["orig_ip_bytes"]),
        (BytesIn, &["resp_ip_bytes"]),
        (PayloadOut, &["orig_bytes"]),
        (PayloadIn, &["resp_bytes"]),
        (MissedBytes, &["missed_bytes"]),
        (Field::State, &["conn_state"]),
        (History, &["history"]),
        (Event, &["_path"]),
        (ServerName, &["server_name"]),
        (Query, &["query"]),
        (Answers, &["answers"]),
    ],
    has_varying_rows: true,
    read,
    labels: &["label", "detailed-label"],
    identifiers: &[
        "uid",
        "community_id",
        "tunnel_parents",
        "_node_name",
        "_system_name",
        "_path",
        "_write_ts",
        "orig_l2_addr",
        "resp_l2_addr",
    ],
    ..PLAIN
};

/// Add-on logs that list connections again while they are still open.
const INTERIM_LOGS: [&str; 4] = ["open_conn", "conn_long", "open_ssl", "long_conn"];

pub fn worth(reader: &Reader, file_name: &str) -> Worth {
    let has_any = |columns: &[&str]| columns.iter().any(|column| has_all(reader, &[column]));
    let is_interim = |name: &str| INTERIM_LOGS.iter().any(|log| name.starts_with(log));
    if is_interim(reader.title().unwrap_or(file_name))
        || !has_all(reader, &["id.orig_h", "id.resp_h"])
    {
        Worth::Nothing
    } else if has_any(&["conn_state", "orig_pkts", "orig_bytes"]) {
        Worth::Flows
    } else if has_any(&["query", "server_name", "cipher", "trans_id"]) {
        Worth::Names
    } else {
        Worth::Nothing
    }
}

/// One file may hold several logs, so each row is told by what it has.
fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let is_conn =
        [Field::State, PacketsOut, PayloadOut].into_iter().any(|field| row.get(field).is_some());
    match row.text(Event) {
        Some(path) if INTERIM_LOGS.iter().any(|log| log.as_bytes() == path) => {
            Err(Rejection::Unused(Unused::OtherEvent))
        }
        _ if is_conn => connection(row).map(Entry::Flow).map(take),
        _ => sightings::read(row, Start, row.text(Query), take),
    }
}

fn connection(row: &Row<'_>) -> Read<Flow> {
    let mut flow = row.flow()?;
    row.add_icmp(&mut flow, SrcPort, DstPort)?;
    flow.state = row.text(Field::State).and_then(State::from_name);
    flow.saw_syn = row.text(History).map(|history| history.contains(&b'S'));
    flow.continued = Some(false);
    // Zeek leaves a duration of zero unset.
    flow.source.timing = row.mapping.source.timing;
    settle_state(&mut flow, [None; 2]);

    // Payloads come from sequence numbers, which a stray packet can throw off by gigabytes.
    let missed = row.count(MissedBytes)?.unwrap_or(0);
    for volume in [&mut flow.outbound, &mut flow.inbound] {
        let both = volume.payload_bytes.get().zip(volume.bytes.get());
        if both.is_some_and(|(payload, bytes)| payload > bytes.saturating_add(missed)) {
            volume.payload_bytes = Count::default();
        }
    }
    Ok(flow)
}
