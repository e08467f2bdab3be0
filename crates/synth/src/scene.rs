//! The stage that scripts play on: a clock, a small network, and the capture so far.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;

use crate::capture::Capture;
use crate::dice::Dice;
use crate::packet::Frame;

pub const HOUR: f64 = 3600.0;

// The last byte of each office address.
pub const ROUTER: u8 = 1;
pub const RESOLVER: u8 = 2;
pub const FILE_SERVER: u8 = 3;
pub const WEB_SERVER: u8 = 4;
pub const PRINTER: u8 = 5;
pub const ADMIN: u8 = 6;
const WORKSTATIONS: RangeInclusive<u8> = 101..=112;

/// How plain an intrusion is, or how large and long a harmless look-alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Loudness {
    /// A tool at or near its defaults.
    Loud,
    /// Scaled down or slowed.
    Moderate,
    /// Barely there, yet an analyst shown the flows would still agree.
    Faint,
}

impl Loudness {
    pub const ALL: [Self; 3] = [Self::Loud, Self::Moderate, Self::Faint];
}

/// A finished capture, and whom it is about.
pub struct Generated {
    pub pcap: Vec<u8>,
    /// The host that acts; `None` where there are many.
    pub src: Option<IpAddr>,
    /// The host acted on; `None` where there are many.
    pub dst: Option<IpAddr>,
    pub packets: usize,
}

/// The `src` and `dst` of [`Generated`].
pub type Parties = (Option<IpAddr>, Option<IpAddr>);

/// An outside server with a name.
#[derive(Clone)]
pub struct Site {
    pub name: String,
    pub ip: IpAddr,
}

pub struct Scene {
    /// Seconds since the start. Exchanges begin here, and leave it at their end.
    pub now: f64,
    pub dice: Dice,
    pub capture: Capture,
    loudness: Loudness,
    subnet: [u8; 3],
    last_port: HashMap<IpAddr, u16>,
    taken: HashSet<IpAddr>,
}

impl Scene {
    pub fn new(seed: u64, loudness: Loudness) -> Self {
        let mut dice = Dice::new(seed);
        let [_, _, second, third] = dice.int(0..=0xffff).to_be_bytes();
        Self {
            now: 0.0,
            subnet: dice.pick(&[[10, second, third], [192, 168, third]]),
            dice,
            capture: Capture::default(),
            loudness,
            last_port: HashMap::new(),
            taken: HashSet::new(),
        }
    }

    pub fn finish(self, (src, dst): Parties) -> Generated {
        Generated { pcap: self.capture.to_pcap(), src, dst, packets: self.capture.packets() }
    }

    /// The value for this scene's loudness, out of `[loud, moderate, faint]`.
    pub fn level<T: Copy>(&self, values: [T; 3]) -> T {
        values[self.loudness as usize]
    }

    /// Like [`Self::level`], and up to a fifth more by the seed.
    pub fn about(&mut self, values: [u32; 3]) -> u32 {
        let least = self.level(values);
        self.dice.int(least..=least + least / 5)
    }

    pub fn emit(&mut self, frame: Frame) {
        self.capture.add(self.now, frame);
        self.wait(10e-6, 40e-6);
    }

    pub fn wait(&mut self, least: f64, most: f64) {
        self.now += self.dice.real(least, most);
    }

    /// Starts `action` for each item, `period` seconds apart, give or take the fraction `jitter`.
    /// Actions that outlast the period overlap.
    pub fn every<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        period: f64,
        jitter: f64,
        mut action: impl FnMut(&mut Self, T),
    ) {
        for item in items {
            let start = self.now;
            action(self, item);
            self.now = start + period * self.dice.real(1.0 - jitter, 1.0 + jitter);
        }
    }

    /// Plays `action`, then winds the clock back, so that what follows runs alongside it.
    pub fn meanwhile<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.now;
        let result = action(self);
        self.now = start;
        result
    }

    pub fn local(&self, host: u8) -> IpAddr {
        let [a, b, c] = self.subnet;
        IpAddr::from([a, b, c, host])
    }

    /// The office's hosts, and the rest of its /24 in which nobody answers, in address order.
    pub fn subnet(&self) -> Vec<(IpAddr, bool)> {
        let is_live = |host| host <= ADMIN || WORKSTATIONS.contains(&host);
        (1..=254).map(|host| (self.local(host), is_live(host))).collect()
    }

    /// All twelve, in an order chosen by the seed.
    pub fn workstations(&mut self) -> Vec<IpAddr> {
        let hosts = self.dice.shuffled(WORKSTATIONS);
        hosts.into_iter().map(|host| self.local(host)).collect()
    }

    pub fn workstation(&mut self) -> IpAddr {
        self.workstations()[0]
    }

    /// An outside host with no other part in the scene. There are 762; crowds use `stranger`.
    pub fn outside(&mut self) -> IpAddr {
        loop {
            let [a, b, c] = self.dice.pick(&[[192, 0, 2], [198, 51, 100], [203, 0, 113]]);
            let ip = IpAddr::from([a, b, c, self.dice.int(1..=254) as u8]);
            if self.taken.insert(ip) {
                return ip;
            }
        }
    }

    /// Any host of 198.18.0.0/15, which stands for the Internet at large.
    pub fn stranger(&mut self) -> IpAddr {
        Ipv4Addr::from(0xc612_0000 + self.dice.int(1..=0x1_fffe)).into()
    }

    /// An outside host or a workstation, for attacks that may come from either.
    pub fn intruder(&mut self) -> IpAddr {
        if self.dice.chance(0.5) { self.outside() } else { self.workstation() }
    }

    /// Good and bad sites are named alike, so that a name gives nothing away.
    pub fn site(&mut self) -> Site {
        let host = self.dice.pick(&["www", "api", "cdn", "static", "app", "img"]);
        let first = self.dice.pick(&["blue", "north", "maple", "swift", "open", "silver", "oak"]);
        let second = self.dice.pick(&["news", "shop", "docs", "maps", "mail", "media", "cloud"]);
        let ip = self.outside();
        Site { name: format!("{host}.{first}{second}{}.example", self.taken.len()), ip }
    }

    /// The host's next ephemeral port. They count up, so that none is reused by chance.
    pub fn socket(&mut self, host: IpAddr) -> SocketAddr {
        let port = self.last_port.entry(host).or_insert_with(|| self.dice.port(32_768..=60_999));
        *port = if *port == 60_999 { 32_768 } else { *port + 1 };
        SocketAddr::new(host, *port)
    }

    /// Seconds that a packet takes between two hosts.
    pub fn latency(&mut self, a: IpAddr, b: IpAddr) -> f64 {
        if is_local(a) && is_local(b) {
            self.dice.real(0.0002, 0.001)
        } else {
            self.dice.real(0.008, 0.04)
        }
    }
}

pub fn is_local(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_private(),
        IpAddr::V6(ip) => ip.is_unique_local(),
    }
}
