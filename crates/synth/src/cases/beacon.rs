//! Implants that call their controller on a timer.

use std::net::{IpAddr, SocketAddr};

use crate::scene::{Parties, Scene, Site};
use crate::tcp::Connection;

/// How many calls, and the seconds between them.
fn schedule(s: &mut Scene) -> (u32, f64) {
    (s.about([600, 100, 24]), s.level([5.0, 60.0, 300.0]) * s.dice.real(0.8, 1.2))
}

/// The sizes of an implant's request, and of the answer that there is nothing to do.
fn idle_sizes(s: &mut Scene) -> (u32, u32) {
    (s.dice.int(180..=700), s.dice.int(100..=400))
}

/// Now and then the controller has a task, and gets its result.
fn check_in(tcp: &mut Connection, (request, response): (u32, u32)) {
    if tcp.scene.dice.chance(0.03) {
        tcp.ask(request, 600..=9000).wait(0.1, 2.0).up(500..=6000).down(response).close();
    } else {
        tcp.ask(request, response).close();
    }
}

pub fn fixed(s: &mut Scene) -> Parties {
    let ((count, period), sizes) = (schedule(s), idle_sizes(s));
    let (src, dst, port) = (s.workstation(), s.outside(), s.dice.pick(&[80, 2404, 4444, 8080]));
    s.every(0..count, period, 0.002, |s, _| check_in(&mut s.connect(src, dst, port), sizes));
    (Some(src), Some(dst))
}

/// TLS to a bare address.
pub fn jittered(s: &mut Scene) -> Parties {
    let ((count, period), sizes) = (schedule(s), idle_sizes(s));
    let jitter = s.level([0.1, 0.25, 0.4]);
    let (src, dst, port) = (s.workstation(), s.outside(), s.dice.pick(&[443, 443, 8443]));
    s.every(0..count, period, jitter, |s, _| check_in(s.connect(src, dst, port).tls(None), sizes));
    (Some(src), Some(dst))
}

pub fn call_site(s: &mut Scene, src: IpAddr, site: &Site, count: u32, period: f64, jitter: f64) {
    let (sizes, mut cached_until) = (idle_sizes(s), 0.0);
    s.every(0..count, period, jitter, |s, _| {
        if s.now > cached_until {
            s.resolve(src, site);
            cached_until = s.now + 60.0;
        }
        check_in(&mut s.https_again(src, site), sizes);
    });
}

/// A name makes it look like any polling app, so it takes more calls to convince.
pub fn named(s: &mut Scene) -> Parties {
    let count = s.about([700, 150, 60]);
    let period = s.level([5.0, 45.0, 120.0]) * s.dice.real(0.8, 1.2);
    let (src, site, jitter) = (s.workstation(), s.site(), s.level([0.05, 0.15, 0.25]));
    call_site(s, src, &site, count, period, jitter);
    (Some(src), Some(site.ip))
}

pub fn dead_server(s: &mut Scene) -> Parties {
    let (count, sleep) = schedule(s);
    let (src, dst, port) = (s.workstation(), s.outside(), s.dice.pick(&[443, 2404, 6667, 8080]));
    // The implant sleeps only once its attempt has timed out.
    s.every(0..count, 7.0 + sleep, 0.01, |s, _| s.unanswered(src, dst, port, 2));
    (Some(src), Some(dst))
}

pub fn udp(s: &mut Scene) -> Parties {
    let ((count, period), (request, response)) = (schedule(s), idle_sizes(s));
    let (src, dst, port) = (s.workstation(), s.outside(), s.dice.port(6000..=30_000));
    s.every(0..count, period, 0.05, |s, _| {
        let from = s.socket(src);
        s.udp_ask(from, (dst, port).into(), request / 4, response / 4);
    });
    (Some(src), Some(dst))
}

/// The implant keeps its socket, so a flow meter sees few long flows rather than many short ones.
pub fn udp_one_socket(s: &mut Scene) -> Parties {
    let (count, period) = (s.about([600, 120, 50]), s.level([5.0, 30.0, 60.0]));
    let (src, (request, response)) = (s.workstation(), idle_sizes(s));
    let (from, to) = (s.socket(src), SocketAddr::new(s.outside(), s.dice.port(6000..=18_000)));
    s.every(0..count, period, 0.15, |s, _| s.udp_ask(from, to, request / 2, response / 2));
    (Some(src), Some(to.ip()))
}

/// An operator at the keyboard has turned the sleep down.
pub fn interactive(s: &mut Scene) -> Parties {
    let ((count, sizes), period) =
        ((s.about([900, 300, 120]), idle_sizes(s)), s.level([0.7, 1.0, 2.0]));
    let (src, dst) = (s.workstation(), s.outside());
    s.every(0..count, period, 0.05, |s, _| s.connect(src, dst, 443).ask(sizes.0, sizes.1).close());
    (Some(src), Some(dst))
}
