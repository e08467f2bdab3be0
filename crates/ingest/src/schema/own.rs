//! What `flowsift flows` writes, read back whole.

use flowsift_flow::{
    DnsQueries, EarlyPacket, Flow, SecondCounts, State, Statistics, Summary, host_name,
};

use super::{PLAIN, Schema, Take};
use crate::columns::{
    FIRST_PACKET_NAMES, FLAG_NAMES, PER_SECOND_NAMES, SIZE_NAMES, TIME_NAMES, WINDOW_NAMES,
};
use crate::entry::Entry;
use crate::log::Field::{self, *};
use crate::log::row::{Read, Row, Value};

const NANOS_PER_MS: f64 = 1e6;

pub static FLOWS: Schema = Schema {
    name: "flows",
    title: "flowsift flows",
    signatures: &[&[
        "start",
        "end",
        "src_ip",
        "dst_ip",
        "packets_out",
        "bytes_in",
        "state",
        "community_id",
    ]],
    fields: &[
        (Start, &["start"]),
        (End, &["end"]),
        (DurationMs, &["duration_ms"]),
        (SrcIp, &["src_ip"]),
        (SrcPort, &["src_port"]),
        (DstIp, &["dst_ip"]),
        (DstPort, &["dst_port"]),
        (Proto, &["proto"]),
        (PacketsOut, &["packets_out"]),
        (PacketsIn, &["packets_in"]),
        (BytesOut, &["bytes_out"]),
        (BytesIn, &["bytes_in"]),
        (PayloadOut, &["payload_bytes_out"]),
        (PayloadIn, &["payload_bytes_in"]),
        (Field::State, &["state"]),
        (ServerName, &["server_name"]),
        (Query, &["dns_query"]),
        (LongQueries, &["dns_long_queries"]),
        (Continued, &["continued"]),
    ],
    further_columns: || {
        let groups = [
            SIZE_NAMES[1..].as_flattened(),
            TIME_NAMES.as_flattened(),
            FLAG_NAMES.as_flattened(),
            &WINDOW_NAMES,
            &FIRST_PACKET_NAMES,
            &PER_SECOND_NAMES,
        ];
        groups.concat()
    },
    read,
    identifiers: &["community_id"],
    is_log: true,
    ..PLAIN
};

fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let mut flow = row.flow()?;
    row.add_icmp(&mut flow, SrcPort, DstPort)?;
    // Text that starts like a formula was written behind a quote.
    let name =
        |field| row.text(field).map(|text| host_name(text.strip_prefix(b"'").unwrap_or(text)));
    let long_count = row.count(LongQueries)?.map_or(0, narrowed);
    flow.server_name = name(ServerName);
    flow.dns = name(Query).map(|longest| DnsQueries { longest, long_count });
    flow.state = row.text(Field::State).and_then(State::from_name);
    flow.continued = row.count(Continued)?.map(|continued| continued != 0);
    if let Some(statistics) =
        statistics(&flow, &mut Cursor { row, index: row.mapping.first_further })?
    {
        flow.saw_syn = (!statistics.is_partial).then(|| statistics.saw_syn());
        flow.source.shows_names = true;
        flow.statistics = Some(Box::new(statistics));
    }
    take(Entry::Flow(flow));
    Ok(())
}

/// Takes the further columns in their order.
struct Cursor<'a> {
    row: &'a Row<'a>,
    index: usize,
}

impl<'a> Cursor<'a> {
    fn next(&mut self) -> Option<Value<'a>> {
        self.index += 1;
        self.row.at(self.index - 1)
    }

    fn count(&mut self) -> Read<Option<u64>> {
        self.next().map_or(Ok(None), Value::count)
    }

    /// Where `count` is unknown, any number of values that gives the same figures will do.
    fn summary(&mut self, count: Option<u64>, sum: Option<u64>, unit: f64) -> Read<Summary> {
        let mut next =
            || Ok(self.next().map_or(Ok(None), Value::number)?.map(|number| number * unit));
        let (Some(min), Some(mean), std, Some(max)) = (next()?, next()?, next()?, next()?) else {
            return Ok(Summary::default());
        };
        let count = count.unwrap_or(1 + u64::from(std.is_some()));
        let sum = sum.unwrap_or((mean * count as f64).round() as u64);
        Ok(Summary::restored(
            count,
            [min, max].map(|bound| bound.round() as u64),
            sum,
            std.unwrap_or(0.0),
        ))
    }

    fn list(&mut self) -> Read<Vec<f64>> {
        self.next().map_or(Ok(Vec::new()), Value::list)
    }
}

/// `None` for a flow that was not metered from packets.
fn statistics(flow: &Flow, cursor: &mut Cursor<'_>) -> Read<Option<Statistics>> {
    let mut all = Statistics::default();
    for (side, volume) in all.sides.iter_mut().zip([flow.outbound, flow.inbound]) {
        side.sizes = cursor.summary(volume.packets.get(), volume.bytes.get(), 1.0)?;
    }
    let packets = all.sides.each_ref().map(|side| side.sizes.count());
    all.is_partial = packets == [0, 0];
    let mut times = |packets: Option<u64>| {
        cursor.summary(packets.map(|packets| packets.saturating_sub(1)), None, NANOS_PER_MS)
    };
    all.gaps = times(Some(packets[0].saturating_add(packets[1])))?;
    (all.sides[0].gaps, all.sides[1].gaps) = (times(Some(packets[0]))?, times(Some(packets[1]))?);
    (all.active, all.idle) = (times(None)?, times(None)?);
    for count in all.sides.iter_mut().flat_map(|side| &mut side.flags) {
        *count = cursor.count()?.map_or(0, narrowed);
    }
    for side in &mut all.sides {
        side.first_window = cursor.count()?.and_then(|window| window.try_into().ok());
    }

    let (sizes, directions, gaps) = (cursor.list()?, cursor.list()?, cursor.list()?);
    let mut payloads = cursor.list()?.into_iter();
    all.early_packets = (sizes.iter().zip(directions).zip(gaps))
        .map(|((size, direction), gap)| EarlyPacket {
            signed_size: if direction == 0.0 { *size } else { -size } as i32,
            gap_micros: (gap * 1e3).round() as u32,
            payload_bytes: payloads.next().map(|bytes| bytes as u16),
        })
        .collect();
    let lists = [cursor.list()?, cursor.list()?, cursor.list()?, cursor.list()?];
    all.seconds = (0..lists.iter().map(Vec::len).min().unwrap_or(0))
        .map(|second| SecondCounts {
            second: second as u32,
            packets: [0, 1].map(|side| lists[side][second] as u32),
            bytes: [2, 3].map(|side| lists[side][second] as u64),
        })
        .collect();
    let has_lists = !(all.early_packets.is_empty() && all.seconds.is_empty());
    Ok((has_lists || !all.is_partial).then_some(all))
}

fn narrowed(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
