//! A feature's value beside its usual ones, in words.

use super::coding::{Coding, Level, Source, hour, weekday};
use super::windows;
use crate::words::{bytes, duration, list, number, percent, shortened};
use crate::{Category, Reason};

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const MOST_USUAL_LEVELS: usize = 3;
/// A level with less than this share of the normal rows is not a usual one.
const RARE: f32 = 0.02;

/// What a sentence is about.
pub struct Subject<'a> {
    feature: &'a str,
    /// What it is called in a sentence.
    phrase: &'a str,
    unit: fn(f64) -> String,
}

impl<'a> Subject<'a> {
    /// `name` is what the input calls the feature that the model calls `own`.
    pub fn new(own: &str, name: &'a str, is_window: bool, knows_units: bool) -> Self {
        let has = |word: &str| {
            own.split(|c: char| !c.is_alphanumeric()).any(|it| it.eq_ignore_ascii_case(word))
        };
        let unit: fn(f64) -> String = match is_window || knows_units {
            true if has("bytes") || has("size") => bytes,
            true if has("ms") => |ms| if ms == 0.0 { "0 s".into() } else { duration(ms / 1000.0) },
            _ if has("port") || has("year") => |whole| number(whole).replace(',', ""),
            _ => number,
        };
        Self {
            feature: name,
            phrase: windows::phrase(own).filter(|_| is_window).unwrap_or(name),
            unit,
        }
    }

    pub fn usual(&self, coding: &Coding) -> String {
        match coding {
            Coding::Number { usual: Some(usual) } => range(*usual, self.unit),
            Coding::Time { usual_hours: Some(usual), .. } => range(*usual, clock),
            Coding::Category { levels, .. } if !usual_levels(levels).is_empty() => {
                list(usual_levels(levels).iter().map(|text| shortened(text)), 0)
                    .replace(" and ", " or ")
            }
            Coding::Category { .. } => "something else".into(),
            _ => "missing".into(),
        }
    }

    /// Without its contribution.
    pub fn reason(
        &self,
        coding: &Coding,
        source: &Source<'_>,
        row: usize,
        is_alarm: bool,
    ) -> Reason {
        let (mut value, mut usual, mut category) = (f32::NAN, [f32::NAN; 2], None);
        let (shown, is_usual) = match (coding, source) {
            (Coding::Category { levels, .. }, Source::Categories(words, places)) => {
                let text = words.get(row);
                let share = words
                    .code(row)
                    .and_then(|code| levels.get(places[code as usize]))
                    .map(|it| it.share);
                category = Some(Box::new(Category {
                    value: text.map(String::from),
                    usual: usual_levels(levels),
                }));
                let shown = text.map(|text| match share.filter(|_| is_alarm) {
                    Some(0.0) => format!("{}, as in no normal row", shortened(text)),
                    Some(share) => format!(
                        "{}, as in {} of normal rows",
                        shortened(text),
                        percent(share.into())
                    ),
                    None if is_alarm => format!("{}, which is new or rare", shortened(text)),
                    None => shortened(text),
                });
                (shown, share >= Some(RARE))
            }
            (Coding::Number { usual: range }, Source::Numbers(all)) => {
                (value, usual) = (all.get(row).copied().unwrap_or(value), range.unwrap_or(usual));
                (
                    value.is_finite().then(|| (self.unit)(value.into())),
                    (usual[0]..=usual[1]).contains(&value),
                )
            }
            (Coding::Time { usual_hours, .. }, Source::Times(all)) => {
                let time = all.get(row).copied().flatten();
                (value, usual) = (time.map_or(value, hour), usual_hours.unwrap_or(usual));
                let shown =
                    time.map(|time| format!("{} {}", WEEKDAYS[weekday(time)], clock(value.into())));
                (shown, (usual[0]..=usual[1]).contains(&value))
            }
            _ => (None, false),
        };
        let fact = format!("{} is {}", self.phrase, shown.as_deref().unwrap_or("missing"));
        let text = match (is_usual, is_alarm) {
            (false, _) => format!("{fact}; usually {}", self.usual(coding)),
            (true, true) if category.is_none() => {
                format!("{fact}; not unusual by itself ({}), but in this row", self.usual(coding))
            }
            (true, _) => fact,
        };
        let (feature, value, usual) =
            (self.feature.to_owned().into(), value.into(), usual.map(f64::from));
        Reason { feature, value, usual, category, contribution: 0.0, text }
    }
}

fn range(bounds: [f32; 2], unit: fn(f64) -> String) -> String {
    let [low, high] = bounds.map(|bound| unit(bound.into()));
    if low == high { low } else { format!("{low} to {high}") }
}

fn clock(hour: f64) -> String {
    let minutes = (hour * 60.0 + 1e-3) as u32;
    format!("{:02}:{:02}", minutes / 60, minutes % 60)
}

fn usual_levels(levels: &[Level]) -> Vec<String> {
    let mut common: Vec<_> = levels.iter().filter(|level| level.share >= RARE).collect();
    common.sort_by(|one, other| other.share.total_cmp(&one.share));
    common.into_iter().take(MOST_USUAL_LEVELS).map(|level| level.text.clone()).collect()
}
