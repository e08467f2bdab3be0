//! Which of several detectors looks after which hosts.

use flowsift_flow::Flow;
use serde::{Deserialize, Serialize};

use crate::Incident;
use crate::contact::Contact;
use crate::endpoint::Address;
use crate::state::target::Burst;

/// One of `count` equal parts of all addresses. By default it is the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    index: u8,
    count: u8,
}

impl Default for Share {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl Share {
    /// Each hears from all the others, which does not scale much further.
    pub const MOST: u8 = 16;

    /// `index` counts from 0.
    pub fn new(index: u8, count: u8) -> Option<Self> {
        (index < count && count <= Self::MOST).then_some(Self { index, count })
    }

    pub fn index(self) -> u8 {
        self.index
    }

    pub fn count(self) -> u8 {
        self.count
    }

    pub fn is_whole(self) -> bool {
        self.count <= 1
    }

    /// The indices of the shares that need a flow: its client's, and its victim's.
    pub fn owners(self, flow: &Flow) -> [u8; 2] {
        let ends = match Contact::new(flow, 0) {
            Some(contact) => [contact.triple.client, Burst::victim(&contact)],
            None => [flow.src_ip.into(); 2],
        };
        ends.map(|address| self.owner(address))
    }

    /// Whether the flow's client is in this share, so that the flow counts here and nowhere else.
    pub fn has_client_of(self, flow: &Flow) -> bool {
        self.is_whole() || self.owners(flow)[0] == self.index
    }

    /// All know of an incident, and one reports it.
    pub fn reports(self, incident: &Incident) -> bool {
        self.holds(incident.src_ip.or(incident.dst_ip).unwrap_or(incident.example.src_ip).into())
    }

    pub(crate) fn holds(self, address: Address) -> bool {
        self.is_whole() || self.owner(address) == self.index
    }

    /// The lowest bits choose the shard, and the highest the sample of hosts.
    fn owner(self, address: Address) -> u8 {
        ((address.fingerprint() >> 8) as u16 % u16::from(self.count.max(1))) as u8
    }
}
