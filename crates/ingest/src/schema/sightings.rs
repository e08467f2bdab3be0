//! Rows about DNS and TLS, which name the servers of flows.

use flowsift_flow::protocol::{DNS_PORT, TCP, UDP};
use flowsift_flow::{Flow, host_name};

use super::Take;
use crate::Unused;
use crate::entry::{Entry, Sighting};
use crate::log::Field::{self, Answers, Direction, ServerName};
use crate::log::row::{Read, Rejection, Row};
use crate::log::values::addresses_in;

/// Takes the names in a row, and then rejects it, as it is no flow.
pub fn read(row: &Row<'_>, time: Field, query: Option<&[u8]>, take: Take<'_>) -> Read<()> {
    let server_name = row.text(ServerName);
    let Some((name, time)) = query.or(server_name).map(host_name).zip(row.time(time)?) else {
        return Err(Rejection::Unused(Unused::OtherEvent));
    };
    let ends = row.ends()?;
    let mut note = |sighting| take(Entry::Name { time, name: name.clone(), sighting });
    match ends.ports {
        _ if query.is_none() => {
            // Zeek's ssl log names no protocol, and covers QUIC too.
            for proto in [TCP, UDP] {
                if ends.proto.is_none_or(|known| known == proto) {
                    note(Sighting::Hello(Flow { proto: Some(proto), ..ends.clone() }.key()));
                }
            }
        }
        Some(ports) if ports.dst == DNS_PORT || ports.src == DNS_PORT => {
            let client = if ports.dst == DNS_PORT { ends.src_ip } else { ends.dst_ip };
            if row.text(Direction).is_none_or(|kind| matches!(kind, b"query" | b"request")) {
                note(Sighting::Query(ends.key()));
            }
            let addresses = row.text(Answers).map(addresses_in).unwrap_or_default();
            if !addresses.is_empty() {
                note(Sighting::Answer { client, addresses });
            }
        }
        _ => return Err(Rejection::Unused(Unused::OtherEvent)),
    }
    Err(Rejection::Unused(Unused::Names))
}
