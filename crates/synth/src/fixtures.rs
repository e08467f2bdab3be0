//! Captures with a purpose of their own, outside the table of cases.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};

use crate::capture::{write_header, write_record};
use crate::cases::{beacon, brute_force, scan};
use crate::dice::Dice;
use crate::office;
use crate::packet::{Frame, Payload, SYN, Segment};
use crate::scene::{FILE_SERVER, Generated, HOUR, Loudness, PRINTER, Scene, WEB_SERVER};
use crate::tcp::Port;

/// The demo: a quiet office hour in which an outsider scans the web server and guesses its SSH
/// password, while a workstation beacons to a named server.
pub fn sample() -> Vec<u8> {
    let mut s = Scene::new(1, Loudness::Moderate);
    let (outsider, server, infected) = (s.outside(), s.local(WEB_SERVER), s.workstation());
    s.now = 600.0;
    scan::raw_ports(&mut s, outsider, server, SYN, 300, 0.01);
    s.now = 900.0;
    brute_force::guess_ssh(&mut s, outsider, server, 22, 40, 5.0);
    s.ssh(outsider, server, 22).log_in().type_commands(8).close();
    s.now = 20.0;
    let site = s.site();
    beacon::call_site(&mut s, infected, &site, 59, 60.0, 0.15);
    office::play(&mut s, HOUR, 0.2);
    s.capture.to_pcap()
}

/// Two hours of a server that faces the Internet. Six hundred strangers try a port or two, some
/// on a timer, and twelve scan its ports in earnest. Meanwhile one local host beacons out: `src`
/// and `dst` are the ends of that beacon.
pub fn inbound_noise(seed: u64) -> Generated {
    let mut s = Scene::new(seed, Loudness::Moderate);
    let server = s.local(WEB_SERVER);
    for _ in 0..600 {
        let (stranger, port) = (s.stranger(), s.dice.pick(&scan::POPULAR_PORTS));
        let (visits, period) = (s.dice.heavy_tailed(1, 14), s.dice.real(20.0, 300.0));
        let (jitter, other_port) = (s.dice.pick(&[0.001, 0.9]), s.dice.port(1..=65_535));
        s.now = s.dice.real(0.0, 2.0 * HOUR - f64::from(visits) * period);
        s.every(0..visits, period, jitter, |s, _| {
            let port = s.dice.pick(&[port, port, port, other_port]);
            if port == 80 {
                s.connect(stranger, server, port).ask(90..=400, 300..=5000).close();
            } else {
                let from = s.socket(stranger);
                s.probe(from, (server, port).into(), SYN, scan::state_of(port, Port::Filtered));
            }
        });
    }
    for _ in 0..12 {
        let (scanner, ports, gap) = (s.outside(), s.dice.int(100..=1000), s.dice.real(0.002, 0.5));
        s.now = s.dice.real(0.0, 1.8 * HOUR);
        scan::raw_ports(&mut s, scanner, server, SYN, ports, gap);
    }
    let (infected, controller) = (s.local(FILE_SERVER), s.outside());
    s.now = s.dice.real(0.0, 30.0);
    s.every(0..240, 30.0, 0.05, |s, _| {
        s.connect(infected, controller, 443).tls(None).ask(420, 260).close();
    });
    s.finish((Some(infected), Some(controller)))
}

/// Two hours of one office, which has the same hosts on every `day`. With `intruder`, a workstation
/// (`src`) has a few long talks with the printer (`dst`) on port 4444: too little to be an attack of
/// a known kind, but like nothing on other days.
pub fn office_day(seed: u64, day: u64, intruder: bool) -> Generated {
    let mut s = Scene::new(seed, Loudness::Moderate);
    let (host, printer) = (s.workstation(), s.local(PRINTER));
    s.dice = Dice::new(seed ^ (day + 1) << 32);
    office::play(&mut s, 2.0 * HOUR, 1.0);
    s.now = 1000.0;
    s.every(0..if intruder { 6 } else { 0 }, 400.0, 0.8, |s, _| {
        let mut session = s.connect(host, printer, 4444);
        for _ in 0..40 {
            session.ask(20..=60, 30..=200).wait(0.5, 4.0);
        }
        session.close();
    });
    s.finish((Some(host), Some(printer)))
}

/// Streams a pcap of spoofed SYNs, each a flow of its own, at 100,000 a second of packet time.
/// Writes are small, so `out` should be buffered.
pub fn write_one_packet_flows(mut out: impl Write, flows: u64) -> io::Result<()> {
    const SOURCES: u64 = 1 << 17;
    let victim = SocketAddr::from(([10, 0, 0, 4], 80));
    write_header(&mut out)?;
    for index in 0..flows {
        // An odd multiplier visits all of 198.18.0.0/15 in each round, and each round moves every
        // source to its next port, so no flow repeats within eight billion.
        let source = index.wrapping_mul(0x9e37_79b1) % SOURCES;
        let port = 1024 + (source * 7919 + index / SOURCES) % 64_512;
        let from = SocketAddr::from((Ipv4Addr::from(0xc612_0000 + source as u32), port as u16));
        let syn = Segment { flags: SYN, seq: index as u32, ..Segment::default() };
        write_record(&mut out, index * 10, &Frame::tcp(from, victim, syn, Payload::Filler(0)))?;
    }
    out.flush()
}
