//! NetFlow v5, NetFlow v9, IPFIX and sFlow v5 messages in, [`Record`]s out.
//!
//! The crate knows no files or sockets. [`recognise`] tells an export message from other bytes,
//! [`message_length`] cuts a file into messages, and a [`Collector`] decodes them, remembering
//! each exporter's templates and sampling rates. Records come out scaled by their sampling rate.
//! Those that had to wait for a template or a rate come out late, and whatever gives no record is
//! in the [`Counts`].
//!
//! ```
//! use flowsift_netflow::{Collector, Protocol, recognise};
//!
//! let message = [
//!     &[0, 10, 0, 52, 0x65, 0x53, 0xf1, 0, 0, 0, 0, 0, 0, 0, 0, 1][..], // IPFIX, 52 bytes
//!     &[0, 2, 0, 20, 1, 0, 0, 3], // template 256 has three fields:
//!     &[0, 8, 0, 4, 0, 12, 0, 4, 0, 1, 0, 4], // source, destination and bytes
//!     &[1, 0, 0, 16, 10, 0, 0, 1, 10, 0, 0, 2, 0, 0, 5, 220], // one record
//! ]
//! .concat();
//! assert_eq!(recognise(&message), Some(Protocol::Ipfix));
//!
//! let (mut collector, mut records) = (Collector::default(), Vec::new());
//! collector.decode([192, 0, 2, 1].into(), None, &message, &mut records)?;
//! collector.finish(&mut records);
//!
//! assert_eq!(records[0].dst_ip.to_string(), "10.0.0.2");
//! assert_eq!((records[0].forward.bytes, records[0].forward.packets), (Some(1500), None));
//! # Ok::<(), flowsift_netflow::DecodeError>(())
//! ```
//!
//! [`Record`]: flowsift_flow::Record

mod collector;
mod counts;
mod error;
mod framing;
mod normalise;
mod reader;
mod sflow;
mod templated;
mod v5;

pub use collector::Collector;
pub use counts::{Cause, Counts, MissingTemplate, Note};
pub use error::{DecodeError, Fault};
pub use framing::{Protocol, message_length, recognise};
