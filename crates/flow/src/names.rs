//! Host names, and which of them DNS answers gave to each address.

use std::net::IpAddr;
use std::sync::Arc;

use crate::recent::Recent;

const MOST_ADDRESSES: usize = 100_000;

/// Appends the labels joined by dots, in lower case. Bytes that have no place in a host name
/// become `%xx`, so that a name is safe to show anywhere.
pub(crate) fn push_name<'a>(out: &mut Vec<u8>, labels: impl Iterator<Item = &'a [u8]>) {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    let start = out.len();
    for label in labels {
        if out.len() > start {
            out.push(b'.');
        }
        if label.iter().fold(true, |all, &byte| all & belongs_in_name(byte)) {
            out.extend_from_slice(label);
            continue;
        }
        for &byte in label {
            if belongs_in_name(byte) {
                out.push(byte);
            } else {
                out.extend([b'%', HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]]);
            }
        }
    }
    out[start..].make_ascii_lowercase();
}

/// `%` stays, so that a name that was made safe once is not changed again.
fn belongs_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | matches!(byte, b'-' | b'_' | b'.' | b'%')
}

/// A name from a log, spelled as it would be from a packet.
pub fn host_name(text: &[u8]) -> Arc<str> {
    /// DNS allows 255 bytes, and a log may spell each with four.
    const LONGEST: usize = 1020;
    let text = text.strip_suffix(b".").unwrap_or(text);
    let mut name = Vec::new();
    push_name(&mut name, std::iter::once(&text[..text.len().min(LONGEST)]));
    str::from_utf8(&name).unwrap_or_default().into()
}

/// Many names can share an address, so the name before the newest is kept for flows that were
/// already open when the newest was looked up.
struct Known {
    name: Arc<str>,
    since: u64,
    previous: Option<Arc<str>>,
}

/// Its times may be on any clock that does not run backwards.
pub struct NameCache {
    by_client: Recent<(IpAddr, IpAddr), Known>,
    /// For clients that asked from another address, or whose resolver asked for them.
    by_address: Recent<IpAddr, Arc<str>>,
    /// One message gives several addresses for one name.
    latest: Arc<str>,
}

impl Default for NameCache {
    fn default() -> Self {
        Self {
            by_client: Recent::new(MOST_ADDRESSES),
            by_address: Recent::new(MOST_ADDRESSES),
            latest: Arc::default(),
        }
    }
}

impl NameCache {
    /// Notes that `client` was told to find `name` at `address`.
    pub fn learn(&mut self, client: IpAddr, address: IpAddr, name: &str, now: u64) {
        if name.is_empty() {
            return;
        }
        if *self.latest != *name {
            self.latest = name.into();
        }
        let key = (client, address);
        let known = match self.by_client.remove(&key) {
            Some(known) if known.name == self.latest => known,
            other => Known {
                name: self.latest.clone(),
                since: now,
                previous: other.map(|known| known.name),
            },
        };
        self.by_client.insert(key, known);
        self.by_address.insert(address, self.latest.clone());
    }

    pub fn lookup(&self, client: IpAddr, server: IpAddr, opened: u64) -> Option<Arc<str>> {
        match self.by_client.get(&(client, server)) {
            Some(Known { since, previous: Some(previous), .. }) if opened < *since => {
                Some(previous)
            }
            Some(known) => Some(&known.name),
            None => self.by_address.get(&server),
        }
        .cloned()
    }
}
