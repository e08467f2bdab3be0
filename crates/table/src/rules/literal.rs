//! The values that a rule names. They mean the same whatever table the rule is held against.

use std::cmp::Ordering;

use jiff::civil::{Date, DateTime, Time};

use crate::{Cell, time_of_day};

/// `5000`, `5,000.50`, `$5 000` or `12,5`. A comma before exactly three digits parts thousands.
pub fn number(text: &str) -> Result<f64, String> {
    let mut plain = text.replace(['$', '€', '£', '¥', ' ', '_', '\'', '’'], "").replace('−', "-");
    let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
    let lead = whole.trim_start_matches(['-', '+']).split(',').next().unwrap_or_default();
    let may_be_thousands = (1..=3).contains(&lead.len()) && !lead.starts_with('0');
    if may_be_thousands && fraction == "000" && !whole.contains(',') {
        return Err(format!("'{text}' may be {whole} or {whole}000; write one of those"));
    }
    let are_groups = may_be_thousands && whole.split(',').skip(1).all(|group| group.len() == 3);
    plain = plain.replace(',', if are_groups && !fraction.contains(',') { "" } else { "." });
    let number = plain.parse().ok().or_else(|| spelled(text)).filter(|it: &f64| it.is_finite());
    number.ok_or_else(|| format!("'{text}' is no number; write it as 5000 or 12.5"))
}

/// Yes and no are 1 and 0, and a time of day is its seconds, as in a spreadsheet.
fn spelled(text: &str) -> Option<f64> {
    match &*text.to_ascii_lowercase() {
        "true" | "yes" => Some(1.0),
        "false" | "no" => Some(0.0),
        _ => Some(
            time_of_day(Cell::Text(text.as_bytes()))?
                .duration_since(Time::midnight())
                .as_secs_f64(),
        ),
    }
}

/// A category in the form that it is compared in.
#[derive(Clone, Debug)]
pub struct Word {
    /// The same in any letter case, and for `True` and `1`, or `007` and `7`.
    pub key: String,
    pub number: Option<f64>,
}

impl Word {
    pub fn new(text: &str) -> Self {
        let number = text.parse().ok().or_else(|| spelled(text)).filter(|it: &f64| it.is_finite());
        // A card's number has more digits than a float holds.
        let exact = number.filter(|number| number.abs() < 1e15);
        Self { key: exact.map_or_else(|| text.to_lowercase(), |it| it.to_string()), number }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Day(Date),
    Clock(Time),
    Both(DateTime),
}

impl Moment {
    pub fn parse(text: &str) -> Result<Self, String> {
        let moment = match (time_of_day(Cell::Text(text.as_bytes())), text.contains(':')) {
            (Some(clock), _) => Ok(Self::Clock(clock)),
            (None, true) => text.parse().map(Self::Both),
            (None, false) => text.parse().map(Self::Day),
        };
        moment.map_err(|_| {
            format!(
                "'{text}' is no date or time; write it as 2024-05-31, 2024-05-31 14:00 or 14:00"
            )
        })
    }

    /// Whether `time` is before it, within it or after it.
    pub fn place(self, time: DateTime) -> Ordering {
        match self {
            Self::Day(day) => time.date().cmp(&day),
            Self::Clock(clock) => time.time().cmp(&clock),
            Self::Both(both) => time.cmp(&both),
        }
    }
}
