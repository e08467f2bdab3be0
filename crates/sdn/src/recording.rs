//! Keeps the packet-ins and the flows, so that they can be labelled and trained on.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use bytes::BufMut;
use flowsift_engine::monitor::Event;
use flowsift_flow::{Flow, Frame, MeterSettings, SECOND};
use flowsift_ingest::FlowColumns;
use flowsift_table::{Cells, Format, Layout, Writer};

/// Two files in a folder, named for the time of the start.
pub struct Recording {
    pub(crate) folder: PathBuf,
    packets: BufWriter<File>,
    flows: Writer<File, Named>,
    /// Of the flows' file, to ask for its length.
    table: File,
    packet_bytes: u64,
    most_bytes: u64,
}

/// The flow table's columns, and the model's verdict.
struct Named(FlowColumns);

impl Layout for Named {
    type Row = (Flow, Option<(String, f32)>);

    fn cells(&self, (flow, naming): &Self::Row, cells: &mut impl Cells) {
        self.0.cells(flow, cells);
        cells.text("prediction", naming.as_ref().map(|(name, _)| &**name));
        cells.real("score", naming.as_ref().map_or(f32::NAN, |(_, score)| *score));
    }
}

impl Recording {
    /// It stops once the two files hold `most_bytes`.
    pub fn start(folder: &Path, settings: &MeterSettings, most_bytes: u64) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string();
        let create = |name: String| {
            let mut options = File::options();
            // Packets hold what people sent.
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            options.write(true).create_new(true).open(folder.join(name))
        };
        let mut packets = BufWriter::new(create(format!("packets-{time}.pcap"))?);
        let (nanosecond_pcap, version_2_4, ethernet) = (0xa1b2_3c4d, 0x0004_0002, 1);
        packets.write_all(&words([
            nanosecond_pcap,
            version_2_4,
            0,
            0,
            u16::MAX.into(),
            ethernet,
        ]))?;
        let table = create(format!("flows-{time}.csv"))?;
        let (layout, example) = (Named(FlowColumns::new(settings)), (FlowColumns::example(), None));
        let flows = Writer::new(table.try_clone()?, Format::Csv, layout, &example)?;
        Ok(Self { folder: folder.into(), packets, flows, table, packet_bytes: 0, most_bytes })
    }

    pub(crate) fn add<'a>(
        &mut self,
        frames: impl Iterator<Item = Frame<'a>>,
        events: &[Event<'_>],
    ) -> io::Result<()> {
        for Frame { time, bytes, wire_length, .. } in frames {
            let (seconds, nanos) = ((time / SECOND) as u32, (time % SECOND) as u32);
            let header = words([seconds, nanos, bytes.len() as u32, wire_length]);
            self.packets.write_all(&header)?;
            self.packets.write_all(bytes)?;
            self.packet_bytes += (header.len() + bytes.len()) as u64;
        }
        self.packets.flush()?;
        let row = |event: &Event<'_>| {
            let Event::Ended(flow, naming) = event else { return None };
            Some((flow.clone(), naming.map(|it| (it.application.to_owned(), it.confidence))))
        };
        self.flows.write(&events.iter().filter_map(row).collect::<Vec<_>>())?;
        match self.packet_bytes + self.table.metadata()?.len() < self.most_bytes {
            true => Ok(()),
            false => Err(io::Error::other("it has reached --record-limit")),
        }
    }
}

fn words<const N: usize>(words: [u32; N]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(4 * N);
    words.into_iter().for_each(|word| bytes.put_u32_le(word));
    bytes
}
