//! Data leaving the office, openly or inside another protocol.

use crate::message::Answer;
use crate::scene::{Parties, RESOLVER, Scene};

pub fn bulk(s: &mut Scene) -> Parties {
    let bytes = s.about([1_000_000_000, 200_000_000, 40_000_000]);
    let (src, dst) = (s.workstation(), s.outside());
    let mut tcp;
    if s.dice.chance(0.5) {
        tcp = s.ssh(src, dst, 22);
        tcp.log_in();
    } else {
        tcp = s.connect(src, dst, 443);
        tcp.tls(None);
    }
    tcp.ask(bytes, 100..=400).close();
    (Some(src), Some(dst))
}

/// An archive in equal parts, one to a connection.
pub fn chunks(s: &mut Scene) -> Parties {
    let (count, bytes) = (s.about([250, 100, 40]), s.about([4_000_000, 1_500_000, 800_000]));
    let (src, site, gap) = (s.workstation(), s.site(), s.level([3.0, 15.0, 60.0]));
    s.every(0..count, gap, 0.8, |s, _| s.https(src, &site).ask(bytes, 200..=300).close());
    (Some(src), Some(site.ip))
}

/// Data rides in ever new names under one domain, as with iodine and dnscat2.
pub fn dns_tunnel(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([10_000, 1000, 150]), s.level([0.03, 0.8, 10.0]));
    let (labels, label_len) = s.level([(3, 60), (2, 56), (1, 50)]);
    let (src, domain) = (s.workstation(), s.site().name);
    s.every(0..count, gap, 0.8, |s, _| {
        let mut name = String::new();
        for _ in 0..labels {
            let base32 = b"abcdefghijklmnopqrstuvwxyz234567";
            name.extend((0..label_len).map(|_| char::from(s.dice.pick(base32))));
            name.push('.');
        }
        let reply = Answer::Text(s.dice.int(18..=60));
        s.lookup(src, &(name + &domain), reply);
    });
    (Some(src), Some(s.local(RESOLVER)))
}

/// Large echo requests of uneven size, which the far end's kernel mirrors.
pub fn icmp_tunnel(s: &mut Scene) -> Parties {
    let (count, gap) = (s.about([20_000, 3000, 400]), s.level([0.02, 0.25, 2.0]));
    let (src, dst) = (s.workstation(), s.outside());
    s.every(0..count, gap, 0.8, |s, seq| {
        let bytes = if s.dice.chance(0.8) { 1052 } else { s.dice.int(60..=1052) };
        s.ping(src, dst, seq, bytes, true);
    });
    (Some(src), Some(dst))
}
