//! What the detector remembers. Everything here is bounded and serialisable.

pub mod channel;
pub mod distinct;
pub mod host;
pub mod pattern;
pub mod runs;
pub mod shard;
pub mod target;
pub mod transfers;
mod undo;
pub mod window;
