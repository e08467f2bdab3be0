//! The flow record, the meter that makes flows from packets, and the [`Pairer`] that makes them
//! from exporters' one-way records.
//!
//! Metering has three stages, so that they can run side by side. A [`Decoder`] takes frames in
//! capture order and fills a [`Batch`]. A [`Meter`] adds batches to the open flows, using all of
//! rayon's threads. A [`Sequencer`] puts those that have ended in order. The flows and their order
//! depend on the frames alone: not on the number of threads, nor on where batches were cut.
//!
//! ```
//! use flowsift_flow::{Batch, Decoder, Frame, LinkType, Meter, MeterSettings, Sequencer};
//!
//! let mut datagram = Vec::new();
//! etherparse::PacketBuilder::ipv4([192, 168, 1, 52], [8, 8, 8, 8], 64)
//!     .udp(54585, 53)
//!     .write(&mut datagram, &[])?;
//!
//! let (mut decoder, mut batch) = (Decoder::default(), Batch::default());
//! let mut meter = Meter::new(MeterSettings::default())?;
//! let frame = Frame { time: 0, link: LinkType::RAW, bytes: &datagram, wire_length: 28 };
//! decoder.push(frame, &mut batch);
//! decoder.flush(&mut batch);
//! let mut sequencer = Sequencer::default();
//! let mut flows = sequencer.order(meter.process(&batch));
//! flows.extend(sequencer.order(meter.flush()));
//!
//! let id = flows[0].community_id().unwrap();
//! assert_eq!(id.as_str(), "1:d/FP5EW3wiY1vCndhwleRRKHowQ=");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod clock;
mod community_id;
mod decode;
mod key;
mod listing;
mod meter;
mod names;
mod notation;
mod pairing;
mod prefetch;
pub mod protocol;
mod recent;
mod record;
mod state;
mod statistics;

pub use batch::{Batch, Counted};
pub use clock::{Clock, Nanos, SECOND, Timeline};
pub use community_id::CommunityId;
pub use decode::{DecodeCounts, Decoder, Frame, Headers, LinkType, Skip};
pub use key::FlowKey;
pub use meter::{Glance, Harvest, Meter, MeterSettings, Sequencer, SettingsError};
pub use names::{NameCache, host_name};
pub use notation::{NetworkError, parse_network, parse_port};
pub use pairing::{Leg, Pairer, Record};
pub use prefetch::{Lookahead, prefetch};
pub use recent::Recent;
pub use record::{Count, DnsQueries, Flow, Ports, Source, Timing, Volume};
pub use state::State;
pub use statistics::{EarlyPacket, SecondCounts, SideStatistics, Statistics, Summary};
