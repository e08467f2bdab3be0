//! NetFlow, IPFIX and sFlow, from captures and from raw files, as entries for sorting.

use std::io::Read;
use std::net::{IpAddr, Ipv4Addr};

use flowsift_flow::protocol::UDP;
use flowsift_flow::{Frame, Nanos, Record, Source, Timing};
use flowsift_netflow::{Collector, Protocol, message_length, recognise};

use crate::captures::Captures;
use crate::entry::{Entry, Origin, Packed};
use crate::sort::Sorter;
use crate::source::Peeked;
use crate::{Error, ExportCounts, Intake, Problem, Purpose, Warning};

const FRAMES_PER_ROUND: usize = 1024;
/// More than the longest message.
const READ_BYTES: u64 = 128 << 10;
/// Further faults are only counted.
const MOST_WARNINGS: usize = 3;

/// Templates are shared by all inputs, as one file may hold those for another's data.
pub struct Exports {
    origin: Origin,
    pub collector: Collector,
    pub records: Vec<Record>,
    counts: ExportCounts,
    pub warnings: Vec<Warning>,
    is_used: bool,
}

impl Exports {
    pub fn new(origin: Origin) -> Self {
        Self {
            origin,
            collector: Collector::default(),
            records: Vec::new(),
            counts: ExportCounts::default(),
            warnings: Vec::new(),
            is_used: false,
        }
    }

    pub fn read_captures(
        &mut self,
        captures: &mut Captures,
        sorter: &mut Sorter,
    ) -> Result<(), Error> {
        let (mut more, mut packets) = (true, 0u64);
        self.is_used = true;
        while more {
            more = captures.read(FRAMES_PER_ROUND, |frame| {
                packets += 1;
                match frame.headers() {
                    Ok(udp) if udp.proto == UDP && recognise(udp.payload).is_some() => {
                        self.decode(udp.src_ip, Some(frame.time), udp.payload, || {
                            format!("packet {packets}")
                        });
                    }
                    Ok(udp) if udp.proto == UDP && is_part_of_export(frame, udp.payload) => {
                        self.counts.partial_packets += 1
                    }
                    _ => self.counts.other_packets += 1,
                }
            })?;
            self.hand_over(Timing::StartAndEnd, sorter).map_err(Error::sorting)?;
        }
        Ok(())
    }

    pub fn read_raw(
        &mut self,
        name: &str,
        source: Peeked,
        purpose: Purpose,
        sorter: &mut Sorter,
    ) -> Result<(), Problem> {
        let timing = match recognise(&source.head) {
            Some(Protocol::Sflow) if purpose == Purpose::Traffic => {
                return Err(Problem::UntimedExports);
            }
            Some(Protocol::Sflow) => Timing::Nothing,
            _ => Timing::StartAndEnd,
        };
        self.is_used = true;
        let (mut stream, mut unread, mut offset) = (source.into_stream(), Vec::new(), 0);
        loop {
            let read = stream.by_ref().take(READ_BYTES).read_to_end(&mut unread);
            let is_end = !matches!(read, Ok(1..));
            let mut rest = &unread[..];
            while let Some(length) =
                message_length(rest, is_end).filter(|length| (1..=rest.len()).contains(length))
            {
                self.decode(Ipv4Addr::UNSPECIFIED.into(), None, &rest[..length], || {
                    format!("{name}, byte {offset}")
                });
                (rest, offset) = (&rest[length..], offset + length);
            }
            unread.drain(..unread.len() - rest.len());
            self.hand_over(timing, sorter).map_err(Problem::Sorting)?;
            let cause = match read {
                Err(fault) if fault.raw_os_error().is_some() => return Err(fault.into()),
                Err(fault) => fault.to_string(),
                Ok(_) if is_end && unread.is_empty() => return Ok(()),
                Ok(_) if is_end || unread.len() as u64 > READ_BYTES => {
                    format!("no whole message at byte {offset}")
                }
                Ok(_) => continue,
            };
            self.warnings.push(Warning::Unfinished { input: name.into(), cause });
            return Ok(());
        }
    }

    pub fn finish(mut self, sorter: &mut Sorter, intake: &mut Intake) -> Result<(), Error> {
        self.collector.finish(&mut self.records);
        self.hand_over(Timing::StartAndEnd, sorter).map_err(Error::sorting)?;
        intake.exports = self
            .is_used
            .then(|| ExportCounts { decoded: self.collector.counts().clone(), ..self.counts });
        intake.warnings.append(&mut self.warnings);
        Ok(())
    }

    pub fn decode(
        &mut self,
        exporter: IpAddr,
        received: Option<Nanos>,
        message: &[u8],
        place: impl Fn() -> String,
    ) {
        if let Err(fault) = self.collector.decode(exporter, received, message, &mut self.records)
            && self.warnings.len() < MOST_WARNINGS
        {
            self.warnings.push(Warning::Unreadable { input: place(), cause: fault.to_string() });
        }
    }

    fn hand_over(&mut self, timing: Timing, sorter: &mut Sorter) -> std::io::Result<()> {
        let mut packed = Packed::default();
        self.pack(timing, &mut packed);
        sorter.add(&packed)
    }

    pub fn pack(&mut self, timing: Timing, packed: &mut Packed) {
        for record in self.records.drain(..) {
            packed
                .push(self.origin, &Entry::Record(record, Source { timing, ..Source::default() }));
        }
    }
}

/// A message that a snap length cut, or the first fragment of a large one.
fn is_part_of_export(frame: Frame<'_>, payload: &[u8]) -> bool {
    Protocol::of(payload).is_some()
        && (frame.bytes.len() < frame.wire_length as usize || payload.len() > 1200)
}
