//! The server name in a TLS ClientHello.

use super::Skip;
use super::bytes::{after, array, u8_at, u16_at, up_to};
use crate::batch::Packet;
use crate::key::FlowKey;

const SLOTS: usize = 1024;
const LONGEST_HELLO: usize = 16 * 1024;
const LONGEST_NAME: usize = 255;

/// Hellos with post-quantum keys fill more than one segment, and browsers shuffle their
/// extensions, so the name is often not in the first. Unfinished hellos wait in slots.
pub struct Hellos {
    /// The sequence number that each slot waits for; apart from the rest, to stay in the cache.
    awaited: Box<[Option<u32>; SLOTS]>,
    unfinished: Vec<(Option<FlowKey>, Vec<u8>)>,
}

impl Default for Hellos {
    fn default() -> Self {
        Self { awaited: Box::new([None; SLOTS]), unfinished: vec![(None, Vec::new()); SLOTS] }
    }
}

impl Hellos {
    /// The name, if this TCP segment reveals it.
    #[inline]
    pub fn server_name<'a>(&'a mut self, packet: &Packet, payload: &'a [u8]) -> Option<&'a [u8]> {
        let slot = packet.key.fingerprint() as usize % SLOTS;
        let (owner, hello) = &mut self.unfinished[slot];
        if matches!(array(payload, 0), Ok([0x16, 3, _, _, _, 1])) {
            match find_name(payload) {
                Err(Skip::CutShort) => *owner = Some(packet.key),
                found => return found.ok(),
            }
            hello.clear();
        } else if self.awaited[slot] != Some(packet.tcp_sequence) || *owner != Some(packet.key) {
            return None;
        }

        hello.extend_from_slice(up_to(payload, LONGEST_HELLO - hello.len()));
        let found = find_name(hello);
        let may_continue = found == Err(Skip::CutShort) && hello.len() < LONGEST_HELLO;
        self.awaited[slot] =
            may_continue.then(|| packet.tcp_sequence.wrapping_add(payload.len() as u32));
        found.ok()
    }
}

/// `CutShort` means that the name may yet come.
fn find_name(record: &[u8]) -> Result<&[u8], Skip> {
    const SESSION_ID: usize = 43;
    let length_at = |at| u16_at(record, at).map(usize::from);
    let cipher_suites = SESSION_ID + 1 + usize::from(u8_at(record, SESSION_ID)?);
    let compression = cipher_suites + 2 + length_at(cipher_suites)?;
    let extensions = compression + 1 + usize::from(u8_at(record, compression)?);
    let record_end = 5 + length_at(3)?;

    let mut at = extensions + 2;
    while at + 4 <= record_end {
        if u16_at(record, at)? == 0 {
            let length = length_at(at + 7)?;
            if length > LONGEST_NAME {
                break;
            }
            return after(record, at + 9)?.get(..length).ok_or(Skip::CutShort);
        }
        at += 4 + length_at(at + 2)?;
    }
    Err(Skip::MalformedHeader)
}
