//! Zeek's conn log, and the names in its dns, ssl and quic logs. IoT-23 and the Stratosphere
//! sets are conn logs with labels.

use flowsift_flow::{Count, Flow, State};
use flowsift_table::Reader;

use super::{PLAIN, Schema, Take, Worth, has_addresses_at, has_all, sightings};
use crate::Unused;
use crate::entry::Entry;
use crate::log::Field::{self, *};
use crate::log::is_same_name;
use crate::log::row::{Read, Rejection, Row, settle_state};

const CONN_COLUMNS: &str = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration \
    orig_bytes resp_bytes conn_state local_orig local_resp missed_bytes history orig_pkts \
    orig_ip_bytes resp_pkts resp_ip_bytes tunnel_parents ip_proto";

pub static ZEEK: Schema = Schema {
    name: "zeek",
    title: "Zeek log",
    signatures: &[
        &["id.orig_h", "id.resp_h", "uid"],
        &["id.orig_h", "id.resp_h", "conn_state"],
        &["_path", "ts"],
    ],
    // As `zeek-cut` prints a whole conn log.
    headerless: |reader| {
        [21, 22]
            .iter()
            .any(|&width| has_addresses_at(reader, width, [2, 4]))
            .then_some(CONN_COLUMNS)
    },
    fields: &[
        (Start, &["ts", "@timestamp"]),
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
    coarse_label: Some("label"),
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
    is_log: true,
    ..PLAIN
};

/// Add-on logs that list connections again while they are still open.
const INTERIM_LOGS: [&str; 4] = ["open_conn", "conn_long", "open_ssl", "long_conn"];

pub fn worth(reader: &Reader, file_name: &str) -> Worth {
    let has_any = |columns: &[&str]| columns.iter().any(|column| has_all(reader, &[column]));
    let is_interim = |name: &str| INTERIM_LOGS.iter().any(|log| name.starts_with(log));
    let is_of_conn = |name: &String| CONN_COLUMNS.split(' ').any(|known| is_same_name(known, name));
    // A file that is not named for its first row's log may hold all of them.
    let stem = file_name.split('.').next().unwrap_or_default();
    let first_path = reader.sample("_path").first().map(ToString::to_string);
    if is_interim(reader.title().unwrap_or(file_name)) {
        Worth::Nothing
    } else if first_path.is_some_and(|path| !stem.starts_with(&path) && !stem.ends_with(&path)) {
        Worth::Flows
    } else if !has_all(reader, &["id.orig_h", "id.resp_h"]) {
        Worth::Nothing
    } else if has_any(&["conn_state", "orig_pkts", "orig_bytes", "orig_ip_bytes"])
        || reader.names().iter().all(is_of_conn)
    {
        Worth::Flows
    } else if has_any(&["query", "server_name", "cipher", "trans_id"]) {
        Worth::Names
    } else {
        Worth::Nothing
    }
}

/// One file may hold several logs, so each row is told by what it has.
fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let has = |field| row.get(field).is_some();
    let is_conn = match row.text(Event) {
        Some(path) if INTERIM_LOGS.iter().any(|log| log.as_bytes() == path) => {
            return Err(Rejection::Unused(Unused::OtherEvent));
        }
        _ if [Field::State, PacketsOut, BytesOut, PayloadOut].into_iter().any(has) => true,
        Some(path) => path == b"conn",
        // A table with fixed columns, and none for names, was cut from a conn log.
        None => !row.mapping.has(Query) && !row.mapping.has(ServerName),
    };
    match is_conn {
        true => connection(row).map(Entry::Flow).map(take),
        false => sightings::read(row, Start, row.text(Query), take),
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
