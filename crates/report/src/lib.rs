//! Incidents as text for people, as JSON, and as Suricata EVE alerts; how inputs were read; what a
//! model holds; and how well models do.

pub mod comparison;
pub mod eve;
mod grid;
pub mod inspection;
pub mod json;
pub mod live;
pub mod model;
pub mod rows;
pub mod summary;
pub mod text;
pub mod usage;

use flowsift_flow::Nanos;
use jiff::Timestamp;

/// Shows control characters as escapes, so that text from an input cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let is_steering =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if is_steering(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

fn timestamp(nanos: Nanos) -> Timestamp {
    // Every `i64` is in range.
    Timestamp::from_nanosecond(nanos.into()).unwrap_or_default()
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

fn id(id: u64) -> String {
    format!("{id:012x}")
}

fn write_line(out: &mut impl std::io::Write, value: &impl serde::Serialize) -> std::io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
