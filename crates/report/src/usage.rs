//! Each host's applications, for people.

use std::iter::once;

use flowsift_detect::words::{bytes, count, counted, percent};
use flowsift_engine::{HostUsage, Usage};

use crate::grid::{aligned, short};

const MOST_HOSTS: usize = 10;
const MOST_APPLICATIONS: usize = 6;

/// No lines if there were no flows.
pub fn lines(usage: &Usage) -> Vec<String> {
    let hosts = usage.hosts();
    if hosts.is_empty() {
        return Vec::new();
    }
    let mut rows =
        vec![["host", "application", "flows", "sent", "received", "share"].map(String::from)];
    for usage @ HostUsage { host, applications } in hosts.iter().take(MOST_HOSTS) {
        let mut host = host.map_or("further hosts".into(), |host| host.to_string());
        for (name, amount) in applications.iter().take(MOST_APPLICATIONS) {
            let [sent, received] = amount.bytes.map(|amount| bytes(amount as f64));
            let share = percent(amount.all_bytes() as f64 / usage.bytes().max(1) as f64);
            let host = std::mem::take(&mut host);
            rows.push([host, short(name), count(amount.flows), sent, received, share]);
        }
    }
    let hidden = hosts.iter().map(|host| host.applications.len()).sum::<usize>() + 1 - rows.len();
    let more = (hidden > 0).then(|| {
        format!(
            "Not shown: {} (--applications FILE lists all).",
            counted(hidden as u64, "smaller row")
        )
    });
    let title = "Applications by host:".to_owned();
    once(title).chain(aligned(rows, |column| column > 1)).chain(more).collect()
}
