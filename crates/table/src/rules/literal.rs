//! The values that a rule names. They mean the same whatever table the rule is held against.

use std::cmp::Ordering;

use jiff::civil::{Date, DateTime, Time};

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
    let number = plain.parse().ok().or_else(|| truth(text)).filter(|it: &f64| it.is_finite());
    number.ok_or_else(|| format!("'{text}' is no number; write it as 5000 or 12.5"))
}

fn truth(text: &str) -> Option<f64> {
    match &*text.to_ascii_lowercase() {
        "true" | "yes" => Some(1.0),
        "false" | "no" => Some(0.0),
        _ => None,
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
        let number = text.parse().ok().or_else(|| truth(text)).filter(|it: &f64| it.is_finite());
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
        let is_dated = text.contains('-');
        let moment = match text.find(':') {
            None => text.parse().map(Self::Day),
            Some(_) if is_dated => text.parse().map(Self::Both),
            Some(1) => format!("0{text}").parse().map(Self::Clock),
            Some(_) => text.parse().map(Self::Clock),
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
