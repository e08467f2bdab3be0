//! The incidents of a table without addresses and times, as text.

use std::io::{self, Write};

use flowsift_detect::Severity;
use flowsift_detect::words::counted;
use flowsift_engine::RowScan;

use crate::summary;
use crate::text::{BOLD, Style};

/// A screen or two. JSON has them all.
const MOST_SHOWN: usize = 20;

pub fn write(out: &mut impl Write, scan: &RowScan, style: Style) -> io::Result<()> {
    writeln!(out, "{}", style.paint(BOLD, &verdict(scan)))?;
    let shown = || scan.incidents.iter().filter(|incident| incident.severity >= style.shown);
    for (index, incident) in shown().take(MOST_SHOWN).enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b"" })?;
        style.write_title(
            out,
            incident.rank,
            incident.severity,
            &incident.kind,
            &incident.summary,
        )?;
        style.write_details(out, Style::reasons(&incident.reasons))?;
    }
    writeln!(out)?;
    if let Some(more @ 1..) = shown().count().checked_sub(MOST_SHOWN) {
        writeln!(
            out,
            "Not shown: {} (--format json lists all).",
            counted(more as u64, "further incident")
        )?;
    }
    closing(scan, style.shown).iter().try_for_each(|line| writeln!(out, "{line}"))
}

pub fn verdict(scan: &RowScan) -> String {
    match scan.account.rows {
        0 => "Verdict: nothing to judge, as the input holds no rows.".into(),
        _ => summary::verdict_on(scan.incidents.iter().map(|incident| incident.severity)),
    }
}

pub fn closing(scan: &RowScan, shown: Severity) -> Vec<String> {
    let hidden = summary::too_mild(scan.incidents.iter().map(|incident| incident.severity), shown);
    let alarms =
        summary::alarms(scan.incidents.len() as u64, scan.account.rows, "row", scan.budget);
    hidden.into_iter().chain([alarms]).collect()
}
