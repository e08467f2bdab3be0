//! Seeded synthetic packet captures, for tests, benchmarks and the demo.
//!
//! [`CASES`] lists intrusions and the harmless traffic that resembles them. Each is generated at
//! three [`Loudness`] levels, alone or amid an office's everyday traffic. The cases imitate real
//! tools and services on the wire, and know nothing of the detector's thresholds.
//!
//! ```
//! use flowsift_synth::{Case, Loudness};
//!
//! let case = Case::named("syn-scan").unwrap();
//! let generated = case.generate(7, Loudness::Faint, false);
//! assert_eq!(case.expect, Some("scan"));
//! assert_eq!(generated.pcap, case.generate(7, Loudness::Faint, false).pcap);
//! ```
//!
//! The output is bytes in pcap format; nothing touches a network. Addresses are private or
//! reserved for documentation and benchmarks, and names end in `.example` or `.test`. Payload is
//! filler, cut off as by a short snap length, except for the messages that a flow meter reads.
//!
//! From the bottom up: `packet` and `message` encode bytes, and `capture` writes pcap. A `scene`
//! adds a clock, `dice` and a network, on which `tcp`, `datagram` and `apps` play exchanges.
//! `office`, `cases`, `programs` and `fixtures` are scripts of those exchanges.

mod apps;
mod capture;
mod cases;
mod datagram;
mod dice;
mod fixtures;
mod message;
mod office;
mod packet;
mod programs;
mod scene;
mod tcp;

pub use cases::{CASES, Case};
pub use fixtures::{inbound_noise, office_day, sample, write_one_packet_flows};
pub use programs::Program;
pub use scene::{Generated, Loudness};
