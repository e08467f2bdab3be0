//! What the controller has seen, on its way to the analysis.

use flowsift_flow::{Counted, Frame, LinkType, Nanos};

use crate::Notice;

/// With more than this, a delivery does not wait for its time.
const MOST_BYTES: usize = 1 << 20;
const MOST_ITEMS: usize = 8192;
/// Further ones are only counted.
const MOST_NOTICES: usize = 100;

#[derive(Default)]
pub struct Delivery {
    /// When it was sent.
    pub time: Nanos,
    pub counted: Vec<Counted>,
    pub notices: Vec<Notice>,
    pub further_notices: u64,
    /// Each frame's time, its end in `bytes`, and its length on the wire.
    frames: Vec<(Nanos, usize, u16)>,
    bytes: Vec<u8>,
}

impl Delivery {
    pub fn add_frame(&mut self, time: Nanos, frame: &[u8], wire_length: u16) {
        self.bytes.extend_from_slice(frame);
        self.frames.push((time, self.bytes.len(), wire_length));
    }

    pub fn notify(&mut self, notice: Notice) {
        match self.notices.len() < MOST_NOTICES {
            true => self.notices.push(notice),
            false => self.further_notices += 1,
        }
    }

    pub fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        self.frames.iter().scan(0, |start, &(time, end, wire_length)| {
            let bytes = &self.bytes[std::mem::replace(start, end)..end];
            let wire_length = u32::from(wire_length).max(bytes.len() as u32);
            Some(Frame { time, link: LinkType::ETHERNET, bytes, wire_length })
        })
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= MOST_BYTES || self.frames.len() + self.counted.len() >= MOST_ITEMS
    }

    /// Keeps the notices, and gives the number of packets that are lost.
    pub fn drop_traffic(&mut self) -> u64 {
        let counted: u64 = self.counted.drain(..).map(|it| u64::from(it.packets)).sum();
        self.bytes.clear();
        counted + self.frames.drain(..).count() as u64
    }
}
