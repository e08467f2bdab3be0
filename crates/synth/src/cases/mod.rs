//! The table of cases. Scripts give their sizes as `[loud, moderate, faint]`, and times in seconds.

mod anomaly;
pub mod beacon;
pub mod brute_force;
mod exfiltration;
mod flood;
mod harmless;
mod lateral;
pub mod scan;

use crate::office;
use crate::scene::{Generated, HOUR, Loudness, Parties, Scene};

/// One intrusion, or one kind of harmless traffic that resembles an intrusion.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub name: &'static str,
    /// The kind of incident to report; `None` if there should be none.
    pub expect: Option<&'static str>,
    /// The case means nothing without the office, so it always includes it.
    pub needs_background: bool,
    script: fn(&mut Scene) -> Parties,
}

impl Case {
    pub fn named(name: &str) -> Option<&'static Self> {
        CASES.iter().find(|case| case.name == name)
    }

    /// With `background`, the same packets lie amid at least an hour of office traffic.
    pub fn generate(&self, seed: u64, loudness: Loudness, background: bool) -> Generated {
        // Mixing in the name gives each case its own network under the same seed.
        let seed =
            self.name.bytes().fold(seed, |mixed, byte| mixed.wrapping_mul(31) ^ u64::from(byte));
        let mut scene = Scene::new(seed, loudness);
        scene.wait(300.0, 900.0);
        let parties = (self.script)(&mut scene);
        if background || self.needs_background {
            let end = scene.capture.end().max(scene.now);
            office::play(&mut scene, HOUR.max(end + 120.0), 1.0);
        }
        scene.finish(parties)
    }

    const fn amid_office(mut self) -> Self {
        self.needs_background = true;
        self
    }
}

const fn attack(kind: &'static str, name: &'static str, script: fn(&mut Scene) -> Parties) -> Case {
    Case { expect: Some(kind), ..look_alike(name, script) }
}

const fn look_alike(name: &'static str, script: fn(&mut Scene) -> Parties) -> Case {
    Case { name, expect: None, needs_background: false, script }
}

/// Every case: the intrusions by kind, then the look-alikes.
pub const CASES: &[Case] = &[
    attack("scan", "syn-scan", scan::syn),
    attack("scan", "connect-scan", scan::connect),
    attack("scan", "fin-xmas-scan", scan::fin_or_xmas),
    attack("scan", "udp-scan", scan::udp),
    attack("scan", "slow-scan", scan::slow),
    attack("scan", "host-sweep", scan::host_sweep),
    attack("scan", "internet-sweep", scan::internet_sweep),
    attack("scan", "ping-sweep", scan::ping_sweep),
    attack("scan", "block-scan", scan::block),
    attack("scan", "ipv6-scan", scan::ipv6),
    attack("scan", "banner-sweep", scan::banner_sweep),
    attack("brute-force", "ssh-guessing", brute_force::ssh),
    attack("brute-force", "ssh-odd-port", brute_force::ssh_odd_port),
    attack("brute-force", "ssh-slow", brute_force::ssh_slow),
    attack("brute-force", "ssh-break-in", brute_force::ssh_break_in),
    attack("brute-force", "ftp-guessing", brute_force::ftp),
    attack("brute-force", "rdp-guessing", brute_force::rdp),
    attack("brute-force", "web-form-guessing", brute_force::web_form),
    attack("brute-force", "ssh-spray", brute_force::spray),
    attack("beacon", "fixed-beacon", beacon::fixed),
    attack("beacon", "jittered-beacon", beacon::jittered),
    attack("beacon", "named-beacon", beacon::named),
    attack("beacon", "dead-beacon", beacon::dead_server),
    attack("beacon", "udp-beacon", beacon::udp),
    attack("beacon", "interactive-beacon", beacon::interactive),
    attack("beacon", "one-socket-beacon", beacon::udp_one_socket),
    attack("exfiltration", "bulk-upload", exfiltration::bulk),
    attack("exfiltration", "chunked-upload", exfiltration::chunks),
    attack("exfiltration", "dns-tunnel", exfiltration::dns_tunnel),
    attack("exfiltration", "icmp-tunnel", exfiltration::icmp_tunnel),
    attack("flood", "syn-flood", flood::syn),
    attack("flood", "spoofed-syn-flood", flood::spoofed_syn),
    attack("flood", "udp-flood", flood::udp),
    attack("flood", "icmp-flood", flood::icmp),
    attack("flood", "dns-reflection", flood::dns_reflection),
    attack("flood", "http-flood", flood::http),
    attack("flood", "distributed-http-flood", flood::distributed_http),
    attack("flood", "slow-http", flood::slow_http),
    attack("lateral", "windows-lateral", lateral::windows),
    attack("lateral", "ssh-lateral", lateral::ssh),
    attack("lateral", "pivot", lateral::pivot),
    attack("anomaly", "odd-host", anomaly::odd_host).amid_office(),
    look_alike("office", harmless::office).amid_office(),
    look_alike("api-polling", harmless::api_polling),
    look_alike("connectivity-check", harmless::connectivity_check),
    look_alike("ntp", harmless::ntp),
    look_alike("vpn-keep-alive", harmless::vpn_keep_alive),
    look_alike("monitoring", harmless::monitoring),
    look_alike("metrics-scrape", harmless::metrics_scrape),
    look_alike("local-backup", harmless::local_backup),
    look_alike("cloud-backup", harmless::cloud_backup),
    look_alike("ssh-configuration", harmless::ssh_configuration),
    look_alike("ssh-cron", harmless::ssh_cron),
    look_alike("peer-to-peer", harmless::peer_to_peer),
    look_alike("page-load", harmless::page_load),
    look_alike("tls-burst", harmless::tls_burst),
    look_alike("video-call", harmless::video_call),
    look_alike("traceroute", harmless::traceroute),
    look_alike("passive-ftp", harmless::passive_ftp),
    look_alike("busy-web-server", harmless::busy_web_server),
    look_alike("large-download", harmless::large_download),
    look_alike("offline-laptop", harmless::offline_laptop),
];
