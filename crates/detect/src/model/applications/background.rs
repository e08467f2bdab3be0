//! The traffic that a host makes whichever application is running.

use std::net::IpAddr;

use flowsift_flow::protocol::{IGMP, UDP, is_icmp};
use flowsift_flow::{Flow, Ports};
use serde::{Deserialize, Serialize};

use super::Samples;
use crate::model::{Data, Truth};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Background {
    Dns,
    NetBios,
    Ntp,
    Dhcp,
    Ssdp,
    Icmp,
    Multicast,
    Empty,
    /// The samples are of its first packets, and a switch showed none.
    Unseen,
}

impl Background {
    pub(super) fn of(flow: &Flow, samples: Samples) -> Option<Self> {
        let is_unseen = matches!(samples, Samples::Packets(_))
            && flow.listed_packets().is_some_and(<[_]>::is_empty);
        let by_port = |port: u16| match port {
            53 | 5353 | 5355 => Some(Self::Dns),
            137 | 138 => Some(Self::NetBios),
            123 => Some(Self::Ntp),
            67 | 68 | 546 | 547 => Some(Self::Dhcp),
            1900 => Some(Self::Ssdp),
            _ => None,
        };
        // Without the netmask, only UDP to .255 is taken for a broadcast, and only if unanswered.
        let is_broadcast = matches!(flow.dst_ip, IpAddr::V4(ip) if ip.octets()[3] == 255)
            && flow.proto == Some(UDP)
            && flow.inbound.packets.get() == Some(0);
        let payloads = [flow.outbound, flow.inbound].map(|side| side.payload_bytes.get());
        match flow.proto {
            Some(proto) if is_icmp(proto) || proto == IGMP => Some(Self::Icmp),
            _ => (flow.ports.and_then(|Ports { src, dst }| by_port(dst).or(by_port(src))))
                .or((flow.dst_ip.is_multicast() || is_broadcast).then_some(Self::Multicast))
                .or((payloads == [Some(0); 2]).then_some(Self::Empty))
                .or(is_unseen.then_some(Self::Unseen)),
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Dns => "a name lookup",
            Self::NetBios => "NetBIOS",
            Self::Ntp => "NTP",
            Self::Dhcp => "DHCP",
            Self::Ssdp => "SSDP",
            Self::Icmp => "ICMP or IGMP",
            Self::Multicast => "multicast or broadcast",
            Self::Empty => "without any payload",
            Self::Unseen => "without its first packets",
        }
    }

    /// The labelled rows that say nothing of their class. A class with no other rows, such as one
    /// called `dns`, is taken to be about them.
    pub fn rows(data: &Data<'_>, truth: &Truth<'_>, samples: Samples) -> Vec<usize> {
        let mut has_others = vec![false; truth.classes.len()];
        let mut rows = Vec::new();
        for (row, class) in (0..truth.rows.len()).filter_map(|row| Some((row, truth.class(row)?))) {
            match data.flow(row).and_then(|flow| Self::of(flow, samples)) {
                Some(_) => rows.push((row, class)),
                None => has_others[class as usize] = true,
            }
        }
        rows.into_iter().filter(|it| has_others[it.1 as usize]).map(|it| it.0).collect()
    }
}
