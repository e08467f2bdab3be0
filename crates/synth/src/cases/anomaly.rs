//! Behaviour that fits no known kind of attack, and stands out only against the office.

use crate::scene::{PRINTER, Parties, Scene};

/// The printer turns relay: long, chatty, two-way streams with outside hosts on odd ports. They
/// all succeed, follow no timer, and carry little.
pub fn odd_host(s: &mut Scene) -> Parties {
    let (count, src) = (s.about([80, 30, 10]), s.local(PRINTER));
    s.every(0..count, 1800.0 / f64::from(count), 0.95, |s, _| {
        let (dst, port) = (s.stranger(), s.dice.port(10_000..=30_000));
        let turns = s.dice.int(100..=400);
        if s.dice.chance(0.7) {
            let mut tcp = s.connect(src, dst, port);
            for _ in 0..turns {
                tcp.down(10..=200).up(10..=200).wait(0.1, 5.0);
            }
            tcp.reset();
        } else {
            let from = s.socket(src);
            s.every(0..turns, 2.0, 0.95, |s, _| {
                s.udp_ask(from, (dst, port).into(), 600..=1200, 600..=1200);
            });
        }
    });
    (Some(src), None)
}
