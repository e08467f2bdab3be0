//! The incidents of a table without addresses and times, as text or as a table.

use std::io::{self, Write};

use flowsift_detect::model::{Review, RowIncident};
use flowsift_detect::words::{count, counted, list, rate};
use flowsift_detect::{Reason, Severity};
use flowsift_engine::learning::{Account, identifier_heading};
use flowsift_engine::{RowScan, Survey};
use flowsift_table::{Cells, Format, Layout, WriteError, Writer};

use crate::grid::short;
use crate::text::{BOLD, Style};
use crate::{printable, rounded, summary};

/// A screen or two, unless a budget was given.
const MOST_SHOWN: usize = 20;
const MOST_LISTED: usize = 8;

pub fn listed(scan: &RowScan, shown: Severity) -> impl Iterator<Item = &RowIncident> {
    scan.verdict.incidents.iter().filter(move |incident| incident.severity >= shown)
}

pub fn write(out: &mut impl Write, scan: &RowScan, style: Style) -> io::Result<()> {
    writeln!(out, "{}", style.paint(BOLD, &verdict(scan)))?;
    let has_budget = matches!(scan.review, Review::Top(_) | Review::Share(_));
    let most = if has_budget { usize::MAX } else { MOST_SHOWN };
    for (index, incident) in listed(scan, style.shown).take(most).enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b"" })?;
        let RowIncident { rank, severity, kind, summary, reasons, .. } = incident;
        style.write_title(out, *rank, *severity, kind, summary)?;
        style.write_details(out, Style::reasons(reasons))?;
    }
    writeln!(out)?;
    if let Some(more @ 1..) = listed(scan, style.shown).count().checked_sub(most) {
        let more = counted(more as u64, "further incident");
        writeln!(out, "Not shown: {more} (--top N, or -o FILE.csv, lists more).")?;
    }
    closing(scan, style.shown).iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
}

struct Lines {
    headings: Vec<String>,
}

impl Layout for Lines {
    type Row = Option<RowIncident>;

    fn cells(&self, incident: &Option<RowIncident>, cells: &mut impl Cells) {
        let (incident, identity) = (incident.as_ref(), incident.as_ref().map(|it| &it.identity));
        cells.number::<0>("rank", incident.map(|it| it.rank as u64));
        cells.number::<0>("row", identity.map(|it| it.row));
        for (place, heading) in self.headings.iter().enumerate() {
            cells.text(heading, identity.and_then(|it| it.identifiers.get(place)?.1.as_deref()));
        }
        cells.text("kind", incident.map(|it| &*it.kind));
        cells.text("severity", incident.map(|it| it.severity.as_str()));
        cells.real("score", incident.map_or(f32::NAN, |it| rounded(it.score) as f32));
        cells.text("reasons", incident.map(|it| Reason::joined(&it.reasons)).as_deref());
        cells.text("file", identity.map(|it| &*it.input));
        cells.number::<0>("line", identity.map(|it| it.line));
    }
}

pub fn write_csv(
    out: impl Write + Send,
    scan: &RowScan,
    shown: Severity,
) -> Result<(), WriteError> {
    let headings = scan.identifiers.iter().map(|name| identifier_heading(name, [])).collect();
    let mut writer = Writer::new(out, Format::Csv, Lines { headings }, &None)?;
    writer.write(&listed(scan, shown).cloned().map(Some).collect::<Vec<_>>())?;
    writer.finish().map(drop)
}

pub fn verdict(scan: &RowScan) -> String {
    match scan.account.rows {
        0 => "Verdict: nothing to judge, as the input holds no rows.".into(),
        _ if scan.is_of_detector && scan.verdict.grave.is_empty() => {
            "Verdict: no row stands out by its score.".into()
        }
        _ => summary::verdict_on(scan.verdict.grave.iter().copied()),
    }
}

pub fn closing(scan: &RowScan, shown: Severity) -> Vec<String> {
    let (verdict, rows) = (&scan.verdict, scan.account.rows);
    let hidden = summary::too_mild(verdict.incidents.iter().map(|it| it.severity), shown);
    let unlisted = verdict.grave.len().saturating_sub(listed(scan, Severity::Medium).count());
    let unlisted = (unlisted > 0).then(|| {
        format!(
            "Not listed: {} of medium severity or more (--top N lists more).",
            counted(unlisted as u64, "row")
        )
    });
    let outcome = match (&scan.survey, scan.budget) {
        (Some(Survey { method, scored_columns }), _) => {
            let columns = counted(*scored_columns as u64, "column");
            format!("Compared {} in {columns}, by the method {method}.", counted(rows, "row"))
        }
        (None, Some(budget)) if scan.is_of_detector => format!(
            "{} of {} are outliers; so are {} of the training rows.",
            count(verdict.alarms),
            counted(rows, "row"),
            rate(budget.asked)
        ),
        (None, budget) => summary::alarms(verdict.alarms, rows, "row", budget),
    };
    hidden.into_iter().chain(unlisted).chain([outcome]).chain(remarks(&scan.account)).collect()
}

/// The columns that were not scored, and a line for each plain rule.
pub fn remarks(Account { left_out, rules, .. }: &Account) -> impl Iterator<Item = String> {
    let named =
        left_out.iter().take(MOST_LISTED).map(|(name, why)| format!("{} ({why})", short(name)));
    let left_out = (!left_out.is_empty())
        .then(|| format!("Not scored: {}.", list(named, left_out.len() as u64)));
    let fired =
        |(rule, rows): &(String, u64)| format!("Rule '{rule}' fires on {}.", counted(*rows, "row"));
    left_out.into_iter().chain(rules.iter().map(fired))
}
