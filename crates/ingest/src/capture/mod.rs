//! Reads the frames of one capture through a buffer that stays in the processor's cache.

mod pcap;
mod pcapng;

use std::io::{self, ErrorKind};

use flowsift_flow::{Frame, LinkType, Nanos};

use crate::Warning;
use crate::source::{Peeked, Stream};
use pcap::Pcap;
use pcapng::Pcapng;

const BUFFER_BYTES: usize = 256 * 1024;
/// Longer records are taken as damage. Wireshark stops at far less for network packets.
const LONGEST_RECORD: usize = 64 << 20;
const FIRST_BUFFER_BYTES: usize = 512;

/// What lies at the start of the unread bytes.
enum Record<'a> {
    Packet { frame: Frame<'a>, length: usize },
    Other { length: usize },
    Incomplete,
    Damaged(&'static str),
}

enum Container {
    Pcap(Pcap),
    Pcapng(Pcapng),
}

pub struct Capture {
    name: String,
    stream: Stream,
    container: Container,
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    /// Where the buffer starts in the decompressed stream.
    offset: u64,
    packets: u64,
    /// Why the stream gives no more, once it does not.
    ending: Option<io::Result<()>>,
    pub warnings: Vec<Warning>,
}

pub fn is_capture(head: &[u8]) -> bool {
    pcap::is_pcap(head) || pcapng::is_pcapng(head)
}

impl Capture {
    pub fn new(name: String, source: Peeked) -> Self {
        let container = match pcap::is_pcap(&source.head) {
            true => Container::Pcap(Pcap::default()),
            false => Container::Pcapng(Pcapng::default()),
        };
        Self {
            name,
            stream: source.into_stream(),
            container,
            buffer: vec![0; FIRST_BUFFER_BYTES],
            unread: 0..0,
            offset: 0,
            packets: 0,
            ending: None,
            warnings: Vec::new(),
        }
    }

    /// Gives `take` the frames up to the time `until`, at most `budget` of them. Returns the time
    /// of the first frame that was left, or `None` at the end of the capture.
    pub fn read(
        &mut self,
        until: Nanos,
        budget: &mut usize,
        take: &mut impl FnMut(Frame<'_>),
    ) -> io::Result<Option<Nanos>> {
        loop {
            let left = self.read_at_hand(until, budget, take)?;
            if left.is_some() || !self.wait() {
                return Ok(left);
            }
        }
    }

    /// Waits for more bytes, and tells whether there is anything left to read.
    pub fn wait(&mut self) -> bool {
        if self.ending.is_none() {
            self.make_room();
            self.refill();
            return true;
        }
        false
    }

    /// As [`Self::read`], but gives `None` as soon as it would have to wait.
    pub fn read_at_hand(
        &mut self,
        until: Nanos,
        budget: &mut usize,
        take: &mut impl FnMut(Frame<'_>),
    ) -> io::Result<Option<Nanos>> {
        loop {
            let bytes = &self.buffer[self.unread.clone()];
            let record = match &mut self.container {
                Container::Pcap(pcap) => pcap.record(bytes),
                Container::Pcapng(pcapng) => pcapng.record(bytes),
            };
            match record {
                Record::Packet { frame, .. } if frame.time > until || *budget == 0 => {
                    return Ok(Some(frame.time));
                }
                Record::Packet { frame, length } => {
                    // The next record's headers load while this one is decoded.
                    bytes[length..]
                        .first_chunk::<192>()
                        .into_iter()
                        .for_each(flowsift_flow::prefetch);
                    take(frame);
                    *budget -= 1;
                    self.packets += 1;
                    self.unread.start += length;
                    if let Container::Pcapng(pcapng) = &mut self.container {
                        pcapng.count_packet();
                    }
                }
                Record::Other { length } => self.unread.start += length,
                Record::Incomplete if self.ending.is_none() => return Ok(None),
                Record::Incomplete => return self.end(None).map(|()| None),
                Record::Damaged(cause) => return self.end(Some(cause.into())).map(|()| None),
            }
        }
    }

    fn make_room(&mut self) {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.offset += self.unread.start as u64;
        self.unread = 0..self.unread.len();
        // Peeking at many files stays cheap if the buffer starts small.
        if self.unread.end == self.buffer.len() || self.buffer.len() < BUFFER_BYTES {
            self.buffer.resize(self.buffer.len() * 2, 0);
        }
    }

    fn refill(&mut self) {
        match self.stream.read(&mut self.buffer[self.unread.end..]) {
            Ok(0) => self.ending = Some(Ok(())),
            Ok(count) => self.unread.end += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => self.ending = Some(Err(error)),
        }
    }

    /// Turns an untidy end into a warning. Only a failure of the system is an error.
    fn end(&mut self, damage: Option<String>) -> io::Result<()> {
        let (input, packets) = (self.name.clone(), self.packets);
        let offset = self.offset + self.unread.start as u64;
        let (link_types, untimed) = match &self.container {
            Container::Pcap(pcap) => (pcap.link_type().into_iter().collect(), 0),
            Container::Pcapng(pcapng) => (pcapng.used_link_types(), pcapng.untimed_packets),
        };
        for LinkType(link_type) in
            link_types.into_iter().filter(|link: &LinkType| !link.is_supported())
        {
            self.warnings.push(Warning::UnknownLinkType { input: input.clone(), link_type });
        }
        if untimed > 0 {
            self.warnings.push(Warning::NoTimestamps { input: input.clone(), packets: untimed });
        }
        let warning = match (damage, self.ending.replace(Ok(()))) {
            (Some(cause), _) => Warning::Damaged { input, packets, offset, cause },
            (_, Some(Err(error))) if error.raw_os_error().is_some() => return Err(error),
            (_, Some(Err(error))) if error.kind() != ErrorKind::UnexpectedEof => {
                Warning::Damaged { input, packets, offset, cause: error.to_string() }
            }
            (_, Some(Ok(()))) if self.unread.is_empty() => return Ok(()),
            _ => Warning::CutOff { input, packets },
        };
        self.warnings.push(warning);
        Ok(())
    }
}
