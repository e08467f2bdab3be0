//! The view for people: the verdict, then one story per host.

use std::collections::HashMap;
use std::io::{self, Write};

use flowsift_detect::words::counted;
use flowsift_detect::{Incident, Kind, Reason, Severity};
use flowsift_engine::Scan;

use crate::{printable, summary};

pub(crate) const BOLD: &str = "1";
const FAINT: &str = "2";

#[derive(Clone, Copy)]
pub struct Style {
    /// The lowest severity to show.
    pub shown: Severity,
    /// The most incidents to list.
    pub most: usize,
    pub colour: bool,
}

impl Style {
    pub fn listed(self, scan: &Scan) -> impl Iterator<Item = &Incident> {
        scan.assessment.incidents.iter().filter(move |it| it.severity >= self.shown).take(self.most)
    }

    /// The lines that follow the incidents.
    pub fn closing(self, scan: &Scan) -> Vec<String> {
        let beyond = Self { most: usize::MAX, ..self }.listed(scan).skip(self.most).count() as u64;
        let beyond = (beyond > 0)
            .then(|| format!("Not shown: {} beyond --top.", counted(beyond, "incident")));
        beyond.into_iter().chain(summary::closing(scan, self.shown)).collect()
    }

    pub(crate) fn paint(self, code: &str, text: &str) -> String {
        if self.colour {
            format!("\x1b[{code}m{}\x1b[0m", printable(text))
        } else {
            printable(text)
        }
    }

    pub(crate) fn write_title(
        self,
        out: &mut impl Write,
        rank: usize,
        severity: Severity,
        kind: &str,
        summary: &str,
    ) -> io::Result<()> {
        let colour = match severity {
            Severity::High => "1;31",
            Severity::Medium => "1;33",
            Severity::Low => BOLD,
        };
        let label = self.paint(colour, &format!("{} {kind}", severity.as_str()));
        writeln!(out, "  #{rank} {label}: {}", printable(summary))
    }

    pub(crate) fn write_details<'a>(
        self,
        out: &mut impl Write,
        mut lines: impl Iterator<Item = (&'a str, &'a String)>,
    ) -> io::Result<()> {
        lines.try_for_each(|(title, text)| {
            writeln!(out, "     {} {}", self.paint(FAINT, &format!("{title:<8}")), printable(text))
        })
    }

    pub(crate) fn reasons(reasons: &[Reason]) -> impl Iterator<Item = (&str, &String)> {
        reasons
            .iter()
            .enumerate()
            .map(|(index, reason)| (if index == 0 { "why" } else { "" }, &reason.text))
    }
}

pub fn write(out: &mut impl Write, scan: &Scan, style: Style) -> io::Result<()> {
    writeln!(out, "{}", style.paint(BOLD, &summary::verdict(scan)))?;
    for story in stories(style.listed(scan)) {
        let host = story[0].host.map_or("Several hosts".into(), |host| format!("Host {host}"));
        writeln!(out, "\n{}", style.paint(BOLD, &host))?;
        story.into_iter().try_for_each(|incident| write_incident(out, incident, style))?;
    }
    writeln!(out)?;
    style.closing(scan).iter().try_for_each(|line| writeln!(out, "{line}"))
}

/// Hosts in the order of their best incidents, and each host's incidents in order of time.
fn stories<'a>(ranked: impl Iterator<Item = &'a Incident>) -> Vec<Vec<&'a Incident>> {
    let mut by_host = HashMap::<_, Vec<&Incident>>::new();
    ranked.for_each(|incident| by_host.entry(incident.host).or_default().push(incident));
    let mut stories: Vec<_> = by_host.into_values().collect();
    stories.sort_by_key(|story| story[0].rank);
    stories.iter_mut().for_each(|story| story.sort_by_key(|incident| incident.start));
    stories
}

fn write_incident(out: &mut impl Write, incident: &Incident, style: Style) -> io::Result<()> {
    style.write_title(
        out,
        incident.rank,
        incident.severity,
        incident.kind_name(),
        &incident.summary,
    )?;
    let when = format!(
        "{}, {}",
        summary::period(incident.start, incident.end),
        counted(incident.flows, "flow")
    );
    // The Internet's background gets a few lines, so that it cannot push the rest off the screen.
    let is_crowd =
        incident.src_ip.is_none() && matches!(incident.kind, Kind::Scan | Kind::BruteForce);
    let reasons = Style::reasons(&incident.reasons).take(if is_crowd { 1 } else { usize::MAX });
    let lines = [("when", &when)]
        .into_iter()
        .chain(reasons)
        .chain([("outcome", &incident.outcome)])
        .chain((!is_crowd).then_some(("filter", &incident.filter)));
    style.write_details(out, lines)
}
