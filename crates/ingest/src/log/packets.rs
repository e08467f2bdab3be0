//! The packets that a table lists by the sizes of their payloads, as Cisco Joy does.

use flowsift_flow::protocol::usual_header_bytes;
use flowsift_flow::{EarlyPacket, Flow};

use super::Field;
use super::row::{Read, Row};

/// As many as the meter can list.
const MOST_PACKETS: usize = 1000;

/// Does nothing where the table has no such columns.
pub fn add_to(flow: &mut Flow, row: &Row<'_>) -> Read<()> {
    if !row.mapping.lists_packets() {
        return Ok(());
    }
    let list = |field| row.get(field).map_or(Ok(Vec::new()), |value| value.list());
    let (sizes, gaps) = (list(Field::PayloadSizes)?, list(Field::PayloadGaps)?);
    if sizes.len() != gaps.len()
        && let Some(value) = row.get(Field::PayloadGaps).or(row.get(Field::PayloadSizes))
    {
        return Err(value.is_not("a list with one gap for each payload size"));
    }
    // Joy marks all packets of an unanswered flow as replies.
    let has_replies = flow.inbound.packets.get() != Some(0);
    let header = usual_header_bytes(flow.src_ip, flow.proto).cast_signed();
    let packet = |(size, gap): (f64, f64)| {
        let payload = size.abs() as u16;
        let sign = if size < 0.0 && has_replies { -1 } else { 1 };
        EarlyPacket {
            signed_size: sign * (i32::from(payload) + header),
            gap_micros: (gap * 1e3).round() as u32,
            payload_bytes: Some(payload),
        }
    };
    // Some tools fill their lists up with zeros.
    let listed = sizes.into_iter().zip(gaps).filter(|(size, _)| *size != 0.0);
    flow.data_packets = Some(listed.take(MOST_PACKETS).map(packet).collect());
    Ok(())
}
