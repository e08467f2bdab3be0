//! The columns of a flow table. `docs/flows.md` describes each.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr};

use flowsift_flow::protocol::TCP;
use flowsift_flow::{Count, Flow, MeterSettings, SecondCounts, Statistics, Summary, Timing};
use flowsift_table::{Cells, Layout, push_number_then};

/// The names of a summary's four columns.
macro_rules! summary_names {
    ($stem:literal, $unit:literal) => {
        [
            concat!($stem, "_min", $unit),
            concat!($stem, "_mean", $unit),
            concat!($stem, "_std", $unit),
            concat!($stem, "_max", $unit),
        ]
    };
}

/// Of both directions, and then of each.
pub const SIZE_NAMES: [[&str; 4]; 3] =
    [summary_names!("size", ""), summary_names!("size_out", ""), summary_names!("size_in", "")];
pub const TIME_NAMES: [[&str; 4]; 5] = [
    summary_names!("gap", "_ms"),
    summary_names!("gap_out", "_ms"),
    summary_names!("gap_in", "_ms"),
    summary_names!("active", "_ms"),
    summary_names!("idle", "_ms"),
];
pub const WINDOW_NAMES: [&str; 2] = ["first_window_out", "first_window_in"];
pub const FIRST_PACKET_NAMES: [&str; 4] =
    ["first_sizes", "first_directions", "first_gaps_ms", "first_payloads"];
pub const PER_SECOND_NAMES: [&str; 4] = [
    "per_second_packets_out",
    "per_second_packets_in",
    "per_second_bytes_out",
    "per_second_bytes_in",
];
pub const FLAG_NAMES: [[&str; 8]; 2] = [
    ["fin_out", "syn_out", "rst_out", "psh_out", "ack_out", "urg_out", "ece_out", "cwr_out"],
    ["fin_in", "syn_in", "rst_in", "psh_in", "ack_in", "urg_in", "ece_in", "cwr_in"],
];

pub struct FlowColumns {
    first_packets: bool,
    per_second: bool,
}

impl FlowColumns {
    pub fn new(settings: &MeterSettings) -> Self {
        Self { first_packets: settings.first_packets > 0, per_second: settings.per_second }
    }

    /// A flow from which a writer can take the columns.
    pub fn example() -> Flow {
        Flow::between(Ipv4Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into(), 0, 0)
    }
}

impl Layout for FlowColumns {
    type Row = Flow;

    fn expect(&self, flow: &Flow) {
        flow.statistics.as_deref().into_iter().for_each(flowsift_flow::prefetch);
    }

    fn cells(&self, flow: &Flow, cells: &mut impl Cells) {
        record(flow, cells);
        let statistics = flow.statistics.as_deref();
        totals(flow, cells);
        shape(flow.whole_statistics(), cells);
        tcp(flow.whole_statistics().filter(|_| flow.proto == Some(TCP)), cells);
        if self.first_packets {
            first_packets(statistics, cells);
        }
        if self.per_second {
            per_second(statistics, cells);
        }
    }
}

fn record(flow: &Flow, cells: &mut impl Cells) {
    let timing = flow.source.timing;
    cells.time("start", timing.has_start().then_some(flow.start));
    cells.time("end", (timing == Timing::StartAndEnd).then_some(flow.end));
    cells.token("src_ip", Some(flow.src_ip), push_address);
    cells.number::<0>(
        "src_port",
        flow.ports.filter(|_| !flow.source.lacks_client_port).map(|ports| ports.src.into()),
    );
    cells.token("dst_ip", Some(flow.dst_ip), push_address);
    cells.number::<0>("dst_port", flow.ports.map(|ports| ports.dst.into()));
    cells.number::<0>("proto", flow.proto.map(u64::from));
    cells.number::<0>("packets_out", flow.outbound.packets.get());
    cells.number::<0>("packets_in", flow.inbound.packets.get());
    cells.number::<0>("bytes_out", flow.outbound.bytes.get());
    cells.number::<0>("bytes_in", flow.inbound.bytes.get());
    cells.token("state", flow.state, |out, state| out.extend(state.as_str().bytes()));
    cells.token("community_id", flow.community_id(), |out, id| out.extend(id.as_bytes()));
    cells.text("server_name", flow.server_name.as_deref());
    cells.text("dns_query", flow.dns.as_ref().map(|queries| &*queries.longest));
    cells.number::<0>(
        "dns_long_queries",
        flow.dns.as_ref().map(|queries| queries.long_count.into()),
    );
    cells.number::<0>("continued", flow.continued.map(u64::from));
}

fn push_address(out: &mut Vec<u8>, ip: IpAddr) {
    match ip {
        // Far quicker than `Display`.
        IpAddr::V4(ip) => {
            ip.octets()
                .into_iter()
                .for_each(|octet| push_number_then::<0>(out, octet.into(), b'.'));
            out.pop();
        }
        // Writing to memory cannot fail.
        IpAddr::V6(ip) => drop(write!(out, "{ip}")),
    }
}

fn totals(flow: &Flow, cells: &mut impl Cells) {
    let nanos = flow.end.abs_diff(flow.start);
    let per_second = |sent: Count, received: Count| {
        let count = sent.get()?.saturating_add(received.get()?);
        (nanos > 0).then(|| rounded(count as f64 * 1e12 / nanos as f64))
    };
    cells.number::<3>("duration_ms", flow.source.timing.has_duration().then_some(micros(nanos)));
    cells.number::<0>("payload_bytes_out", flow.outbound.payload_bytes.get());
    cells.number::<0>("payload_bytes_in", flow.inbound.payload_bytes.get());
    cells
        .number::<3>("packets_per_second", per_second(flow.outbound.packets, flow.inbound.packets));
    cells.number::<3>("bytes_per_second", per_second(flow.outbound.bytes, flow.inbound.bytes));
}

fn shape(statistics: Option<&Statistics>, cells: &mut impl Cells) {
    let pick = |summary: fn(&Statistics) -> Summary| statistics.map(summary).unwrap_or_default();
    sizes(SIZE_NAMES[0], pick(Statistics::sizes), cells);
    sizes(SIZE_NAMES[1], pick(|all| all.sides[0].sizes), cells);
    sizes(SIZE_NAMES[2], pick(|all| all.sides[1].sizes), cells);
    times(TIME_NAMES[0], pick(|all| all.gaps), cells);
    times(TIME_NAMES[1], pick(|all| all.sides[0].gaps), cells);
    times(TIME_NAMES[2], pick(|all| all.sides[1].gaps), cells);
    times(TIME_NAMES[3], pick(|all| all.active), cells);
    times(TIME_NAMES[4], pick(|all| all.idle), cells);
}

fn sizes([min, mean, std, max]: [&'static str; 4], bytes: Summary, cells: &mut impl Cells) {
    cells.number::<0>(min, bytes.min());
    cells.number::<3>(mean, bytes.mean().map(|mean| rounded(mean * 1e3)));
    cells.number::<3>(std, bytes.std().map(|std| rounded(std * 1e3)));
    cells.number::<0>(max, bytes.max());
}

fn times([min, mean, std, max]: [&'static str; 4], nanos: Summary, cells: &mut impl Cells) {
    cells.number::<3>(min, nanos.min().map(micros));
    cells.number::<3>(mean, nanos.mean().map(|mean| rounded(mean / 1e3)));
    cells.number::<3>(std, nanos.std().map(|std| rounded(std / 1e3)));
    cells.number::<3>(max, nanos.max().map(micros));
}

fn tcp(statistics: Option<&Statistics>, cells: &mut impl Cells) {
    for (side, names) in FLAG_NAMES.iter().enumerate() {
        for (flag, name) in names.iter().enumerate() {
            cells.number::<0>(name, statistics.map(|all| all.sides[side].flags[flag].into()));
        }
    }
    for (side, name) in WINDOW_NAMES.into_iter().enumerate() {
        cells.number::<0>(
            name,
            statistics.and_then(|all| all.sides[side].first_window).map(u64::from),
        );
    }
}

fn first_packets(statistics: Option<&Statistics>, cells: &mut impl Cells) {
    let packets = || statistics.map(|all| all.early_packets.iter());
    cells.numbers::<0>(
        FIRST_PACKET_NAMES[0],
        packets().map(|all| all.map(|packet| packet.signed_size.unsigned_abs().into())),
    );
    cells.numbers::<0>(
        FIRST_PACKET_NAMES[1],
        packets().map(|all| all.map(|packet| (packet.signed_size < 0).into())),
    );
    cells.numbers::<3>(
        FIRST_PACKET_NAMES[2],
        packets().map(|all| all.map(|packet| packet.gap_micros.into())),
    );
    cells.numbers::<0>(
        FIRST_PACKET_NAMES[3],
        packets().map(|all| all.filter_map(|packet| packet.payload_bytes.map(u64::from))),
    );
}

fn per_second(statistics: Option<&Statistics>, cells: &mut impl Cells) {
    let mut list = |name, pick: fn(&SecondCounts) -> u64| {
        cells.numbers::<0>(
            name,
            statistics.map(|all| every_second(&all.seconds).map(|counts| pick(&counts))),
        );
    };
    list(PER_SECOND_NAMES[0], |counts| counts.packets[0].into());
    list(PER_SECOND_NAMES[1], |counts| counts.packets[1].into());
    list(PER_SECOND_NAMES[2], |counts| counts.bytes[0]);
    list(PER_SECOND_NAMES[3], |counts| counts.bytes[1]);
}

/// Fills in the seconds that had no packets.
fn every_second(busy: &[SecondCounts]) -> impl Iterator<Item = SecondCounts> {
    let length = busy.last().map_or(0, |last| last.second + 1);
    let mut busy = busy.iter().copied().peekable();
    (0..length)
        .map(move |second| busy.next_if(|counts| counts.second == second).unwrap_or_default())
}

fn micros(nanos: u64) -> u64 {
    nanos.saturating_add(500) / 1000
}

/// Through `i64`, which processors convert in one step.
fn rounded(positive: f64) -> u64 {
    ((positive + 0.5) as i64).unsigned_abs()
}
