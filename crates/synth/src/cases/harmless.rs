//! Ordinary traffic that resembles an intrusion.

use std::net::SocketAddr;

use crate::datagram::{PORT_UNREACHABLE, TIME_EXCEEDED};
use crate::packet::{Frame, Payload};
use crate::scene::{ADMIN, FILE_SERVER, HOUR, Parties, ROUTER, Scene, Site, WEB_SERVER};
use crate::tcp::Port;

/// Only lets time pass, for the office to fill.
pub fn office(s: &mut Scene) -> Parties {
    s.now = s.level([4.0, 2.0, 1.0]) * HOUR;
    (None, None)
}

/// As regular as a beacon, but the answers vary.
pub fn api_polling(s: &mut Scene) -> Parties {
    let (count, period) = (s.about([300, 100, 30]), s.level([30.0, 60.0, 120.0]));
    let (src, site) = (s.workstation(), s.site());
    s.every(0..count, period, 0.01, |s, _| {
        let news = s.dice.heavy_tailed(1200, 200_000);
        s.https(src, &site).ask(400..=1600, news).close();
    });
    (Some(src), Some(site.ip))
}

/// A beacon in all but its name and its small count.
pub fn connectivity_check(s: &mut Scene) -> Parties {
    let (count, src) = (s.about([36, 20, 10]), s.workstation());
    let site = Site { name: "connectivity-check.vendor.example".into(), ip: s.outside() };
    s.every(0..count, 300.0, 0.002, |s, _| {
        s.resolve(src, &site);
        s.connect(src, site.ip, 80).ask(87, 148).close();
    });
    (Some(src), Some(site.ip))
}

pub fn ntp(s: &mut Scene) -> Parties {
    let (count, src) = (s.about([150, 60, 20]), s.local(FILE_SERVER));
    let pool = [(); 4].map(|()| s.outside());
    s.every(pool, 2.0, 0.5, |s, server| s.every(0..count, 64.0, 0.015, |s, _| s.ntp(src, server)));
    (Some(src), None)
}

/// Each minute, every host is pinged and asked for its counters. Two are switched off.
pub fn monitoring(s: &mut Scene) -> Parties {
    let (rounds, host_count) = (s.about([100, 50, 20]), s.level([60, 25, 10]));
    let src = s.local(ADMIN);
    let hosts: Vec<_> = (0..host_count).map(|index| (s.local(101 + index), index >= 2)).collect();
    s.every(0..rounds, 60.0, 0.002, |s, round| {
        s.every(&hosts, 0.3, 0.2, |s, &(dst, live)| {
            s.ping(src, dst, round, 56, live);
            if live {
                let from = s.socket(src);
                s.udp_ask(from, (dst, 161).into(), 44, 48..=56);
                s.connect(src, dst, 10_050).ask(30, 18..=24).close();
            } else {
                s.unanswered(src, dst, 10_050, 2);
            }
        });
    });
    (Some(src), None)
}

pub fn local_backup(s: &mut Scene) -> Parties {
    let bytes = s.about([2_000_000_000, 400_000_000, 50_000_000]);
    let (src, dst) = (s.workstation(), s.local(FILE_SERVER));
    s.smb(src, dst).ask(bytes, 84).close();
    (Some(src), Some(dst))
}

/// Large uploads, but to a service that the whole office uses.
pub fn cloud_backup(s: &mut Scene) -> Parties {
    let (hosts, site, users) = (s.workstations(), s.site(), s.dice.int(4..=6) as usize);
    s.every(&hosts[..users], 400.0, 0.9, |s, &src| {
        let most = s.about([400_000_000, 100_000_000, 20_000_000]);
        s.https(src, &site).ask(900..=3000, 2000..=40_000).ask(most / 4..=most, 400).close();
    });
    (None, Some(site.ip))
}

/// The administrator's machine configures servers five at a time, as Ansible does.
pub fn ssh_configuration(s: &mut Scene) -> Parties {
    let (host_count, tasks, src) = (s.about([30, 15, 6]), s.about([25, 12, 6]), s.local(ADMIN));
    s.every(0..host_count, f64::from(tasks) / 5.0, 0.5, |s, index| {
        let mut ssh = s.ssh(src, s.local(20 + index as u8), 22);
        ssh.log_in();
        for _ in 0..tasks {
            ssh.up(60_000..=130_000).wait(0.3, 1.5).down(400..=6000);
        }
        ssh.wait(60.0, 60.1).close();
    });
    (Some(src), None)
}

/// A scheduled rsync: many short logins to one server, all of which work.
pub fn ssh_cron(s: &mut Scene) -> Parties {
    let (count, period) = (s.about([120, 30, 12]), s.level([60.0, 300.0, 600.0]));
    let (src, dst) = (s.local(WEB_SERVER), s.local(FILE_SERVER));
    s.every(0..count, period, 0.005, |s, _| {
        let changes = s.dice.heavy_tailed(1500, 2_000_000);
        s.ssh(src, dst, 22).log_in().wait(0.05, 0.3).ask(changes, 150..=600).close();
    });
    (Some(src), Some(dst))
}

/// BitTorrent: many peers, most on a port of their own, and half of them gone.
pub fn peer_to_peer(s: &mut Scene) -> Parties {
    let (count, src) = (s.about([900, 250, 60]), s.workstation());
    let dht = SocketAddr::new(src, s.dice.port(10_000..=30_000));
    s.every(0..count, 0.8, 0.95, |s, _| {
        let (peer, own_port) = (s.stranger(), s.dice.port(10_000..=65_000));
        let port = if s.dice.chance(0.2) { s.dice.pick(&[6881, 51_413]) } else { own_port };
        match s.dice.int(1..=20) {
            1..=6 => s.udp(dht, (peer, port).into(), 94..=106),
            7..=12 => s.udp_ask(dht, (peer, port).into(), 94..=106, 260..=330),
            13..=15 => s.unanswered(src, peer, port, 2),
            16 => s.knock(src, peer, port, Port::Closed),
            _ => {
                let [given, taken] =
                    [4000, 60_000].map(|least| s.dice.heavy_tailed(least, 20_000_000));
                let mut tcp = s.connect(src, peer, port);
                tcp.ask(68, 68).ask(200..=900, taken).up(given).wait(5.0, 90.0).close();
            }
        }
    });
    (Some(src), None)
}

/// A page full of advertising reaches many servers in seconds. A few are blocked.
pub fn page_load(s: &mut Scene) -> Parties {
    let (count, src) = (s.about([150, 70, 30]), s.workstation());
    s.every(0..count, 0.05, 0.95, |s, _| {
        let site = s.site();
        if s.dice.chance(0.06) {
            s.resolve(src, &site);
            s.unanswered(src, site.ip, 443, 2);
        } else {
            s.https(src, &site).browse(2_000_000);
        }
    });
    (Some(src), None)
}

/// An app opens a connection for each thumbnail.
pub fn tls_burst(s: &mut Scene) -> Parties {
    let (count, src, site) = (s.about([120, 40, 20]), s.workstation(), s.site());
    s.resolve(src, &site);
    s.every(0..count, 0.15, 0.95, |s, _| {
        let image = s.dice.heavy_tailed(2000, 400_000);
        s.https_again(src, &site).ask(400..=900, image).wait(0.1, 5.0).close();
    });
    (Some(src), Some(site.ip))
}

/// ICE tries each of the peer's candidates, mostly in vain; then media flows through a relay.
pub fn video_call(s: &mut Scene) -> Parties {
    let (candidates, seconds) = (s.about([24, 12, 6]), s.about([600, 240, 60]));
    let (src, signalling, relay) = (s.workstation(), s.site(), SocketAddr::new(s.outside(), 3478));
    let (media, peer) = (s.socket(src), [s.stranger(), s.stranger(), [10, 255, 0, 23].into()]);
    s.https(src, &signalling).ask(3000..=6000, 3000..=6000).close();
    s.udp_ask(media, relay, 20, 68);
    s.every(0..candidates, 0.05, 0.1, |s, _| {
        let candidate = SocketAddr::new(s.dice.pick(&peer), s.dice.port(49_152..=65_535));
        s.every(0..7, 0.5, 0.1, |s, _| s.udp(media, candidate, 96));
    });
    for (from, to) in [(media, relay), (relay, media)] {
        s.meanwhile(|s| s.every(0..seconds * 50, 0.02, 0.1, |s, _| s.udp(from, to, 120..=1200)));
    }
    (Some(src), Some(relay.ip()))
}

/// Three probes for each hop, each to the next UDP port. Some routers stay silent.
pub fn traceroute(s: &mut Scene) -> Parties {
    let (hops, src, dst) = (s.about([25, 15, 8]) as u8, s.workstation(), s.outside());
    for hop in 1..=hops {
        let (reporter, error) = match hop {
            _ if hop == hops => (dst, PORT_UNREACHABLE),
            1 => (s.local(ROUTER), TIME_EXCEEDED),
            _ => (s.stranger(), TIME_EXCEEDED),
        };
        let silent = hop > 1 && s.dice.chance(0.25);
        s.every(0..3, 0.03, 0.5, |s, attempt| {
            let to = SocketAddr::new(dst, 33_434 + 3 * u16::from(hop - 1) + attempt);
            let probe = Frame::udp(s.socket(src), to, Payload::Filler(32)).with_ttl(hop);
            if silent { s.emit(probe) } else { s.bounce(probe, src, reporter, error) }
        });
    }
    (Some(src), Some(dst))
}

/// Each file comes from a new port of the same server.
pub fn passive_ftp(s: &mut Scene) -> Parties {
    let (files, src, dst) = (s.about([400, 100, 25]), s.workstation(), s.outside());
    let mut control = s.connect(src, dst, 21);
    control.down(20).ask(16, 34).ask(18, 23);
    for _ in 0..files {
        let s = &mut *control.ask(6, 48..=52).ask(15..=40, 60..=90).scene;
        let (port, file) = (s.dice.port(40_000..=50_000), s.dice.heavy_tailed(3000, 5_000_000));
        s.connect(src, dst, port).down(file).close();
        control.down(24).wait(0.01, 0.2);
    }
    control.ask(6, 14).close();
    (Some(src), Some(dst))
}

/// Many visitors, at 20, 5 or 1 a second, each of whom fetches a page.
pub fn busy_web_server(s: &mut Scene) -> Parties {
    let (visitors, gap) = (s.about([1500, 700, 200]), s.level([0.05, 0.2, 1.0]));
    let shop = Site { name: "shop.office.example".into(), ip: s.local(WEB_SERVER) };
    s.every(0..visitors, gap, 0.95, |s, _| {
        let (visitor, connections) = (s.stranger(), s.dice.heavy_tailed(1, 6));
        s.every(0..connections, 0.1, 0.9, |s, _| s.https_again(visitor, &shop).browse(40_000));
    });
    (None, Some(shop.ip))
}

pub fn large_download(s: &mut Scene) -> Parties {
    let bytes = s.about([2_000_000_000, 500_000_000, 80_000_000]);
    let (src, site) = (s.workstation(), s.site());
    s.https(src, &site).ask(400..=900, bytes).close();
    (Some(src), Some(site.ip))
}

/// Names still resolve but nothing outside answers, so each app retries, backing off to a limit.
pub fn offline_laptop(s: &mut Scene) -> Parties {
    let (apps, seconds, src) = (s.about([30, 14, 6]), s.about([3000, 1200, 400]), s.workstation());
    let back_online = s.now + f64::from(seconds);
    s.every(0..apps, 1.0, 0.9, |s, _| {
        let (site, port) = (s.site(), s.dice.pick(&[443, 443, 443, 443, 993, 5223]));
        let (mut pause, longest_pause) = (2.0_f64, s.dice.pick(&[60.0, 120.0, 300.0]));
        while s.now < back_online {
            s.resolve(src, &site);
            s.unanswered(src, site.ip, port, 3);
            s.wait(pause * 0.8, pause * 1.2);
            pause = (pause * 2.0).min(longest_pause);
        }
    });
    (Some(src), None)
}

/// An idle VPN keeps its way through NAT open, as WireGuard does.
pub fn vpn_keep_alive(s: &mut Scene) -> Parties {
    let (count, src) = (s.about([500, 200, 60]), s.workstation());
    let (from, to) = (s.socket(src), SocketAddr::new(s.outside(), s.dice.port(20_000..=60_000)));
    s.every(0..count, 25.0, 0.01, |s, _| s.udp_ask(from, to, 32, 32));
    (Some(src), Some(to.ip()))
}

/// One collector reads one local host's metrics, as Prometheus does.
pub fn metrics_scrape(s: &mut Scene) -> Parties {
    let (count, src, dst) = (s.about([700, 240, 60]), s.local(ADMIN), s.local(FILE_SERVER));
    s.every(0..count, 15.0, 0.005, |s, _| {
        s.connect(src, dst, 9100).ask(240, 14_000..=14_040).close()
    });
    (Some(src), Some(dst))
}
