//! Port scans and host sweeps, in the manner of nmap and of worms.

use std::net::IpAddr;

use crate::datagram::PORT_UNREACHABLE;
use crate::packet::{FIN, Frame, PSH, Payload, SYN, URG};
use crate::scene::{Parties, Scene, WEB_SERVER};
use crate::tcp::Port;

pub const POPULAR_PORTS: [u16; 20] = [
    80, 23, 443, 21, 22, 25, 3389, 110, 445, 139, 143, 53, 135, 3306, 8080, 1723, 111, 995, 993,
    5900,
];

/// How a server meets a probe, given what it does on ports that it does not serve.
pub fn state_of(port: u16, unused: Port) -> Port {
    if [22, 80, 443].contains(&port) { Port::Open } else { unused }
}

/// The popular ports and then others, shuffled as nmap shuffles them.
fn ports(s: &mut Scene, count: u32) -> Vec<u16> {
    let others = s.dice.shuffled((1..=10_000).filter(|port| !POPULAR_PORTS.contains(port)));
    s.dice.shuffled(POPULAR_PORTS.into_iter().chain(others).take(count as usize))
}

/// Probes from one source port. The seed decides whether a firewall hides the unused ports.
pub fn raw_ports(
    s: &mut Scene,
    src: IpAddr,
    dst: IpAddr,
    flags: u8,
    count: u32,
    gap: f64,
) -> Parties {
    let (from, ports) = (s.socket(src), ports(s, count));
    let unused = s.dice.pick(&[Port::Closed, Port::Filtered]);
    s.every(ports, gap, 0.3, |s, port| {
        s.probe(from, (dst, port).into(), flags, state_of(port, unused));
    });
    (Some(src), Some(dst))
}

pub fn syn(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([5000, 200, 25]), s.level([0.001, 0.02, 0.4]));
    let src = s.intruder();
    raw_ports(s, src, s.local(WEB_SERVER), SYN, count, gap)
}

pub fn connect(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([1000, 100, 25]), s.level([0.002, 0.05, 1.0]));
    let (src, dst, ports) = (s.intruder(), s.local(WEB_SERVER), ports(s, count));
    s.every(ports, gap, 0.3, |s, port| s.knock(src, dst, port, state_of(port, Port::Closed)));
    (Some(src), Some(dst))
}

pub fn fin_or_xmas(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([1000, 100, 25]), s.level([0.002, 0.05, 0.4]));
    let (src, flags) = (s.intruder(), s.dice.pick(&[FIN, FIN | PSH | URG]));
    raw_ports(s, src, s.local(WEB_SERVER), flags, count, gap)
}

/// Empty datagrams. Linux reports about one closed port a second, and ignores the rest.
pub fn udp(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([1000, 150, 30]), s.level([0.02, 0.4, 1.1]));
    let (src, dst, ports) = (s.intruder(), s.local(WEB_SERVER), ports(s, count));
    let (from, mut next_report) = (s.socket(src), 0.0);
    s.every(ports, gap, 0.1, |s, port| {
        let probe = Frame::udp(from, (dst, port).into(), Payload::Filler(0));
        if s.now < next_report {
            s.emit(probe);
        } else {
            next_report = s.now + 1.0;
            s.bounce(probe, src, dst, PORT_UNREACHABLE);
        }
    });
    (Some(src), Some(dst))
}

/// The gaps of nmap's `-T1` and `-T0`, and one between.
pub fn slow(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([200, 80, 25]), s.level([15.0, 60.0, 300.0]));
    let src = s.intruder();
    raw_ports(s, src, s.local(WEB_SERVER), SYN, count, gap)
}

/// A run of addresses in the office's subnet that takes in the workstations, and which are live.
fn neighbours(s: &Scene, src: IpAddr, count: u32) -> Vec<(IpAddr, bool)> {
    let first = 105_usize.saturating_sub(count as usize / 2);
    s.subnet().into_iter().skip(first).take(count as usize).filter(|(ip, _)| *ip != src).collect()
}

fn neighbour_state(s: &mut Scene, live: bool) -> Port {
    if live { s.dice.pick(&[Port::Open, Port::Closed, Port::Closed]) } else { Port::Filtered }
}

pub fn host_sweep(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([254, 100, 32]), s.level([0.005, 0.2, 3.0]));
    let (src, port) = (s.intruder(), s.dice.pick(&[22, 23, 445, 1433, 3389, 5900]));
    s.every(neighbours(s, src, count), gap, 0.3, |s, (dst, live)| {
        let state = neighbour_state(s, live);
        s.knock(src, dst, port, state);
    });
    (Some(src), None)
}

/// An infected host looks for more victims, as Mirai does.
pub fn internet_sweep(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([20_000, 1000, 80]), s.level([0.006, 0.2, 5.0]));
    let (src, port) = (s.workstation(), s.dice.pick(&[22, 23, 80, 445, 2323, 5555]));
    let from = s.socket(src);
    s.every(0..count, gap, 0.5, |s, _| {
        let state = match s.dice.int(1..=100) {
            1 => Port::Open,
            2..=6 => Port::Closed,
            _ => Port::Filtered,
        };
        let dst = s.stranger();
        s.probe(from, (dst, port).into(), SYN, state);
    });
    (Some(src), None)
}

pub fn ping_sweep(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([254, 100, 32]), s.level([0.005, 0.2, 2.0]));
    let (src, bytes) = (s.workstation(), s.dice.pick(&[0, 32, 56]));
    s.every(neighbours(s, src, count), gap, 0.3, |s, (dst, live)| s.ping(src, dst, 1, bytes, live));
    (Some(src), None)
}

pub fn block(s: &mut Scene) -> Parties {
    let (host_count, port_count) = (s.about([254, 40, 12]), s.about([100, 15, 6]));
    let (src, gap) = (s.intruder(), s.level([0.001, 0.02, 0.5]));
    let (from, hosts) = (s.socket(src), neighbours(s, src, host_count));
    for port in ports(s, port_count) {
        s.every(&hosts, gap, 0.3, |s, &(dst, live)| {
            let state = neighbour_state(s, live);
            s.probe(from, (dst, port).into(), SYN, state);
        });
    }
    (Some(src), None)
}

pub fn ipv6(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([1000, 150, 25]), s.level([0.002, 0.05, 0.4]));
    let [network, host] = [(); 2].map(|()| s.dice.port(1..=u16::MAX));
    let src = IpAddr::from([0x2001, 0xdb8, network, 0, 0, 0, 0, host]);
    let dst = IpAddr::from([0xfd00, host, network, 0, 0, 0, 0, WEB_SERVER.into()]);
    raw_ports(s, src, dst, SYN, count, gap)
}

/// Speaks to each neighbour that answers, to read its banner.
pub fn banner_sweep(s: &mut Scene) -> Parties {
    let (count, src) = (s.level([230, 150, 80]), s.workstation());
    s.every(0..count, 0.2, 0.5, |s, index| {
        s.connect(src, s.local(20 + index), 22).down(41).ask(25, 980).close()
    });
    (Some(src), None)
}
