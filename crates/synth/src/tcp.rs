//! TCP connections, and attempts that never become one.

use std::net::{IpAddr, SocketAddr};

use crate::dice::Size;
use crate::message::client_hello;
use crate::packet::{ACK, FIN, Frame, PSH, Payload, RST, SYN, Segment};
use crate::scene::{Scene, is_local};

const MSS: u32 = 1460;
/// MSS, window scale and SACK, as an operating system sends them.
const STACK_OPTIONS: &[u8] = &[2, 4, 5, 180, 1, 3, 3, 7, 1, 1, 4, 2];
/// MSS alone, as on a SYN that a scanner builds itself.
const RAW_OPTIONS: &[u8] = &[2, 4, 5, 180];
const CLIENT: usize = 0;
const SERVER: usize = 1;

/// How a port meets a probe.
#[derive(Clone, Copy, PartialEq)]
pub enum Port {
    Open,
    Closed,
    Filtered,
}

/// Both ends of one connection. Its methods chain into a script of turns.
pub struct Connection<'a> {
    pub scene: &'a mut Scene,
    ends: [SocketAddr; 2],
    next_seq: [u32; 2],
    last_speaker: usize,
    /// Whether the last speaker's data still awaits an ACK.
    unacknowledged: bool,
    latency: f64,
    bytes_per_second: f64,
}

impl Scene {
    /// Completes a handshake.
    pub fn connect(&mut self, client: IpAddr, server: IpAddr, port: u16) -> Connection<'_> {
        let mut tcp = self.dial(client, server, port);
        tcp.control(CLIENT, SYN, STACK_OPTIONS).control(SERVER, SYN | ACK, STACK_OPTIONS);
        tcp.control(CLIENT, ACK, &[]);
        tcp
    }

    /// A `connect` call that is refused, or is dropped as soon as it succeeds or times out.
    pub fn knock(&mut self, client: IpAddr, server: IpAddr, port: u16, state: Port) {
        match state {
            Port::Open => self.connect(client, server, port).reset(),
            Port::Closed => {
                let mut tcp = self.dial(client, server, port);
                tcp.control(CLIENT, SYN, STACK_OPTIONS).control(SERVER, RST | ACK, &[]);
            }
            Port::Filtered => self.unanswered(client, server, port, 0),
        }
    }

    /// A SYN that nobody answers, repeated after 1, 2, 4... seconds.
    pub fn unanswered(&mut self, client: IpAddr, server: IpAddr, port: u16, retries: u32) {
        let mut tcp = self.dial(client, server, port);
        let first_seq = tcp.next_seq;
        tcp.control(CLIENT, SYN, STACK_OPTIONS);
        for retry in 0..retries {
            tcp.scene.now += f64::from(1 << retry);
            tcp.next_seq = first_seq;
            tcp.control(CLIENT, SYN, STACK_OPTIONS);
        }
    }

    /// A scanner's own packet. An open port answers only a SYN, and is then reset half-open.
    pub fn probe(&mut self, from: SocketAddr, to: SocketAddr, flags: u8, state: Port) {
        let mut tcp = Connection::new(self, from, to);
        tcp.control(CLIENT, flags, if flags == SYN { RAW_OPTIONS } else { &[] });
        if state == Port::Closed {
            tcp.control(SERVER, RST | ACK, &[]);
        } else if state == Port::Open && flags == SYN {
            tcp.control(SERVER, SYN | ACK, RAW_OPTIONS).control(CLIENT, RST, &[]);
        }
    }

    /// A bare SYN whose sender ignores the answer, if there is one.
    pub fn abandon(&mut self, from: SocketAddr, to: SocketAddr, answered: bool) {
        let mut tcp = Connection::new(self, from, to);
        tcp.control(CLIENT, SYN, &[]);
        if answered {
            tcp.control(SERVER, SYN | ACK, RAW_OPTIONS);
        }
    }

    fn dial(&mut self, client: IpAddr, server: IpAddr, port: u16) -> Connection<'_> {
        let from = self.socket(client);
        Connection::new(self, from, SocketAddr::new(server, port))
    }
}

impl<'a> Connection<'a> {
    fn new(scene: &'a mut Scene, client: SocketAddr, server: SocketAddr) -> Self {
        let on_lan = is_local(client.ip()) && is_local(server.ip());
        Self {
            ends: [client, server],
            next_seq: [(); 2].map(|()| scene.dice.int(1..=u32::MAX)),
            last_speaker: CLIENT,
            unacknowledged: false,
            latency: scene.latency(client.ip(), server.ip()),
            bytes_per_second: scene.dice.real(2e6, 8e6) * if on_lan { 12.0 } else { 1.0 },
            scene,
        }
    }

    /// The client sends.
    pub fn up(&mut self, bytes: impl Size) -> &mut Self {
        self.transfer(CLIENT, bytes)
    }

    /// The server sends.
    pub fn down(&mut self, bytes: impl Size) -> &mut Self {
        self.transfer(SERVER, bytes)
    }

    pub fn ask(&mut self, request: impl Size, response: impl Size) -> &mut Self {
        self.up(request).down(response)
    }

    /// A TLS 1.3 handshake. Its size follows from the server, whose certificate does not change.
    pub fn tls(&mut self, server_name: Option<&str>) -> &mut Self {
        let server = self.ends[SERVER].ip().to_string();
        let certificate = server.bytes().fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 2500);
        self.turn_to(CLIENT);
        self.send(CLIENT, PSH | ACK, &[], Payload::Whole(&client_hello(server_name)));
        self.down(2400 + certificate).up(80)
    }

    /// Both ends fall silent for some seconds.
    pub fn wait(&mut self, least: f64, most: f64) -> &mut Self {
        if self.unacknowledged {
            self.control(1 - self.last_speaker, ACK, &[]);
        }
        self.scene.wait(least, most);
        self
    }

    pub fn close(&mut self) {
        self.control(CLIENT, FIN | ACK, &[]).control(SERVER, FIN | ACK, &[]);
        self.control(CLIENT, ACK, &[]);
    }

    pub fn reset(&mut self) {
        self.control(CLIENT, RST | ACK, &[]);
    }

    fn transfer(&mut self, side: usize, bytes: impl Size) -> &mut Self {
        let mut left = bytes.draw(&mut self.scene.dice);
        // Large transfers appear as under segmentation offload, which keeps them cheap.
        let segment_len = MSS * (left / 50_000).clamp(1, 44);
        self.turn_to(side);
        for index in 0..left.div_ceil(segment_len) {
            let len = left.min(segment_len);
            left -= len;
            self.scene.now += f64::from(len) / self.bytes_per_second;
            let flags = if left == 0 { PSH | ACK } else { ACK };
            self.send(side, flags, &[], Payload::Filler(len));
            if index % 2 == 1 {
                self.send(1 - side, ACK, &[], Payload::Filler(0));
            }
        }
        self
    }

    fn control(&mut self, side: usize, flags: u8, options: &'static [u8]) -> &mut Self {
        self.turn_to(side);
        self.send(side, flags, options, Payload::Filler(0));
        self
    }

    fn turn_to(&mut self, side: usize) {
        if side != self.last_speaker {
            self.scene.wait(self.latency, self.latency * 1.2);
            self.last_speaker = side;
        }
    }

    fn send(&mut self, side: usize, flags: u8, options: &'static [u8], payload: Payload) {
        let (seq, ack) = (self.next_seq[side], self.next_seq[1 - side]);
        let segment = Segment { flags, seq, ack, options };
        self.scene.emit(Frame::tcp(self.ends[side], self.ends[1 - side], segment, payload));
        let len = payload.bytes().len() as u32;
        self.next_seq[side] = seq.wrapping_add(len + u32::from(flags & (SYN | FIN) != 0));
        self.unacknowledged = len > 0;
    }
}
