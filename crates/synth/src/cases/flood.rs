//! Denial of service against the office's web server.

use std::net::SocketAddr;

use crate::message::{Answer, dns_response};
use crate::packet::{Frame, Payload};
use crate::scene::{Parties, Scene, WEB_SERVER};

/// Calls `action` `counts` times, at `rates` a second.
fn pour(s: &mut Scene, counts: [u32; 3], rates: [f64; 3], action: impl FnMut(&mut Scene, u32)) {
    let count = s.about(counts);
    s.every(0..count, 1.0 / s.level(rates), 0.5, action);
}

/// The server answers until its backlog is full, and then only as entries expire.
fn syn_to_server(s: &mut Scene, from: SocketAddr, index: u32) {
    let answered = index < 512 || s.dice.chance(0.1);
    s.abandon(from, (s.local(WEB_SERVER), 80).into(), answered);
}

/// The source port counts up, as hping3's does.
pub fn syn(s: &mut Scene) -> Parties {
    let src = s.intruder();
    pour(s, [50_000, 15_000, 3000], [5000.0, 700.0, 100.0], |s, index| {
        syn_to_server(s, (src, 1024 + index as u16).into(), index);
    });
    (Some(src), Some(s.local(WEB_SERVER)))
}

pub fn spoofed_syn(s: &mut Scene) -> Parties {
    pour(s, [60_000, 15_000, 3000], [5000.0, 700.0, 100.0], |s, index| {
        let from = (s.stranger(), s.dice.port(1024..=65_535));
        syn_to_server(s, from.into(), index);
    });
    (None, Some(s.local(WEB_SERVER)))
}

/// The seed decides between one socket and a new source port for each packet.
pub fn udp(s: &mut Scene) -> Parties {
    let (src, dst, port) = (s.intruder(), s.local(WEB_SERVER), s.dice.pick(&[80, 443, 27_015]));
    let (socket, one_socket) = (s.socket(src), s.dice.chance(0.5));
    let bytes = s.dice.pick(&[512, 1024, 1400]);
    pour(s, [80_000, 30_000, 10_000], [10_000.0, 2000.0, 500.0], |s, _| {
        let from = if one_socket { socket } else { s.socket(src) };
        s.udp(from, (dst, port).into(), bytes);
    });
    (Some(src), Some(dst))
}

pub fn icmp(s: &mut Scene) -> Parties {
    let (src, dst, bytes) = (s.intruder(), s.local(WEB_SERVER), s.dice.pick(&[56, 1000, 1472]));
    pour(s, [50_000, 20_000, 6000], [5000.0, 1000.0, 200.0], |s, seq| {
        let answered = s.dice.chance(0.5);
        s.ping(src, dst, seq, bytes, answered);
    });
    (Some(src), Some(dst))
}

/// Open resolvers send large answers to questions that the victim never asked.
pub fn dns_reflection(s: &mut Scene) -> Parties {
    let resolvers: Vec<_> = (0..s.about([1500, 300, 60])).map(|_| s.stranger()).collect();
    let (dst, name, text) = (s.local(WEB_SERVER), s.site().name, s.dice.int(1000..=1380));
    pour(s, [25_000, 10_000, 3000], [5000.0, 1000.0, 150.0], |s, index| {
        let (resolver, port) = (s.dice.pick(&resolvers), s.dice.port(1024..=65_535));
        let response = dns_response(index as u16, &name, Answer::Text(text));
        s.emit(Frame::udp((resolver, 53).into(), (dst, port).into(), Payload::Whole(&response)));
    });
    (None, Some(dst))
}

/// Whole requests for one page, with a random query to defeat caches.
pub fn http(s: &mut Scene) -> Parties {
    let (src, dst, page) = (s.intruder(), s.local(WEB_SERVER), s.dice.int(600..=2800));
    pour(s, [9000, 4000, 1500], [600.0, 150.0, 40.0], |s, _| {
        s.connect(src, dst, 80).ask(280..=420, page).close();
    });
    (Some(src), Some(dst))
}

/// Requests that never finish hold the server's connections open, as Slowloris does.
pub fn slow_http(s: &mut Scene) -> Parties {
    let (count, src, dst) = (s.about([1000, 400, 150]), s.intruder(), s.local(WEB_SERVER));
    s.every(0..count, 0.02, 0.5, |s, _| {
        let mut http = s.connect(src, dst, 80);
        http.up(180..=220);
        for _ in 0..8 {
            http.wait(14.0, 16.0).up(9..=12);
        }
        http.reset();
    });
    (Some(src), Some(dst))
}

/// A botnet, in which each member asks only a few times a second.
pub fn distributed_http(s: &mut Scene) -> Parties {
    let (bots, dst) = (s.about([200, 100, 60]), s.local(WEB_SERVER));
    s.every(0..bots, 0.01, 0.9, |s, _| {
        let bot = s.stranger();
        s.every(0..40, 0.3, 0.8, |s, _| s.connect(bot, dst, 80).ask(310, 1400).close());
    });
    (None, Some(dst))
}
