//! A feature's value beside its usual ones, in words.

use flowsift_flow::Nanos;

use super::calendar::Calendar;
use super::coding::{Coding, Level, Source, hour, weekday};
use super::windows;
use crate::words::{bytes, duration, joined, number, percent, rate, shortened};
use crate::{Category, Reason};

const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const IN_CONTEXT: &str = "with this row's other values";
const MOST_USUAL_LEVELS: usize = 3;
const MOST_LOOKED_AT: usize = 1000;
/// A level with less than this share of the normal rows is not a usual one.
const RARE: f32 = 0.02;

/// What a feature speaks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// An ordinary class.
    Class,
    Alarm,
    /// As an alarm, but against rows that were not known to be normal.
    Outlier,
}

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
            Coding::Calendar(calendar) => match calendar.usual_hours() {
                Some(hours) => range(hours, clock),
                None => usual_dates(calendar),
            },
            Coding::Category { levels, .. } if !usual_levels(levels).is_empty() => {
                either(&usual_levels(levels))
            }
            Coding::Category { .. } => "something else".into(),
            _ => "missing".into(),
        }
    }

    /// Without its contribution. Also whether the value is a usual one.
    pub fn reason(
        &self,
        coding: &Coding,
        source: &Source<'_>,
        row: usize,
        tone: Tone,
    ) -> (Reason, bool) {
        let seen = match (coding, source) {
            (Coding::Category { levels, .. }, Source::Categories { words, places, .. }) => {
                let level = words.code(row).and_then(|code| levels.get(places[code as usize]));
                Seen::category(words.get(row), level.map(|it| it.share), usual_levels(levels), tone)
            }
            (Coding::Number { usual }, Source::Numbers(all)) => {
                let value = all.get(row).copied().filter(|value| value.is_finite());
                Seen::number(value, *usual, value.map(|value| (self.unit)(as_written(value))))
            }
            (Coding::Time { usual_hours, .. }, Source::Times(all, _)) => {
                let time = all.get(row).copied().flatten();
                Seen::number(time.map(hour), *usual_hours, time.map(day_and_hour))
            }
            (Coding::Calendar(calendar), Source::Times(all, _)) => {
                all.get(row).copied().flatten().map_or(Seen::GAP, |time| Seen::time(calendar, time))
            }
            _ => Seen::GAP,
        };
        let Seen { shown, is_usual, value, usual, category } = seen;
        let fact = format!("{} is {}", self.phrase, shown.as_deref().unwrap_or("missing"));
        let usually = || match (&category, coding) {
            (Some(category), Coding::Calendar(_)) => either(&category.usual),
            _ => self.usual(coding),
        };
        let text = match is_usual {
            false => format!("{fact}; usually {}", usually()),
            true if tone != Tone::Class && category.is_none() => {
                format!("{fact}; usual by itself ({}), but not {IN_CONTEXT}", usually())
            }
            true if tone == Tone::Outlier => format!("{fact}, but seldom {IN_CONTEXT}"),
            true => fact,
        };
        let (feature, value, usual) =
            (self.feature.to_owned().into(), value.into(), usual.map(f64::from));
        (
            Reason { feature, value, usual, category, contribution: 0.0, effects: None, text },
            is_usual,
        )
    }
}

/// One row's value.
struct Seen {
    shown: Option<String>,
    is_usual: bool,
    value: f32,
    usual: [f32; 2],
    category: Option<Box<Category>>,
}

impl Seen {
    const GAP: Self = Self {
        shown: None,
        is_usual: false,
        value: f32::NAN,
        usual: [f32::NAN; 2],
        category: None,
    };

    fn number(value: Option<f32>, usual: Option<[f32; 2]>, shown: Option<String>) -> Self {
        let (value, usual) = (value.unwrap_or(f32::NAN), usual.unwrap_or([f32::NAN; 2]));
        Self {
            shown,
            is_usual: (usual[0]..=usual[1]).contains(&value),
            value,
            usual,
            category: None,
        }
    }

    fn category(text: Option<&str>, share: Option<f32>, usual: Vec<String>, tone: Tone) -> Self {
        let remark = match (tone, share) {
            (Tone::Class, _) => String::new(),
            (Tone::Alarm, None) => ", which is new or rare".into(),
            (Tone::Alarm, Some(0.0)) => ", as in no normal row".into(),
            (Tone::Alarm, Some(share)) => {
                format!(", as in {} of normal rows", percent(share.into()))
            }
            (Tone::Outlier, None | Some(0.0)) => ", as in no training row".into(),
            (Tone::Outlier, Some(share)) => format!(", as in {} of rows", rate(share.into())),
        };
        Self {
            shown: text.map(|text| shortened(text) + &remark),
            is_usual: share >= Some(RARE),
            category: Some(Box::new(Category { value: text.map(String::from), usual })),
            ..Self::GAP
        }
    }

    /// By what is most unusual about it.
    fn time(calendar: &Calendar, time: Nanos) -> Self {
        if !calendar.is_usual_date(time) {
            return Self::category(
                Some(&date(time)),
                None,
                vec![usual_dates(calendar)],
                Tone::Class,
            );
        }
        let has_hours = calendar.usual_hours().is_some();
        match calendar.weekdays {
            Some(shares) if !has_hours || shares[weekday(time)] < RARE => {
                let usual =
                    (0..7).filter(|&day| shares[day] >= RARE).map(|day| WEEKDAYS[day].into());
                let day = format!("{} {}", WEEKDAYS[weekday(time)], date(time));
                Self::category(
                    Some(&day),
                    Some(shares[weekday(time)]),
                    usual.collect(),
                    Tone::Outlier,
                )
            }
            _ if has_hours => {
                let shown = if calendar.is_clock_alone() {
                    clock(hour(time).into())
                } else {
                    day_and_hour(time)
                };
                let seen = Self::number(Some(hour(time)), calendar.usual_hours(), Some(shown));
                Self { is_usual: calendar.is_usual_hour(time), ..seen }
            }
            _ => Self { shown: Some(date(time)), is_usual: true, ..Self::GAP },
        }
    }
}

/// Without the digits that single precision makes up, as 123,456,792 for 123,456,790.
fn as_written(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

fn day_and_hour(time: Nanos) -> String {
    format!("{} {}", WEEKDAYS[weekday(time)], clock(hour(time).into()))
}

fn date(time: Nanos) -> String {
    // Every `i64` is in range.
    jiff::Timestamp::from_nanosecond(time.into()).unwrap_or_default().strftime("%F").to_string()
}

fn usual_dates(calendar: &Calendar) -> String {
    calendar.usual_dates.map(date).join(" to ")
}

fn either(texts: &[String]) -> String {
    joined(&texts.iter().map(|text| shortened(text)).collect::<Vec<_>>(), "or")
}

fn range(bounds: [f32; 2], unit: fn(f64) -> String) -> String {
    let [low, high] = bounds.map(|bound| unit(as_written(bound)));
    if low == high { low } else { format!("{low} to {high}") }
}

fn clock(hour: f64) -> String {
    let minutes = (hour * 60.0 + 1e-3) as u32;
    format!("{:02}:{:02}", minutes / 60, minutes % 60)
}

fn usual_levels(levels: &[Level]) -> Vec<String> {
    // Where there are many, they come commonest first.
    let mut common: Vec<_> =
        levels.iter().take(MOST_LOOKED_AT).filter(|level| level.share >= RARE).collect();
    common.sort_by(|one, other| other.share.total_cmp(&one.share));
    common.into_iter().take(MOST_USUAL_LEVELS).map(|level| level.text.clone()).collect()
}
