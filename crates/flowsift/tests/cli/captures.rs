//! Reads and rewrites the generator's captures in the other containers.

#[derive(Clone)]
pub struct Packet {
    pub nanos: u64,
    pub bytes: Vec<u8>,
    pub wire_length: u32,
}

/// The packets of a little-endian pcap with microseconds.
pub fn packets(pcap: &[u8]) -> Vec<Packet> {
    assert_eq!(pcap[..4], 0xA1B2_C3D4_u32.to_le_bytes());
    let mut packets = Vec::new();
    let mut rest = &pcap[24..];
    while !rest.is_empty() {
        let word = |index: usize| u32::from_le_bytes(rest[4 * index..][..4].try_into().unwrap());
        let nanos = u64::from(word(0)) * 1_000_000_000 + u64::from(word(1)) * 1000;
        let (record, later) = rest.split_at(16 + word(2) as usize);
        packets.push(Packet { nanos, bytes: record[16..].to_vec(), wire_length: word(3) });
        rest = later;
    }
    packets
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub big_endian: bool,
    pub nanoseconds: bool,
}

pub const PLAIN: Layout = Layout { big_endian: false, nanoseconds: false };

impl Layout {
    fn words(self, words: &[u32]) -> Vec<u8> {
        words
            .iter()
            .flat_map(|word| if self.big_endian { word.to_be_bytes() } else { word.to_le_bytes() })
            .collect()
    }

    fn halves(self, first: u32, second: u32) -> u32 {
        if self.big_endian { first << 16 | second } else { second << 16 | first }
    }

    pub fn pcap(self, packets: &[Packet]) -> Vec<u8> {
        let (magic, unit) = if self.nanoseconds { (0xA1B2_3C4D, 1) } else { (0xA1B2_C3D4, 1000) };
        let mut file = self.words(&[magic, self.halves(2, 4), 0, 0, 65_535, 1]);
        for Packet { nanos, bytes, wire_length } in packets {
            let (seconds, fraction) =
                ((nanos / 1_000_000_000) as u32, (nanos % 1_000_000_000 / unit) as u32);
            file.extend(self.words(&[seconds, fraction, bytes.len() as u32, *wire_length]));
            file.extend(bytes);
        }
        file
    }

    /// Packets alternate between an Ethernet interface, and a raw IP one with a time offset.
    pub fn pcapng(self, packets: &[Packet]) -> Vec<u8> {
        const OFFSET_SECONDS: u64 = 1000;
        let block = |kind: u32, mut body: Vec<u8>| {
            body.resize(body.len().next_multiple_of(4), 0);
            let length = body.len() as u32 + 12;
            [self.words(&[kind, length]), body, self.words(&[length])].concat()
        };
        let (digits, unit) = if self.nanoseconds { (9, 1) } else { (6, 1000) };
        let resolution = [self.words(&[self.halves(9, 1)]), vec![digits, 0, 0, 0]].concat();
        let offset = if self.big_endian {
            OFFSET_SECONDS.to_be_bytes()
        } else {
            OFFSET_SECONDS.to_le_bytes()
        };
        let mut file = [
            block(0x0A0D_0D0A, self.words(&[0x1A2B_3C4D, self.halves(1, 0), u32::MAX, u32::MAX])),
            block(1, [self.words(&[self.halves(1, 0), 0]), resolution.clone()].concat()),
            block(0x0BAD, vec![1; 40]),
            block(
                1,
                [
                    self.words(&[self.halves(101, 0), 0]),
                    resolution,
                    self.words(&[self.halves(14, 8)]),
                    offset.into(),
                ]
                .concat(),
            ),
        ]
        .concat();
        for (index, packet) in packets.iter().enumerate() {
            let interface = index % 2;
            let ticks = (packet.nanos - interface as u64 * OFFSET_SECONDS * 1_000_000_000) / unit;
            let (bytes, wire_length) =
                (&packet.bytes[14 * interface..], packet.wire_length - 14 * interface as u32);
            let header = [
                interface as u32,
                (ticks >> 32) as u32,
                ticks as u32,
                bytes.len() as u32,
                wire_length,
            ];
            file.extend(block(6, [&self.words(&header), bytes].concat()));
        }
        file
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// A generated case at moderate loudness.
pub fn case(name: &str, background: bool) -> flowsift_synth::Generated {
    flowsift_synth::Case::named(name).unwrap().generate(
        1,
        flowsift_synth::Loudness::Moderate,
        background,
    )
}
