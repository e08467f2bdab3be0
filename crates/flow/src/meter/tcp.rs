//! How far a TCP connection has got.

use crate::State;
use crate::batch::Packet;
use crate::key::Side;
use crate::protocol::tcp_flags::{ACK, FIN, RST, SYN};

#[derive(Clone, Copy, Default)]
pub struct Connection {
    /// The flags that each side has sent.
    flags: [u8; 2],
    first_reset: Option<u8>,
    /// The sequence number in the client's SYN.
    initial_sequence: Option<u32>,
}

pub fn is_opening(flags: u8) -> bool {
    flags & (SYN | ACK | RST | FIN) == SYN
}

/// The client, if this packet is part of a handshake.
pub fn client_by_handshake(packet: &Packet) -> Option<Side> {
    let sender = usize::from(packet.sent_by_side_1);
    match packet.tcp_flags & (SYN | ACK) {
        SYN => Some(sender),
        flags if flags == SYN | ACK => Some(1 - sender),
        _ => None,
    }
}

impl Connection {
    #[inline]
    pub fn add(&mut self, packet: &Packet) {
        let flags = packet.tcp_flags;
        if flags & (SYN | RST) != 0 {
            if is_opening(flags) {
                self.initial_sequence.get_or_insert(packet.tcp_sequence);
            } else if flags & RST != 0 && !self.is_closed() {
                self.first_reset = Some(packet.sent_by_side_1.into());
            }
        }
        self.flags[usize::from(packet.sent_by_side_1)] |= flags;
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.first_reset.is_some() | (self.flags[0] & self.flags[1] & FIN != 0)
    }

    /// Only SYNs have been seen.
    #[inline]
    pub fn is_attempt(&self) -> bool {
        is_opening(self.flags[0] | self.flags[1])
    }

    pub fn saw_handshake(&self) -> bool {
        (self.flags[0] | self.flags[1]) & SYN != 0
    }

    /// Whether a SYN belongs here: as a retry, one half of a simultaneous open, or stored late.
    pub fn owns_syn(&self, syn: &Packet, client: Side, is_out_of_order: bool) -> bool {
        let from_client = usize::from(syn.sent_by_side_1) == client;
        let was_accepted = self.flags[1 - client] & SYN != 0;
        match self.initial_sequence {
            Some(sequence) if from_client => {
                sequence == syn.tcp_sequence && !(was_accepted && self.is_closed())
            }
            Some(_) => self.is_attempt(),
            None => is_out_of_order || (from_client && was_accepted && !self.is_closed()),
        }
    }

    pub fn state(&self, client: Side) -> State {
        let reset_by_client = self.first_reset.map(|side| usize::from(side) == client);
        State::of_tcp(self.flags[client], self.flags[1 - client], reset_by_client)
    }
}
