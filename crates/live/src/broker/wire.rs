//! Messages: a version, and then postcard compressed with zstd.

use std::io::{self, Read};

use flowsift_flow::Flow;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// To be raised with any change to a flow or a digest.
const VERSION: u8 = 1;
/// Unpacked.
pub const MOST_BYTES: u64 = 32 << 20;

/// Ahead of the flows in a message. A sensor's numbers rise, so one that it sent again is known.
#[derive(Serialize, Deserialize)]
pub struct Label {
    pub sensor: u64,
    pub number: u64,
}

pub fn append(value: &impl Serialize, plain: &mut Vec<u8>) -> io::Result<()> {
    postcard::to_io(value, plain).map(drop).map_err(io::Error::other)
}

pub fn seal(plain: &[u8]) -> io::Result<Vec<u8>> {
    Ok([&[VERSION], &zstd::bulk::compress(plain, 1)?[..]].concat())
}

fn unseal(message: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    let packed = zstd::Decoder::with_buffer(message.strip_prefix(&[VERSION])?).ok()?;
    packed
        .take(MOST_BYTES)
        .read_to_end(&mut plain)
        .ok()
        .filter(|&length| (length as u64) < MOST_BYTES)?;
    Some(plain)
}

pub fn read<T: DeserializeOwned>(message: &[u8]) -> Option<T> {
    postcard::from_bytes(&unseal(message)?).ok()
}

pub fn read_flows(message: &[u8]) -> Option<(Label, Vec<Flow>)> {
    let plain = unseal(message)?;
    let ((label, mut rest), mut flows) = (postcard::take_from_bytes(&plain).ok()?, Vec::new());
    while !rest.is_empty() {
        let flow;
        (flow, rest) = postcard::take_from_bytes(rest).ok()?;
        flows.push(flow);
    }
    Some((label, flows))
}
