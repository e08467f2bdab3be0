//! Where and when a set came from.

use std::borrow::Cow;
use std::net::IpAddr;

use flowsift_flow::SECOND;

use super::memory::Memory;
use super::times::ExportClock;
use crate::Protocol;
use crate::reader::Reader;

/// What the ids of templates and samplers are unique within.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stream {
    pub domain: u32,
    pub protocol: Protocol,
    pub exporter: IpAddr,
}

impl Stream {
    /// Domain 0 speaks for all of an exporter's domains. Without an address, nothing says that two
    /// domains belong to one exporter.
    pub fn whole_exporter(self) -> Self {
        if self.exporter.is_unspecified() { self } else { Self { domain: 0, ..self } }
    }
}

/// What a set needs to know of its message.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub stream: Stream,
    pub clock: ExportClock,
}

impl Origin {
    pub fn day(&self) -> i32 {
        (self.clock.exported / (86_400 * SECOND)) as i32
    }

    /// An option holds until it is changed, if we can tell that the same exporter announced it.
    pub fn recall<K: Ord + Copy, V: Clone, const N: usize>(
        &self,
        memory: &mut Memory<K, V, N>,
        key: K,
    ) -> Option<V> {
        if self.stream.exporter.is_unspecified() {
            memory.current(key, self.day())
        } else {
            memory.nearest(key, self.day())
        }
    }
}

pub struct DataSet<'a> {
    pub origin: Origin,
    pub template_id: u16,
    /// Owned once the set has had to wait, and so outlived its message.
    pub body: Cow<'a, [u8]>,
    pub offset: usize,
}

impl DataSet<'_> {
    pub fn reader(&self) -> Reader<'_> {
        Reader { rest: &self.body, offset: self.offset }
    }
}
