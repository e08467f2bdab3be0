//! The shapes of common applications, shared by the office and the cases.

use std::net::{IpAddr, SocketAddr};

use crate::message::Answer;
use crate::scene::{Scene, Site};
use crate::tcp::Connection;

impl Scene {
    pub fn resolve(&mut self, client: IpAddr, site: &Site) {
        self.lookup(client, &site.name, Answer::Address(site.ip));
    }

    /// Looks a site up, and opens TLS to it.
    pub fn https(&mut self, client: IpAddr, site: &Site) -> Connection<'_> {
        self.resolve(client, site);
        self.https_again(client, site)
    }

    /// Opens TLS to a site whose address the client remembers.
    pub fn https_again(&mut self, client: IpAddr, site: &Site) -> Connection<'_> {
        let mut tcp = self.connect(client, site.ip, 443);
        tcp.tls(Some(&site.name));
        tcp
    }

    /// SSH up to the password: banners, key exchange, and the request to authenticate.
    pub fn ssh(&mut self, client: IpAddr, server: IpAddr, port: u16) -> Connection<'_> {
        let mut tcp = self.connect(client, server, port);
        tcp.up(24).wait(0.005, 0.02).down(43).down(1120).up(1520);
        tcp.ask(48, 572).ask(68, 52).ask(68, 52);
        tcp
    }

    /// SMB up to an open share: negotiation, a Kerberos login, and a tree connect.
    pub fn smb(&mut self, client: IpAddr, server: IpAddr) -> Connection<'_> {
        let mut tcp = self.connect(client, server, 445);
        tcp.ask(73, 252).ask(178, 312).ask(3100..=3400, 260).ask(110..=140, 84);
        tcp
    }

    pub fn ntp(&mut self, client: IpAddr, server: IpAddr) {
        let from = self.socket(client);
        self.udp_ask(from, SocketAddr::new(server, 123), 48, 48);
    }
}

impl Connection<'_> {
    /// A browser's requests on one connection, which then idles until it is dropped.
    pub fn browse(&mut self, largest_response: u32) {
        for _ in 0..self.scene.dice.heavy_tailed(1, 12) {
            let request = self.scene.dice.heavy_tailed(250, 20_000);
            let typical = self.scene.dice.pick(&[300, 1500, 6000]);
            let response = self.scene.dice.heavy_tailed(typical, largest_response);
            self.ask(request, response).wait(0.01, 0.8);
        }
        let idle = f64::from(self.scene.dice.heavy_tailed(2, 120));
        self.wait(0.0, idle);
        if self.scene.dice.chance(0.85) { self.close() } else { self.reset() }
    }

    /// An accepted SSH login, and the opening of its channel.
    pub fn log_in(&mut self) -> &mut Self {
        self.up(84).wait(0.01, 0.05).down(28).ask(112, 628).ask(460, 108)
    }

    /// Someone types commands over SSH: each key is echoed, and each line has output.
    pub fn type_commands(&mut self, commands: u32) -> &mut Self {
        for _ in 0..commands {
            for _ in 0..self.scene.dice.int(3..=14) {
                self.ask(36, 36).wait(0.08, 0.35);
            }
            let output = self.scene.dice.heavy_tailed(300, 40_000);
            self.ask(36, output).wait(2.0, 20.0);
        }
        self
    }
}
