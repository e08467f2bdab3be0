//! A flow as its first packets and its counters, which is all that a switch can tell of it.
//!
//! Each side's packets are described apart, since a switch may swap packets that cross. The flow's
//! length in time is left out, as it says more about a recording than about an application.

use flowsift_flow::protocol::TCP;
use flowsift_flow::{EarlyPacket, Flow};
use flowsift_table::{Frame, Series};
use rayon::prelude::*;
use smallvec::SmallVec;

/// Of a flow's listed packets, this many with a payload are looked at. TCP's first 20 hold about as many.
pub const DATA_PACKETS: usize = 10;
/// The first of them are summed up on their own too, as they vary least.
const GREETING: usize = 4;
/// Of each side, these have a feature of their own.
const SINGLE_PACKETS: usize = 8;
const SIZE_STEPS: [u16; 14] = [8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1300];
const CIPHER_BLOCK: usize = 16;
/// A shorter gap says more about the switch and the capture than about the application.
const SHORTEST_GAP_MS: u64 = 16;
const FLOWS_PER_TASK: usize = 256;

type Few<T> = SmallVec<[T; DATA_PACKETS]>;

/// Takes each feature's value, and a way to get its name.
trait Put: FnMut(&dyn Fn() -> String, f32) {}
impl<F: FnMut(&dyn Fn() -> String, f32)> Put for F {}

/// From the first `packets` of each flow. `None` if a flow lacks the list or the counters.
pub fn frame(flows: &[&Flow], packets: usize) -> Option<Frame> {
    let mut names = Vec::new();
    describe(&Opening::default(), &mut |name: &dyn Fn() -> String, _| names.push(name()));
    let mut cells = vec![0.0; flows.len() * names.len()];
    let rows = cells.par_chunks_mut(names.len()).zip(flows).with_min_len(FLOWS_PER_TASK);
    rows.try_for_each(|(row, flow)| {
        let mut cells = row.iter_mut();
        describe(&Opening::of(flow, packets)?, &mut |_: &dyn Fn() -> String, value| {
            cells.next().into_iter().for_each(|cell| *cell = value);
        });
        Some(())
    })?;

    let mut columns = vec![Vec::with_capacity(flows.len()); names.len()];
    for row in cells.chunks(names.len()) {
        columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(*cell));
    }
    let columns = names.into_iter().zip(columns.into_iter().map(Series::Numbers));
    Some(Frame::new(flows.len(), columns.collect()))
}

/// Pairs are of the client, and then the server.
#[derive(Default)]
struct Opening {
    is_tcp: bool,
    packets: [u64; 2],
    bytes: [u64; 2],

    payloads: [Few<u16>; 2],
    /// How many of those are among the first [`GREETING`] of both sides.
    in_greeting: [usize; 2],
    /// In milliseconds, between packets with a payload.
    gaps: Few<f32>,
    /// Those of them that end in the server's reply.
    waits: Few<f32>,
}

impl Opening {
    fn of(flow: &Flow, most: usize) -> Option<Self> {
        let (mut packets, mut bytes) = flow.totals()?;
        let is_reversed = flow.is_listed_backwards();
        if is_reversed {
            packets.reverse();
            bytes.reverse();
        }

        let is_tcp = flow.proto == Some(TCP);
        let mut opening = Self { is_tcp, packets, bytes, ..Self::default() };

        let (mut micros, mut last_side) = (0, None);
        for EarlyPacket { signed_size, gap_micros, payload_bytes } in
            flow.listed_packets()?.iter().copied().take(most)
        {
            micros += u64::from(gap_micros);
            let Some(payload) = payload_bytes.filter(|&bytes| bytes > 0) else { continue };
            let side = usize::from((signed_size < 0) != is_reversed);
            let gap = std::mem::take(&mut micros) / 1000;
            let gap = if gap < SHORTEST_GAP_MS { 0.0 } else { roughly(gap) };
            opening.payloads[side].push(payload);
            opening.gaps.extend(last_side.map(|_| gap));
            opening.waits.extend((last_side == Some(0) && side == 1).then_some(gap));
            last_side = Some(side);
            opening.in_greeting[side] += usize::from(opening.gaps.len() < GREETING);
            if opening.gaps.len() + 1 == DATA_PACKETS {
                break;
            }
        }
        Some(opening)
    }
}

fn describe(opening: &Opening, put: &mut impl Put) {
    let Opening { packets, bytes, payloads, gaps, waits, .. } = opening;
    let share = |[out, back]: [u64; 2]| out as f32 / (out as f32 + back as f32).max(1.0);
    put(&|| "is_tcp".into(), opening.is_tcp.into());
    put(&|| "packet_share_out".into(), share(*packets));
    put(&|| "byte_share_out".into(), share(*bytes));
    for (side, way) in ["out", "in"].into_iter().enumerate() {
        put(&|| format!("packets_{way}"), packets[side] as f32);
        put(&|| format!("bytes_{way}"), bytes[side] as f32);
        put(&|| format!("size_mean_{way}"), bytes[side] as f32 / packets[side].max(1) as f32);
        describe_payloads(&payloads[side], way, put);
        summarise(&payloads[side][..opening.in_greeting[side]], GREETING, way, put);
        summarise(&payloads[side], DATA_PACKETS, way, put);
    }
    let sorted_gaps = sorted(gaps.iter().copied());
    for percent in [25, 50, 75, 90, 100] {
        put(&|| format!("early_gap_p{percent}_ms"), percentile(&sorted_gaps, percent));
    }
    put(&|| "early_gaps_sum_ms".into(), gaps.iter().sum());
    put(&|| "first_reply_ms".into(), waits.first().copied().unwrap_or(0.0));
    put(&|| "median_reply_ms".into(), percentile(&sorted(waits.iter().copied()), 50));
}

fn describe_payloads(payloads: &[u16], way: &str, put: &mut impl Put) {
    let mut by_remainder = [0_u8; CIPHER_BLOCK];
    payloads.iter().for_each(|&size| by_remainder[usize::from(size) % CIPHER_BLOCK] += 1);
    for place in 0..SINGLE_PACKETS {
        let size = payloads.get(place).copied().unwrap_or(0);
        put(&|| format!("payload_{}_size_{way}", place + 1), size.into());
    }
    // A block cipher leaves the same remainder in each packet; under TLS, the 5 of its header.
    let (commonest, count) = (by_remainder.into_iter().max().unwrap_or(0), payloads.len().max(1));
    put(&|| format!("padded_share_{way}"), f32::from(commonest) / count as f32);
    put(&|| format!("tls_padded_share_{way}"), f32::from(by_remainder[5]) / count as f32);
}

/// `payloads` are one side's among the `first` of both.
fn summarise(payloads: &[u16], first: usize, way: &str, put: &mut impl Put) {
    let name = |what: &str| format!("first_{first}_{what}_{way}");
    let sizes = sorted(payloads.iter().copied().map(f32::from));
    for percent in [0, 25, 50, 75, 100] {
        put(&|| name(&format!("size_p{percent}")), percentile(&sizes, percent));
    }
    let (count, sum) = (sizes.len().max(1) as f32, sizes.iter().sum::<f32>());
    let squares: f32 = sizes.iter().map(|size| (size - sum / count).powi(2)).sum();
    put(&|| name("payloads"), sizes.len() as f32);
    put(&|| name("size_sum"), sum);
    put(&|| name("size_std"), (squares / count).sqrt());
    put(&|| name("different_payloads"), sizes.chunk_by(PartialEq::eq).count() as f32);

    let mut by_step = [0_u8; SIZE_STEPS.len() + 1];
    payloads
        .iter()
        .for_each(|&size| by_step[SIZE_STEPS.partition_point(|&step| step <= size)] += 1);
    for (place, packets) in by_step.into_iter().enumerate() {
        let range = || {
            let least = place.checked_sub(1).map_or(1, |below| SIZE_STEPS[below]);
            let most = SIZE_STEPS.get(place).map_or("any".into(), |step| (step - 1).to_string());
            name(&format!("payloads_{least}_to_{most}"))
        };
        put(&range, packets.into());
    }
}

/// Down to a power of two. Finer times tell which server or recording it was, and a switch blurs them.
fn roughly(time: u64) -> f32 {
    time.checked_ilog2().map_or(0.0, |exponent| (exponent as f32).exp2())
}

/// Whether a feature changes with a flow's age, or with the network that it crosses.
pub fn is_circumstantial(name: &str) -> bool {
    name.ends_with("_ms") || ["packets_out", "packets_in", "bytes_out", "bytes_in"].contains(&name)
}

fn sorted(values: impl Iterator<Item = f32>) -> Few<f32> {
    let mut values: Few<f32> = values.collect();
    values.sort_unstable_by(f32::total_cmp);
    values
}

/// Interpolated; 0 of no values.
fn percentile(sorted: &[f32], percent: usize) -> f32 {
    let hundredths = sorted.len().saturating_sub(1) * percent;
    let Some(&below) = sorted.get(hundredths / 100) else { return 0.0 };
    let above = sorted.get(hundredths / 100 + 1).copied().unwrap_or(below);
    below + (above - below) * (hundredths % 100) as f32 / 100.0
}
