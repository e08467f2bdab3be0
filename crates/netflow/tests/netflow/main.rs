//! The decoder, through its public interface.

mod build;
mod extra;
mod fields;
mod framing;
mod limits;
mod properties;
mod sampling;
mod sflow;
mod templates;
mod times;
mod v5;
