//! Builds export messages, and decodes them.

use std::net::{IpAddr, Ipv4Addr};

use flowsift_flow::{Nanos, Record, SECOND};
use flowsift_netflow::{Collector, Counts};

pub const EXPORTER: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1));
pub const UNKNOWN_EXPORTER: IpAddr = IpAddr::V4(Ipv4Addr::UNSPECIFIED);
pub const SECONDS: u32 = 1_700_000_000;
pub const EXPORTED: Nanos = SECONDS as Nanos * SECOND;
pub const UPTIME: u32 = 100_000;
pub const MILLISECOND: Nanos = 1_000_000;
pub const DAY: u32 = 86_400;

#[derive(Clone, Debug)]
pub struct Element {
    pub enterprise: u32,
    pub id: u16,
    pub length: u16,
    pub value: Vec<u8>,
}

pub fn bytes(id: u16, value: &[u8]) -> Element {
    Element { enterprise: 0, id, length: value.len() as u16, value: value.into() }
}

pub fn number(id: u16, length: usize, value: u64) -> Element {
    bytes(id, &value.to_be_bytes()[8 - length..])
}

pub fn variable(id: u16, value: &[u8]) -> Element {
    let [high, low] = (value.len() as u16).to_be_bytes();
    let prefix = if value.len() < 255 { vec![low] } else { vec![255, high, low] };
    Element { length: u16::MAX, ..bytes(id, &[&prefix, value].concat()) }
}

pub fn of_enterprise(enterprise: u32, element: Element) -> Element {
    Element { enterprise, ..element }
}

/// From 10.0.0.1 to 10.0.0.2, with these further elements.
pub fn flow(elements: &[Element]) -> Vec<Element> {
    [&[bytes(8, &[10, 0, 0, 1]), bytes(12, &[10, 0, 0, 2])], elements].concat()
}

pub fn flow_of(packets: u64) -> Vec<Element> {
    flow(&[number(2, 4, packets)])
}

pub fn halves(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

pub fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

pub fn set(id: u16, body: &[u8]) -> Vec<u8> {
    [&halves(&[id, body.len() as u16 + 4]), body].concat()
}

pub fn values(elements: &[Element]) -> Vec<u8> {
    elements.iter().flat_map(|element| element.value.clone()).collect()
}

pub fn data(id: u16, elements: &[Element]) -> Vec<u8> {
    set(id, &values(elements))
}

fn specifiers(elements: &[Element]) -> Vec<u8> {
    let specifier = |element: &Element| match element.enterprise {
        0 => halves(&[element.id, element.length]),
        number => [halves(&[element.id | 0x8000, element.length]), words(&[number])].concat(),
    };
    elements.iter().flat_map(specifier).collect()
}

#[derive(Clone, Copy, Debug)]
pub struct Export {
    pub version: u16,
    pub seconds: u32,
    pub uptime: u32,
    pub domain: u32,
}

pub const V9: Export = Export { version: 9, seconds: SECONDS, uptime: UPTIME, domain: 1 };
pub const IPFIX: Export = Export { version: 10, ..V9 };

impl Export {
    pub fn later(self, seconds: u32) -> Self {
        Self { seconds: self.seconds + seconds, ..self }
    }

    pub fn message(self, sets: &[Vec<u8>]) -> Vec<u8> {
        let (body, rest) = (sets.concat(), words(&[self.seconds, 0, self.domain]));
        let start = match self.version {
            9 => [halves(&[9, sets.len() as u16]), words(&[self.uptime])].concat(),
            _ => halves(&[10, body.len() as u16 + 16]),
        };
        [start, rest, body].concat()
    }

    pub fn template(self, id: u16, elements: &[Element]) -> Vec<u8> {
        let body = [halves(&[id, elements.len() as u16]), specifiers(elements)].concat();
        set(if self.version == 9 { 0 } else { 2 }, &body)
    }

    /// The first element is the scope.
    pub fn options_template(self, id: u16, elements: &[Element]) -> Vec<u8> {
        let count = elements.len() as u16;
        let (set_id, sizes) =
            if self.version == 9 { (1, [4, 4 * (count - 1)]) } else { (3, [count, 1]) };
        set(set_id, &[halves(&[id]), halves(&sizes), specifiers(elements)].concat())
    }

    /// One record, after its template 256.
    pub fn flow(self, elements: &[Element]) -> Vec<u8> {
        self.message(&[self.template(256, elements), data(256, elements)])
    }

    /// One options record, after its template 300.
    pub fn options(self, elements: &[Element]) -> Vec<u8> {
        self.message(&[self.options_template(300, elements), data(300, elements)])
    }

    pub fn record(self, elements: &[Element]) -> Record {
        let (records, _) = decode(&[self.flow(elements)]);
        assert_eq!(records.len(), 1);
        records[0]
    }
}

/// TCP from 10.0.0.1:40000 to 10.0.0.2:443: 3 packets, 180 bytes, from 5 s to 2 s before export.
pub fn v5(count: u16, sampling: u16) -> Vec<u8> {
    let header = [halves(&[5, count]), words(&[UPTIME, SECONDS, 250, 0]), halves(&[0, sampling])];
    let record = [
        words(&[0x0a00_0001, 0x0a00_0002, 0, 0, 3, 180, UPTIME - 5000, UPTIME - 2000]),
        halves(&[40_000, 443]),
        vec![0, 0x1b, 6, 0, 0, 0, 0, 0, 24, 24, 0, 0],
    ];
    [header.concat(), record.concat().repeat(count.into())].concat()
}

pub fn tagged(tag: u32, body: &[u8]) -> Vec<u8> {
    let padding = vec![0; body.len().next_multiple_of(4) - body.len()];
    [&words(&[tag, (body.len() + padding.len()) as u32]), body, &padding].concat()
}

pub fn sflow(samples: &[Vec<u8>]) -> Vec<u8> {
    [words(&[5, 1, 0xc000_0201, 0, 1, UPTIME, samples.len() as u32]), samples.concat()].concat()
}

pub fn flow_sample(rate: u32, records: &[Vec<u8>]) -> Vec<u8> {
    tagged(1, &[words(&[1, 7, rate, 0, 0, 1, 2, records.len() as u32]), records.concat()].concat())
}

pub fn sampled_header(protocol: u32, packet: &[u8]) -> Vec<u8> {
    let kept = &packet[..packet.len().min(70)];
    tagged(1, &[&words(&[protocol, packet.len() as u32 + 4, 4, kept.len() as u32]), kept].concat())
}

/// A SYN from 10.0.0.1:40000 to 10.0.0.2:443, of 1,000 IP bytes.
pub fn ethernet_frame() -> Vec<u8> {
    let mut frame = Vec::new();
    let packet = etherparse::PacketBuilder::ethernet2([2; 6], [4; 6]);
    let packet = packet.ipv4([10, 0, 0, 1], [10, 0, 0, 2], 64).tcp(40_000, 443, 0, 0).syn();
    packet.write(&mut frame, &[0; 960]).unwrap();
    frame
}

#[derive(Default)]
pub struct Run {
    pub collector: Collector,
    pub records: Vec<Record>,
}

impl Run {
    pub fn feed(&mut self, message: &[u8]) -> &[Record] {
        self.feed_from(EXPORTER, message)
    }

    /// Returns the records that this message gave.
    pub fn feed_from(&mut self, exporter: IpAddr, message: &[u8]) -> &[Record] {
        let before = self.records.len();
        self.collector.decode(exporter, Some(EXPORTED), message, &mut self.records).unwrap();
        &self.records[before..]
    }

    pub fn finish(mut self) -> (Vec<Record>, Counts) {
        self.collector.finish(&mut self.records);
        assert_eq!(self.collector.counts().records, self.records.len() as u64);
        (self.records, self.collector.counts().clone())
    }
}

pub fn decode(messages: &[Vec<u8>]) -> (Vec<Record>, Counts) {
    let mut run = Run::default();
    for message in messages {
        run.feed(message);
    }
    run.finish()
}

pub fn packets(records: &[Record]) -> Vec<u64> {
    records.iter().map(|record| record.forward.packets.unwrap()).collect()
}

pub fn notes(counts: &Counts) -> Vec<(String, bool)> {
    counts.notes().map(|note| (note.text, note.cause.is_loss())).collect()
}
