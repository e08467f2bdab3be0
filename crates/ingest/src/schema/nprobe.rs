//! Tables with nProbe's column names, such as the NF-v2 data sets, which have no times.

use super::{PLAIN, Schema};
use crate::log::Field::*;

pub static NPROBE: Schema = Schema {
    name: "nf-v2",
    title: "NF-v2 or another nProbe table",
    signatures: &[&["IN_BYTES", "OUT_BYTES", "IN_PKTS", "L4_DST_PORT"]],
    fields: &[
        (Start, &["FLOW_START_MILLISECONDS", "FIRST_SWITCHED"]),
        (End, &["FLOW_END_MILLISECONDS", "LAST_SWITCHED"]),
        (DurationMs, &["FLOW_DURATION_MILLISECONDS"]),
        (SrcIp, &["IPV4_SRC_ADDR", "IPV6_SRC_ADDR"]),
        (SrcPort, &["L4_SRC_PORT"]),
        (DstIp, &["IPV4_DST_ADDR", "IPV6_DST_ADDR"]),
        (DstPort, &["L4_DST_PORT"]),
        (Proto, &["PROTOCOL"]),
        // In and out as the probe sees them: "in" is from the client.
        (PacketsOut, &["IN_PKTS"]),
        (PacketsIn, &["OUT_PKTS"]),
        (BytesOut, &["IN_BYTES"]),
        (BytesIn, &["OUT_BYTES"]),
        (FlagsOut, &["CLIENT_TCP_FLAGS"]),
        (FlagsIn, &["SERVER_TCP_FLAGS"]),
    ],
    labels: &["Attack", "Label"],
    identifiers: &["Dataset", "DNS_QUERY_ID"],
    ..PLAIN
};
