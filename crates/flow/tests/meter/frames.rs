//! Builds frames and meters them.

use etherparse::{IpNumber, PacketBuilder, TcpHeader};
use flowsift_flow::{Batch, DecodeCounts, Decoder, Flow, Frame, LinkType, Meter, MeterSettings};

pub type End = ([u8; 4], u16);

/// The client has the larger address and the smaller port, so that neither decides by luck.
pub const CLIENT: End = ([10, 0, 0, 9], 40_000);
pub const SERVER: End = ([10, 0, 0, 1], 50_000);

#[derive(Clone, Debug)]
pub struct Sent {
    pub seconds: f64,
    pub link: u16,
    pub bytes: Vec<u8>,
    pub wire_length: usize,
}

pub fn at(seconds: f64, datagram: Vec<u8>) -> Sent {
    Sent { seconds, link: LinkType::RAW.0, wire_length: datagram.len(), bytes: datagram }
}

/// `flags` as tcpdump writes them, with `.` for ACK.
pub fn tcp(from: End, to: End, flags: &str, sequence: u32, payload: &[u8]) -> Vec<u8> {
    let mut header = TcpHeader::new(from.1, to.1, sequence, 1000);
    [header.syn, header.ack, header.fin, header.rst] =
        ['S', '.', 'F', 'R'].map(|flag| flags.contains(flag));
    let mut bytes = Vec::new();
    PacketBuilder::ipv4(from.0, to.0, 64).tcp_header(header).write(&mut bytes, payload).unwrap();
    bytes
}

pub fn udp(from: End, to: End, payload: &[u8]) -> Vec<u8> {
    ipv4(from.0, to.0, 17, &udp_segment(from.1, to.1, payload))
}

pub fn udp_segment(from: u16, to: u16, payload: &[u8]) -> Vec<u8> {
    [[from, to, payload.len() as u16 + 8, 0].map(u16::to_be_bytes).as_flattened(), payload].concat()
}

pub fn ipv4(from: [u8; 4], to: [u8; 4], proto: u8, payload: &[u8]) -> Vec<u8> {
    let header =
        etherparse::Ipv4Header::new(payload.len() as u16, 64, IpNumber(proto), from, to).unwrap();
    [&header.to_bytes(), payload].concat()
}

pub fn ipv6(next_header: u8, payload: &[u8]) -> Vec<u8> {
    let [high, low] = (payload.len() as u16).to_be_bytes();
    [&[0x60, 0, 0, 0, high, low, next_header, 64][..], &[0xFD; 16], &[0xFC; 16], payload].concat()
}

/// A TCP conversation a second apart, such as `>S <S. >.`; `>` is from the client.
pub fn conversation(start: f64, script: &str) -> Vec<Sent> {
    let step = |(step, index): (&str, u32)| {
        let (from, to) = if step.starts_with('>') { (CLIENT, SERVER) } else { (SERVER, CLIENT) };
        at(start + f64::from(index), tcp(from, to, step, 7, &[]))
    };
    script.split(' ').zip(0..).map(step).collect()
}

pub struct Metered {
    pub flows: Vec<Flow>,
    /// How many of the flows were out before the flush.
    pub before_flush: usize,
    pub counts: DecodeCounts,
    pub evicted: u64,
}

pub fn meter_with(sent: &[Sent], settings: MeterSettings, batch_size: usize) -> Metered {
    let (mut decoder, mut batch) = (Decoder::default(), Batch::default());
    let mut meter = Meter::new(settings).unwrap();
    let (mut sequencer, mut flows) = (flowsift_flow::Sequencer::default(), Vec::new());
    for part in sent.chunks(batch_size) {
        batch.clear();
        for Sent { seconds, link, bytes, wire_length } in part {
            let time = ((seconds * 1e6).round() as i64).saturating_mul(1000);
            decoder.push(
                Frame { time, link: LinkType(*link), bytes, wire_length: *wire_length as u32 },
                &mut batch,
            );
        }
        flows.extend(sequencer.order(meter.process(&batch)));
    }
    let before_flush = flows.len();
    batch.clear();
    decoder.flush(&mut batch);
    flows.extend(sequencer.order(meter.process(&batch)));
    flows.extend(sequencer.order(meter.flush()));
    Metered { flows, before_flush, counts: decoder.counts().clone(), evicted: meter.evicted() }
}

pub fn meter(sent: &[Sent]) -> Vec<Flow> {
    meter_with(sent, MeterSettings::default(), 1000).flows
}

#[track_caller]
pub fn only_flow(sent: &[Sent]) -> Flow {
    let mut flows = meter(sent);
    assert_eq!(flows.len(), 1, "{flows:#?}");
    flows.remove(0)
}

pub fn client_of(flow: &Flow) -> End {
    let std::net::IpAddr::V4(address) = flow.src_ip else { panic!("{flow:?}") };
    (address.octets(), flow.ports.unwrap().src)
}

pub fn packets(flow: &Flow) -> (u64, u64) {
    (flow.outbound.packets.get().unwrap(), flow.inbound.packets.get().unwrap())
}
