//! The columns of a flow table. `docs/flows.md` describes each.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr};

use flowsift_flow::protocol::TCP;
use flowsift_flow::{Flow, MeterSettings, SecondCounts, State, Statistics, Summary, Volume};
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

const FLAG_NAMES: [[&str; 8]; 2] = [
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
        Flow {
            start: 0,
            end: 0,
            src_ip: Ipv4Addr::UNSPECIFIED.into(),
            dst_ip: Ipv4Addr::UNSPECIFIED.into(),
            ports: None,
            proto: 0,
            outbound: Volume::default(),
            inbound: Volume::default(),
            state: State::Oth,
            continued: false,
            server_name: None,
            dns: None,
            statistics: None,
        }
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
        shape(statistics, cells);
        tcp(statistics.filter(|_| flow.proto == TCP), cells);
        if self.first_packets {
            first_packets(statistics, cells);
        }
        if self.per_second {
            per_second(statistics, cells);
        }
    }
}

fn record(flow: &Flow, cells: &mut impl Cells) {
    cells.time("start", flow.start);
    cells.time("end", flow.end);
    cells.token("src_ip", Some(flow.src_ip), push_address);
    cells.number::<0>("src_port", flow.ports.map(|ports| ports.src.into()));
    cells.token("dst_ip", Some(flow.dst_ip), push_address);
    cells.number::<0>("dst_port", flow.ports.map(|ports| ports.dst.into()));
    cells.number::<0>("proto", Some(flow.proto.into()));
    cells.number::<0>("packets_out", Some(flow.outbound.packets));
    cells.number::<0>("packets_in", Some(flow.inbound.packets));
    cells.number::<0>("bytes_out", Some(flow.outbound.bytes));
    cells.number::<0>("bytes_in", Some(flow.inbound.bytes));
    cells.token("state", Some(flow.state), |out, state| out.extend(state.as_str().bytes()));
    cells.token("community_id", flow.community_id(), |out, id| out.extend(id.as_bytes()));
    cells.text("server_name", flow.server_name.as_deref());
    cells.text("dns_query", flow.dns.as_ref().map(|queries| &*queries.longest));
    cells.number::<0>("continued", Some(flow.continued.into()));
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
    let per_second = |count: u64| (nanos > 0).then(|| rounded(count as f64 * 1e12 / nanos as f64));
    cells.number::<3>("duration_ms", Some(micros(nanos)));
    cells.number::<0>("payload_bytes_out", Some(flow.outbound.payload_bytes));
    cells.number::<0>("payload_bytes_in", Some(flow.inbound.payload_bytes));
    cells.number::<3>(
        "packets_per_second",
        per_second(flow.outbound.packets + flow.inbound.packets),
    );
    cells.number::<3>("bytes_per_second", per_second(flow.outbound.bytes + flow.inbound.bytes));
}

fn shape(statistics: Option<&Statistics>, cells: &mut impl Cells) {
    let pick = |summary: fn(&Statistics) -> Summary| statistics.map(summary).unwrap_or_default();
    sizes(summary_names!("size", ""), pick(Statistics::sizes), cells);
    sizes(summary_names!("size_out", ""), pick(|all| all.sides[0].sizes), cells);
    sizes(summary_names!("size_in", ""), pick(|all| all.sides[1].sizes), cells);
    times(summary_names!("gap", "_ms"), pick(|all| all.gaps), cells);
    times(summary_names!("gap_out", "_ms"), pick(|all| all.sides[0].gaps), cells);
    times(summary_names!("gap_in", "_ms"), pick(|all| all.sides[1].gaps), cells);
    times(summary_names!("active", "_ms"), pick(|all| all.active), cells);
    times(summary_names!("idle", "_ms"), pick(|all| all.idle), cells);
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
    for (side, name) in ["first_window_out", "first_window_in"].into_iter().enumerate() {
        cells.number::<0>(
            name,
            statistics.and_then(|all| all.sides[side].first_window).map(u64::from),
        );
    }
}

fn first_packets(statistics: Option<&Statistics>, cells: &mut impl Cells) {
    let packets = || statistics.map(|all| all.early_packets.iter());
    cells.numbers::<0>(
        "first_sizes",
        packets().map(|all| all.map(|packet| packet.signed_size.unsigned_abs().into())),
    );
    cells.numbers::<0>(
        "first_directions",
        packets().map(|all| all.map(|packet| (packet.signed_size < 0).into())),
    );
    cells.numbers::<3>(
        "first_gaps_ms",
        packets().map(|all| all.map(|packet| packet.gap_micros.into())),
    );
}

fn per_second(statistics: Option<&Statistics>, cells: &mut impl Cells) {
    let mut list = |name, pick: fn(&SecondCounts) -> u64| {
        cells.numbers::<0>(
            name,
            statistics.map(|all| every_second(&all.seconds).map(|counts| pick(&counts))),
        );
    };
    list("per_second_packets_out", |counts| counts.packets[0].into());
    list("per_second_packets_in", |counts| counts.packets[1].into());
    list("per_second_bytes_out", |counts| counts.bytes[0]);
    list("per_second_bytes_in", |counts| counts.bytes[1]);
}

/// Fills in the seconds that had no packets.
fn every_second(busy: &[SecondCounts]) -> impl Iterator<Item = SecondCounts> {
    let length = busy.last().map_or(0, |last| last.second + 1);
    let mut busy = busy.iter().copied().peekable();
    (0..length)
        .map(move |second| busy.next_if(|counts| counts.second == second).unwrap_or_default())
}

fn micros(nanos: u64) -> u64 {
    (nanos + 500) / 1000
}

/// Through `i64`, which processors convert in one step.
fn rounded(positive: f64) -> u64 {
    ((positive + 0.5) as i64).unsigned_abs()
}
