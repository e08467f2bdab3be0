//! UDP and ICMP exchanges.

use std::net::{IpAddr, SocketAddr};

use crate::dice::Size;
use crate::message::{Answer, dns_query, dns_response};
use crate::packet::{Frame, Payload};
use crate::scene::{RESOLVER, Scene};

// ICMP types and codes.
const ECHO_REQUEST: (u8, u8) = (8, 0);
const ECHO_REPLY: (u8, u8) = (0, 0);
pub const PORT_UNREACHABLE: (u8, u8) = (3, 3);
pub const TIME_EXCEEDED: (u8, u8) = (11, 0);

impl Scene {
    pub fn udp(&mut self, from: SocketAddr, to: SocketAddr, bytes: impl Size) {
        let payload = Payload::Filler(bytes.draw(&mut self.dice));
        self.emit(Frame::udp(from, to, payload));
    }

    pub fn udp_ask(&mut self, from: SocketAddr, to: SocketAddr, up: impl Size, down: impl Size) {
        self.udp(from, to, up);
        self.round_trip(from.ip(), to.ip());
        self.udp(to, from, down);
    }

    /// Sends `frame` from `sender`, and has `reporter` return an ICMP error for it.
    pub fn bounce(&mut self, frame: Frame, sender: IpAddr, reporter: IpAddr, error: (u8, u8)) {
        let report = Frame::icmp(reporter, sender, error, 0, Payload::Whole(frame.quote()));
        self.emit(frame);
        self.round_trip(sender, reporter);
        self.emit(report);
    }

    /// Asks the office's resolver.
    pub fn lookup(&mut self, client: IpAddr, name: &str, answer: Answer) {
        let (from, to) = (self.socket(client), SocketAddr::new(self.local(RESOLVER), 53));
        let id = self.dice.port(0..=u16::MAX);
        self.emit(Frame::udp(from, to, Payload::Whole(&dns_query(id, name, answer))));
        self.wait(0.001, 0.04);
        self.emit(Frame::udp(to, from, Payload::Whole(&dns_response(id, name, answer))));
    }

    pub fn ping(&mut self, from: IpAddr, to: IpAddr, seq: u32, bytes: u32, answered: bool) {
        let id_and_seq = (1 << 16) | (seq & 0xffff);
        self.emit(Frame::icmp(from, to, ECHO_REQUEST, id_and_seq, Payload::Filler(bytes)));
        if answered {
            self.round_trip(from, to);
            self.emit(Frame::icmp(to, from, ECHO_REPLY, id_and_seq, Payload::Filler(bytes)));
        }
    }

    fn round_trip(&mut self, a: IpAddr, b: IpAddr) {
        self.now += 2.0 * self.latency(a, b);
    }
}
