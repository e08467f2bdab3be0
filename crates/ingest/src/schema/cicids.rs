//! CICIDS2017, with 79 or 85 columns, and other tables from CICFlowMeter.

use std::borrow::Cow;
use std::ops::Range;

use flowsift_flow::{Nanos, SECOND};
use flowsift_table::DateOrder;

use super::{PLAIN, Schema, Take};
use crate::log::Field::*;
use crate::log::row::{Read, Row};

const HOUR: Nanos = 3600 * SECOND;
/// 3 to 7 July 2017, and CSE-CIC-IDS2018's 14 February to 2 March.
const CAPTURES: [Range<Nanos>; 2] = [
    1_499_040_000 * SECOND..1_499_472_000 * SECOND,
    1_518_566_400 * SECOND..1_520_035_200 * SECOND,
];

pub static CICIDS: Schema = Schema {
    name: "cicids2017",
    title: "CICIDS2017 or another CICFlowMeter table",
    signatures: &[&["Flow Duration", "Flow IAT Mean", "Fwd IAT Mean"]],
    fields: &[
        (Start, &["Timestamp"]),
        (DurationUs, &["Flow Duration"]),
        (SrcIp, &["Source IP", "Src IP"]),
        (SrcPort, &["Source Port", "Src Port"]),
        (DstIp, &["Destination IP", "Dst IP"]),
        (DstPort, &["Destination Port", "Dst Port"]),
        (Proto, &["Protocol"]),
        (PacketsOut, &["Total Fwd Packets", "Total Fwd Packet", "Tot Fwd Pkts"]),
        (PacketsIn, &["Total Backward Packets", "Total Bwd packets", "Tot Bwd Pkts"]),
        (
            PayloadOut,
            &["Total Length of Fwd Packets", "Total Length of Fwd Packet", "TotLen Fwd Pkts"],
        ),
        (
            PayloadIn,
            &["Total Length of Bwd Packets", "Total Length of Bwd Packet", "TotLen Bwd Pkts"],
        ),
    ],
    read,
    labels: &["Label", "Attempted Category"],
    identifiers: &["Flow ID", "id", "External IP"],
    class,
    family,
    date_order: Some(DateOrder::DayFirst),
    true_time: Some(true_time),
    ..PLAIN
};

fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let mut flow = row.flow()?;
    let shift = true_time(flow.start) - flow.start;
    (flow.start, flow.end) = (flow.start + shift, flow.end.saturating_add(shift));
    // It writes 0 for all but TCP and UDP.
    flow.proto.take_if(|proto| *proto == 0);
    row.entry(flow).map(take)
}

/// The clock has 12 hours and no AM or PM, but traffic was captured from 8 to 18 only.
fn true_time(written: Nanos) -> Nanos {
    // Corrected editions have fractions of a second, and a 24-hour clock.
    let is_original = CAPTURES.iter().any(|days| days.contains(&written)) && written % SECOND == 0;
    let is_afternoon = is_original && (1..8).contains(&(written / HOUR % 24));
    written + if is_afternoon { 12 * HOUR } else { 0 }
}

/// Copies of the files garble the dash in "Web Attack – XSS" in many ways.
fn class(label: &str) -> Cow<'_, str> {
    match label.strip_prefix("Web Attack") {
        Some(rest) => {
            format!("Web Attack - {}", rest.trim_start_matches(|c: char| !c.is_ascii_alphabetic()))
                .trim_end_matches([' ', '-'])
                .to_owned()
                .into()
        }
        None => label.into(),
    }
}

/// Classes that are one attack by different tools, or on different services.
fn family(class: &str) -> &str {
    let lower = class.to_lowercase();
    let families = [("web attack", "Web Attack"), ("patator", "Patator"), ("slow", "slow DoS")];
    families.into_iter().find(|(word, _)| lower.contains(word)).map_or(class, |(_, family)| family)
}
