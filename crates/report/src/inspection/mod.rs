//! How inputs were read.

pub mod json;
pub mod text;

use flowsift_ingest::Traffic;
use flowsift_table::Kind;

pub(crate) fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Number => "number",
        Kind::Category => "category",
        Kind::Time => "time",
    }
}

/// Such as "capture", or "IPFIX and sFlow".
fn traffic_format(Traffic { intake, .. }: &Traffic) -> String {
    let protocols = intake.exports.iter().flat_map(|exports| exports.decoded.messages());
    let is_metered = intake.exports.is_none() || intake.packets.frames > 0;
    let formats = is_metered.then(|| "packet capture".to_owned()).into_iter();
    flowsift_detect::words::list(
        formats.chain(protocols.map(|(protocol, _)| protocol.to_string())),
        0,
    )
}
