//! What a controller says.

use bytes::BufMut;

use super::matching::{field, put_field};
use super::{HEADER, Match, NO_BUFFER, PacketIn, VERSION, VERSION_BITMAP, kind, multipart, port};

const ANY_GROUP: u32 = 0xffff_ffff;
const ALL_METERS: u32 = 0xffff_ffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Output(u32),
    Queue(u32),
    Dscp(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Add,
    /// Of the one entry with this match and priority. It keeps its counters.
    Modify,
    /// All entries that the match covers, and that send to this port.
    Delete {
        out_port: u32,
    },
}

/// Always for table 0.
#[derive(Clone, Copy, Debug)]
pub struct FlowMod<'a> {
    pub command: Command,
    pub cookie: u64,
    /// The bits of the cookie that an entry must share to be changed or deleted.
    pub cookie_mask: u64,
    pub priority: u16,
    /// In seconds; 0 is never.
    pub idle_timeout: u16,
    pub hard_timeout: u16,
    pub tells_removal: bool,
    pub matching: Match,
    pub meter: Option<u32>,
    /// Without any, the packets are dropped.
    pub actions: &'a [Action],
}

impl FlowMod<'_> {
    pub fn new(command: Command, cookie: u64, priority: u16, matching: Match) -> Self {
        Self {
            command,
            cookie,
            cookie_mask: u64::MAX,
            priority,
            idle_timeout: 0,
            hard_timeout: 0,
            tells_removal: false,
            matching,
            meter: None,
            actions: &[],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    Kilobits(u32),
    Packets(u32),
}

/// Messages that wait to be sent.
#[derive(Debug, Default)]
pub struct Outbox {
    pub bytes: Vec<u8>,
    last_xid: u32,
}

impl Outbox {
    pub fn hello(&mut self) {
        self.request(kind::HELLO, |out| {
            out.put_u16(VERSION_BITMAP);
            out.put_u16(8);
            out.put_u32(1 << VERSION);
        });
    }

    pub fn refuse_version(&mut self, xid: u32) {
        self.message(kind::ERROR, xid, |out| {
            // The hello failed, for want of a common version.
            out.put_u32(0);
            out.put_slice(b"only OpenFlow 1.3 is spoken here");
        });
    }

    pub fn echo_request(&mut self) {
        self.request(kind::ECHO_REQUEST, |_| {});
    }

    pub fn echo_reply(&mut self, xid: u32, data: &[u8]) {
        self.message(kind::ECHO_REPLY, xid, |out| out.put_slice(data));
    }

    pub fn features_request(&mut self) {
        self.request(kind::FEATURES_REQUEST, |_| {});
    }

    /// Without one, a switch may carry out messages in any order.
    pub fn barrier(&mut self) {
        self.request(kind::BARRIER_REQUEST, |_| {});
    }

    /// Does nothing for a frame that is neither buffered nor whole, or too long for a message.
    pub fn packet_out(&mut self, packet: &PacketIn<'_>, actions: &[Action]) {
        const ROOM: usize = u16::MAX as usize - 128;
        let is_buffered = packet.buffer != NO_BUFFER;
        if !is_buffered && !(packet.wire_length.into()..ROOM).contains(&packet.frame.len()) {
            return;
        }
        self.request(kind::PACKET_OUT, |out| {
            out.put_u32(packet.buffer);
            out.put_u32(packet.in_port);
            let at = out.len();
            out.put_u64(0);
            actions.iter().for_each(|action| action.put(out));
            set_length(out, at, at + 8);
            out.put_slice(if is_buffered { &[] } else { packet.frame });
        });
    }

    pub fn flow_mod(&mut self, change: &FlowMod<'_>) {
        const TELL_REMOVAL: u16 = 1;
        const RESET_COUNTS: u16 = 1 << 2;
        const APPLY_ACTIONS: u16 = 4;
        const METER: u16 = 6;
        let (command, out_port, flags) = match change.command {
            Command::Add if change.tells_removal => (0, port::ANY, TELL_REMOVAL | RESET_COUNTS),
            Command::Add => (0, port::ANY, 0),
            Command::Modify => (2, port::ANY, 0),
            Command::Delete { out_port } => (3, out_port, 0),
        };
        self.request(kind::FLOW_MOD, |out| {
            out.put_u64(change.cookie);
            out.put_u64(if change.command == Command::Add { 0 } else { change.cookie_mask });
            out.put_slice(&[0, command]);
            out.put_u16(change.idle_timeout);
            out.put_u16(change.hard_timeout);
            out.put_u16(change.priority);
            out.put_u32(NO_BUFFER);
            out.put_u32(out_port);
            out.put_u32(ANY_GROUP);
            out.put_u16(flags);
            out.put_u16(0);
            change.matching.put(out);
            change.meter.inspect(|&meter| put_item(out, METER, |out| out.put_u32(meter)));
            if !change.actions.is_empty() {
                put_item(out, APPLY_ACTIONS, |out| {
                    out.put_u32(0);
                    change.actions.iter().for_each(|action| action.put(out));
                });
            }
        });
    }

    /// A meter that drops what is over its rate, after a `burst` in the same unit.
    pub fn add_meter(&mut self, meter: u32, rate: Rate, burst: u32) {
        const WITH_BURST_AND_COUNTS: u16 = 4 | 8;
        const DROP: u16 = 1;
        let (unit, rate) = match rate {
            Rate::Kilobits(rate) => (1, rate),
            Rate::Packets(rate) => (2, rate),
        };
        self.request(kind::METER_MOD, |out| {
            out.put_u16(0);
            out.put_u16(unit | WITH_BURST_AND_COUNTS);
            out.put_u32(meter);
            put_item(out, DROP, |out| [rate, burst].into_iter().for_each(|it| out.put_u32(it)));
        });
    }

    pub fn delete_meter(&mut self, meter: u32) {
        const DELETE: u32 = 2 << 16;
        self.request(kind::METER_MOD, |out| {
            [DELETE, meter].into_iter().for_each(|it| out.put_u32(it))
        });
    }

    /// Gives the xid that the reply will have.
    pub fn ask_flows(&mut self, cookie: u64, cookie_mask: u64) -> u32 {
        self.ask(multipart::FLOWS, |out| {
            [0, port::ANY, ANY_GROUP, 0].into_iter().for_each(|word| out.put_u32(word));
            out.put_u64(cookie);
            out.put_u64(cookie_mask);
            Match::default().put(out);
        })
    }

    pub fn ask_meters(&mut self) {
        self.ask(multipart::METERS, |out| {
            [ALL_METERS, 0].into_iter().for_each(|it| out.put_u32(it))
        });
    }

    pub fn ask_meter_features(&mut self) -> u32 {
        self.ask(multipart::METER_FEATURES, |_| {})
    }

    fn ask(&mut self, topic: u16, body: impl FnOnce(&mut Vec<u8>)) -> u32 {
        self.request(kind::MULTIPART_REQUEST, |out| {
            out.put_u16(topic);
            out.put_bytes(0, 6);
            body(out);
        })
    }

    fn request(&mut self, kind: u8, body: impl FnOnce(&mut Vec<u8>)) -> u32 {
        self.last_xid = self.last_xid.wrapping_add(1);
        self.message(kind, self.last_xid, body);
        self.last_xid
    }

    fn message(&mut self, kind: u8, xid: u32, body: impl FnOnce(&mut Vec<u8>)) {
        let (out, [a, b, c, d]) = (&mut self.bytes, xid.to_be_bytes());
        let (start, header): (_, [u8; HEADER]) = (out.len(), [VERSION, kind, 0, 0, a, b, c, d]);
        out.put_slice(&header);
        body(out);
        set_length(out, start + 2, start);
    }
}

impl Action {
    fn put(self, out: &mut Vec<u8>) {
        const OUTPUT: u16 = 0;
        const SET_QUEUE: u16 = 21;
        const SET_FIELD: u16 = 25;
        const WHOLE_PACKET: u16 = 0xffff;
        match self {
            Self::Output(port) => put_item(out, OUTPUT, |out| {
                out.put_u32(port);
                out.put_u16(WHOLE_PACKET);
            }),
            Self::Queue(queue) => put_item(out, SET_QUEUE, |out| out.put_u32(queue)),
            Self::Dscp(dscp) => {
                put_item(out, SET_FIELD, |out| put_field(out, field::IP_DSCP, &[dscp]))
            }
        }
    }
}

/// Actions, instructions and bands all begin with their type and length, and fill whole words.
fn put_item(out: &mut Vec<u8>, kind: u16, body: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.put_u32(u32::from(kind) << 16);
    body(out);
    out.resize(start + (out.len() - start).next_multiple_of(8), 0);
    set_length(out, start + 2, start);
}

/// Writes at `place` how much has been put since `start`.
fn set_length(out: &mut [u8], place: usize, start: usize) {
    let length = (out.len() - start) as u16;
    out[place..place + 2].copy_from_slice(&length.to_be_bytes());
}
