//! `flowsift watch` on pipes, files and loopback. Interfaces and brokers are in the extra set.

mod following;
mod operating;
mod piping;
mod settings;
pub mod watcher;

use serde_json::Value;

use crate::log_formats::METERED;
use crate::loggers;
use crate::program::incidents;

/// The sample as a Zeek log, and what a scan finds in that.
pub fn sample_log() -> (String, Vec<Value>) {
    let log = loggers::zeek(&METERED);
    let found = incidents(log.as_bytes(), &[]);
    assert!(found.len() >= 3);
    (log, found)
}

/// About equal runs of whole lines.
pub fn parts(text: &str, count: usize) -> Vec<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.chunks(lines.len().div_ceil(count)).map(|lines| lines.concat()).collect()
}

pub fn rows(text: &str) -> usize {
    text.lines().filter(|line| !line.starts_with('#')).count()
}
