//! The columns of the flow record that describe what a flow did, and not who took part or when.

use flowsift_flow::{Flow, MeterSettings};
use flowsift_table::{Frame, Kind, Series, Words};
use rayon::prelude::*;

use super::{Features, Wanted};
use crate::columns::{FLAG_NAMES, SIZE_NAMES, TIME_NAMES, WINDOW_NAMES};
use crate::{FlowColumns, Problem};

const PROTOCOL: &str = "proto";
const COUNTERS: [&str; 11] = [
    "dst_port",
    "packets_out",
    "packets_in",
    "bytes_out",
    "bytes_in",
    "state",
    "duration_ms",
    "payload_bytes_out",
    "payload_bytes_in",
    "packets_per_second",
    "bytes_per_second",
];
const FLOWS_PER_TASK: usize = 2048;

fn is_statistic(name: &str) -> bool {
    let groups = [
        SIZE_NAMES.as_flattened(),
        TIME_NAMES.as_flattened(),
        FLAG_NAMES.as_flattened(),
        &WINDOW_NAMES,
    ];
    groups.iter().any(|names| names.contains(&name))
}

/// The named features of each flow. Fails if they are of packets, and a flow was not made from any.
pub fn flow_features(flows: &[&Flow], columns: &[(String, Kind)]) -> Result<Frame, Problem> {
    let needs_packets = columns.iter().any(|(name, _)| is_statistic(name));
    if needs_packets && flows.iter().any(|flow| flow.whole_statistics().is_none()) {
        return Err(Problem::NoStatistics);
    }
    Ok(frame(flows, |name| columns.iter().any(|(known, _)| known == name)))
}

pub fn choose(
    flows: &[&Flow],
    wanted: &Wanted,
    aliases: &[(String, String)],
) -> Result<Frame, Problem> {
    if let Features::Known { columns, .. } = &wanted.features {
        return flow_features(flows, columns);
    }
    // Gaps in some flows alone would tell a model which source they came from.
    let have_packets = flows.iter().all(|flow| flow.whole_statistics().is_some());
    let is_left_out = |name: &str| {
        wanted.leaves_out(name)
            || aliases.iter().any(|(own, alias)| own == name && wanted.leaves_out(alias))
    };
    Ok(frame(flows, |name| {
        (name == PROTOCOL || COUNTERS.contains(&name) || have_packets && is_statistic(name))
            && !is_left_out(name)
    }))
}

/// Of the whole record, features or not.
pub fn all_names() -> impl Iterator<Item = String> {
    frame(&[], |_| true).kinds().into_iter().map(|(name, _)| name)
}

fn frame(flows: &[&Flow], is_wanted: impl Fn(&str) -> bool + Sync) -> Frame {
    let layout = FlowColumns::new(&MeterSettings { first_packets: 0, ..Default::default() });
    let of = |flows: &[&Flow]| {
        Frame::from_rows(&layout, flows.iter().copied(), |name| name != PROTOCOL && is_wanted(name))
    };
    let mut columns = of(&[&FlowColumns::example()]).columns().to_vec();
    if is_wanted(PROTOCOL) {
        columns.insert(0, (PROTOCOL.into(), Series::Categories(Words::default())));
    }
    let mut all = Frame::new(0, columns);
    let pieces: Vec<_> = (flows.par_chunks(FLOWS_PER_TASK))
        .map(|flows| of(flows).with(PROTOCOL, protocols(flows)))
        .collect();
    pieces.into_iter().for_each(|piece| all.append(&piece));
    all
}

/// As categories, since protocol 17 is no more like 16 than like 6.
fn protocols(flows: &[&Flow]) -> Series {
    let name = |number: u8| {
        let keyword = etherparse::IpNumber(number).keyword_str();
        keyword.map_or_else(|| number.to_string(), str::to_lowercase)
    };
    let mut words = Words::default();
    words.extend((0..=u8::MAX).map(name), flows.iter().map(|flow| flow.proto.map(u32::from)));
    Series::Categories(words)
}
