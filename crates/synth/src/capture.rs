//! Collects timed frames, and writes them as a microsecond pcap.

use std::io::{self, Write};

use crate::packet::Frame;

/// Every capture starts at 09:00 UTC on Monday 2 March 2026.
const START_UNIX_SECONDS: u64 = 1_772_442_000;

#[derive(Default)]
pub struct Capture {
    /// Each frame with its microseconds since the start, in the order added.
    frames: Vec<(u64, Frame)>,
}

impl Capture {
    pub fn add(&mut self, seconds: f64, frame: Frame) {
        self.frames.push(((seconds * 1e6) as u64, frame));
    }

    pub fn packets(&self) -> usize {
        self.frames.len()
    }

    /// Seconds from the start to the latest frame.
    pub fn end(&self) -> f64 {
        self.frames.iter().map(|(micros, _)| *micros).max().unwrap_or(0) as f64 / 1e6
    }

    pub fn to_pcap(&self) -> Vec<u8> {
        let mut in_order: Vec<_> = self.frames.iter().collect();
        in_order.sort_by_key(|(micros, _)| *micros);
        let mut pcap = Vec::new();
        let written = write_header(&mut pcap).and_then(|()| {
            in_order.iter().try_for_each(|(micros, frame)| write_record(&mut pcap, *micros, frame))
        });
        written.expect("writing to memory cannot fail");
        pcap
    }
}

pub fn write_header(out: &mut impl Write) -> io::Result<()> {
    let (magic, version_2_4, snap_len, ethernet) = (0xa1b2_c3d4, 0x0004_0002, 65_535, 1);
    write_words(out, &[magic, version_2_4, 0, 0, snap_len, ethernet])
}

pub fn write_record(out: &mut impl Write, micros: u64, frame: &Frame) -> io::Result<()> {
    let seconds = (START_UNIX_SECONDS + micros / 1_000_000) as u32;
    let fraction = (micros % 1_000_000) as u32;
    write_words(out, &[seconds, fraction, frame.stored.len() as u32, frame.wire_len])?;
    out.write_all(&frame.stored)
}

fn write_words(out: &mut impl Write, words: &[u32]) -> io::Result<()> {
    words.iter().try_for_each(|word| out.write_all(&word.to_le_bytes()))
}
