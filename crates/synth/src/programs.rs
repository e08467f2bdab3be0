//! Captures of one application each, to learn their names from.

use std::net::SocketAddr;

use crate::scene::{Generated, Loudness, Scene};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Video,
    Chat,
    Call,
    /// Large uploads, and so like none of the others.
    Backup,
}

impl Program {
    /// One workstation (`src`) has this many flows, each to a new server that it looks up first.
    pub fn generate(self, seed: u64, flows: u32) -> Generated {
        let mut s = Scene::new(seed << 2 | self as u64, Loudness::Moderate);
        let client = s.workstation();
        s.every(0..flows, 7.0, 0.5, |s, _| {
            let site = s.site();
            s.resolve(client, &site);
            if self == Self::Call {
                let (from, to) = (s.socket(client), SocketAddr::new(site.ip, 3478));
                for _ in 0..s.dice.int(40..=90) {
                    s.udp_ask(from, to, 110..=170, 110..=170);
                    s.wait(0.015, 0.025);
                }
                return;
            }
            let mut tcp = s.connect(client, site.ip, 443);
            for _ in 0..tcp.scene.dice.int(4..=8) {
                match self {
                    Self::Video => tcp.ask(400..=600, 30_000..=60_000).wait(0.5, 1.0),
                    Self::Chat => tcp.ask(30..=120, 30..=120).wait(0.3, 2.0),
                    _ => tcp.ask(200_000..=300_000, 20),
                };
            }
            tcp.close();
        });
        s.finish((Some(client), None))
    }
}
