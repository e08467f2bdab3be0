//! Which applications each host used, and how much.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::IpAddr;

use flowsift_detect::LocalNetworks;
use flowsift_detect::model::Model;
use flowsift_flow::Flow;
use flowsift_table::{Cells, Format, Layout, WriteError, Writer};

/// Pairs of a host and an application. Those of further hosts are added up without a host.
const MOST_PAIRS: usize = 500_000;

#[derive(Clone, Debug)]
pub struct Usage {
    /// By class, with `unknown` last.
    names: Vec<String>,
    local: LocalNetworks,
    amounts: BTreeMap<(Option<IpAddr>, u32), Amount>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub flows: u64,
    pub packets: u64,
    /// IP bytes, from the host and to it.
    pub bytes: [u64; 2],
}

impl Amount {
    pub fn all_bytes(&self) -> u64 {
        self.bytes[0].saturating_add(self.bytes[1])
    }
}

/// One host's applications, the most used first.
pub struct HostUsage<'a> {
    pub host: Option<IpAddr>,
    pub applications: Vec<(&'a str, Amount)>,
}

impl HostUsage<'_> {
    pub fn bytes(&self) -> u64 {
        self.applications.iter().fold(0, |sum, (_, amount)| sum.saturating_add(amount.all_bytes()))
    }
}

impl Usage {
    /// `None` unless the model names applications.
    pub(crate) fn of(model: &Model, local: &LocalNetworks) -> Option<Self> {
        let classes = model.classes();
        let names = classes.names.iter().chain([&classes.stranger]).cloned().collect();
        (!classes.has_benign).then(|| Self {
            names,
            local: local.clone(),
            amounts: BTreeMap::new(),
        })
    }

    /// A flow is the client's, unless only the server is local.
    pub(crate) fn add(&mut self, flow: &Flow, class: u32) {
        let known = [flow.outbound, flow.inbound].map(|side| side.any_bytes().unwrap_or(0));
        let (packets, mut bytes) = flow.totals().unwrap_or(([0; 2], known));
        let mut host = flow.src_ip;
        let [is_src_local, is_dst_local] =
            [flow.src_ip, flow.dst_ip].map(|ip| self.local.contains(ip));
        let is_dsts =
            if is_src_local == is_dst_local { flow.is_listed_backwards() } else { is_dst_local };
        if is_dsts {
            host = flow.dst_ip;
            bytes.reverse();
        }
        let has_room =
            self.amounts.len() < MOST_PAIRS || self.amounts.contains_key(&(Some(host), class));
        let amount = self.amounts.entry((has_room.then_some(host), class)).or_default();
        amount.flows += 1;
        amount.packets = packets.into_iter().fold(amount.packets, u64::saturating_add);
        amount.bytes = [0, 1].map(|way| amount.bytes[way].saturating_add(bytes[way]));
    }

    /// The busiest first.
    pub fn hosts(&self) -> Vec<HostUsage<'_>> {
        let mut hosts: Vec<HostUsage<'_>> = Vec::new();
        for (&(host, class), &amount) in &self.amounts {
            let application = (&*self.names[class as usize], amount);
            match hosts.last_mut().filter(|last| last.host == host) {
                Some(last) => last.applications.push(application),
                None => hosts.push(HostUsage { host, applications: vec![application] }),
            }
        }
        for host in &mut hosts {
            host.applications.sort_by_key(|(_, amount)| std::cmp::Reverse(amount.all_bytes()));
        }
        hosts.sort_by_cached_key(|host| std::cmp::Reverse(host.bytes()));
        hosts
    }

    /// A row for each host and application.
    pub fn write(&self, format: Format, out: impl Write + Send) -> Result<(), WriteError> {
        let mut rows = Vec::new();
        for HostUsage { host, applications } in self.hosts() {
            rows.extend(applications.into_iter().map(|(name, amount)| (host, name.into(), amount)));
        }
        let mut writer = Writer::new(out, format, Rows, &Default::default())?;
        writer.write(&rows)?;
        writer.finish()
    }
}

struct Rows;

impl Layout for Rows {
    type Row = (Option<IpAddr>, String, Amount);

    fn cells(&self, (host, application, amount): &Self::Row, cells: &mut impl Cells) {
        cells.text("host", host.map(|host| host.to_string()).as_deref());
        cells.text("application", Some(application));
        cells.number::<0>("flows", Some(amount.flows));
        cells.number::<0>("packets", Some(amount.packets));
        cells.number::<0>("bytes_sent", Some(amount.bytes[0]));
        cells.number::<0>("bytes_received", Some(amount.bytes[1]));
    }
}
