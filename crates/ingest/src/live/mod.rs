//! Captures, logs and exports that are read as they come, and need not end.
//!
//! [`LogLines`] and [`Datagrams`] fill a [`Parcel`], and a [`Joiner`] makes flows of one parcel
//! after another.

mod lines;

use std::io;
use std::net::IpAddr;
use std::path::Path;

use flowsift_flow::{Flow, Frame, MeterSettings, Nanos, Pairer, SettingsError, Timing};
use flowsift_netflow::Collector;
use flowsift_table::Stream;

use crate::assemble::Assembler;
use crate::capture::{Capture, is_capture};
use crate::entry::{self, Contents, Packed};
use crate::exports::Exports;
use crate::{Error, Intake, Problem, Progress, RowCounts, Warning, source};
pub use lines::{LogLines, Role};

/// Flows, one-way records and names, in any order.
#[derive(Default)]
pub struct Parcel {
    entries: Packed,
    pub rows: RowCounts,
    pub warnings: Vec<Warning>,
}

impl Parcel {
    pub fn bytes(&self) -> usize {
        self.entries.bytes.len()
    }

    pub fn append(&mut self, mut other: Self) {
        self.entries.append(&other.entries);
        self.rows.merge(&other.rows);
        self.warnings.append(&mut other.warnings);
    }
}

/// NetFlow, IPFIX and sFlow from any number of exporters.
pub struct Datagrams(Exports);

impl Default for Datagrams {
    fn default() -> Self {
        Self(Exports::new(0))
    }
}

impl Datagrams {
    pub fn decode(
        &mut self,
        exporter: IpAddr,
        received: Nanos,
        datagram: &[u8],
        parcel: &mut Parcel,
    ) {
        self.0.decode(exporter, Some(received), datagram, || "a datagram".into());
        self.0.pack(Timing::StartAndEnd, &mut parcel.entries);
        // One example is enough, as all are counted.
        let warning = self.0.warnings.pop().filter(|_| parcel.warnings.is_empty());
        parcel.warnings.extend(warning);
    }

    /// Stops waiting for templates and sampling rates.
    pub fn finish(&mut self, parcel: &mut Parcel) {
        self.0.collector.finish(&mut self.0.records);
        self.0.pack(Timing::StartAndEnd, &mut parcel.entries);
    }

    pub fn give_up_rates(&mut self, parcel: &mut Parcel) {
        self.0.collector.give_up_rates(&mut self.0.records);
        self.0.pack(Timing::StartAndEnd, &mut parcel.entries);
    }

    pub fn collector(&self) -> &Collector {
        &self.0.collector
    }
}

/// Pairs and names the entries of parcels, as it would those of files.
pub struct Joiner(Assembler);

impl Joiner {
    pub fn new(settings: MeterSettings) -> Result<Self, SettingsError> {
        Ok(Self(Assembler::new(Pairer::new(settings)?, Contents::default(), Intake::default())))
    }

    /// Empties the parcel's entries, in order of time.
    pub fn push(&mut self, parcel: &mut Parcel, flows: &mut Vec<Flow>) {
        self.0.expect(parcel.entries.contents);
        let mut entries: Vec<_> = entry::split(&parcel.entries.bytes).collect();
        entries.sort_by_key(|(place, _)| *place);
        for (origin, entry) in entries.into_iter().flat_map(|(_, packed)| entry::unpack(packed)) {
            self.0.push(origin, entry, flows);
        }
        parcel.entries.bytes.clear();
    }

    /// See [`Pairer::pass_second`].
    pub fn pass_second(&mut self, flows: &mut Vec<Flow>) {
        self.0.pair(flows, |_, pairer, paired| pairer.pass_second(paired));
    }

    pub fn flush(&mut self, flows: &mut Vec<Flow>) {
        self.0.pair(flows, |_, pairer, paired| pairer.flush(paired));
    }

    /// Gives `take` the flows that still wait for further records.
    pub fn preview(&self, take: &mut dyn FnMut(&[Flow])) {
        let mut flows = self.0.untold(Pairer::preview).peekable();
        while flows.peek().is_some() {
            take(&flows.by_ref().take(256).collect::<Vec<_>>());
        }
    }

    /// Also those that are too new for a preview.
    pub fn waiting(&self) -> impl Iterator<Item = Flow> {
        self.0.untold(Pairer::waiting)
    }

    pub fn waiting_count(&self) -> usize {
        self.0.pairers().map(Pairer::waiting_count).sum()
    }

    pub fn evicted(&self) -> u64 {
        self.0.pairers().map(Pairer::evicted).sum()
    }

    /// Flows that were left out because they had been told of in another way.
    pub fn repeated(&self) -> u64 {
        self.0.intake().repeated
    }
}

/// What comes on standard input.
pub enum Piped {
    Capture(Box<PipedCapture>),
    Text(Stream),
}

pub struct PipedCapture(Capture);

impl Piped {
    /// Waits for the first bytes.
    pub fn open() -> Result<Self, Error> {
        let path = Path::new("-");
        let source =
            source::open(path, &Progress::default()).map_err(|cause| Error::at(path, cause))?;
        if is_capture(&source.head) {
            Ok(Self::Capture(PipedCapture(Capture::new(source::name(path), source)).into()))
        } else if flowsift_netflow::recognise(&source.head).is_some() {
            Err(Error::at(
                path,
                Problem::NotLive("a file of flow exports; have them sent to udp:ADDR".into()),
            ))
        } else {
            Ok(Self::Text(source.into_stream()))
        }
    }
}

impl PipedCapture {
    /// Waits for more, and tells whether there is any.
    pub fn wait(&mut self) -> bool {
        self.0.wait()
    }

    /// Gives `take` the frames that have come.
    pub fn read(&mut self, mut take: impl FnMut(Frame<'_>), parcel: &mut Parcel) -> io::Result<()> {
        let mut budget = usize::MAX;
        self.0.read_at_hand(Nanos::MAX, &mut budget, &mut take)?;
        parcel.warnings.append(&mut self.0.warnings);
        Ok(())
    }
}
