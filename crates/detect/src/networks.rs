//! Which addresses belong to the network that is being watched.

use std::net::IpAddr;

use flowsift_flow::{NetworkError, parse_network};
use ipnet::IpNet;

/// The private ranges, and any that the user adds.
#[derive(Clone, Debug, Default)]
pub struct LocalNetworks(Vec<IpNet>);

impl LocalNetworks {
    pub fn add(&mut self, network: &str) -> Result<(), NetworkError> {
        self.0.push(parse_network(network.trim())?);
        Ok(())
    }

    pub fn contains(&self, ip: IpAddr) -> bool {
        let is_private = match ip {
            IpAddr::V4(ip) => {
                let is_carrier_nat = matches!(ip.octets(), [100, 64..128, ..]);
                ip.is_private()
                    || ip.is_link_local()
                    || ip.is_loopback()
                    || ip.is_unspecified()
                    || is_carrier_nat
            }
            IpAddr::V6(ip) => {
                ip.is_unique_local() || ip.is_unicast_link_local() || ip.is_loopback()
            }
        };
        is_private || self.0.iter().any(|network| network.contains(&ip))
    }
}
