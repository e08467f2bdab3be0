//! What is unusual about a time: its hour, its weekday, or a date far from all others.

use std::f32::consts::TAU;

use flowsift_flow::Nanos;
use serde::{Deserialize, Serialize};

use super::coding::{Form, hour, sampled, usual_range, weekday};
use crate::span::DAY;

const YEAR: Nanos = 365 * DAY;
/// New rows are later than the training rows, so it takes this long for a date to be far ahead.
const FUTURE: Nanos = 10 * YEAR;
/// With fewer rows or days, a weekday may be rare by chance.
const FEWEST_FOR_WEEKDAYS: (usize, Nanos) = (50, 14 * DAY);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calendar {
    /// The quietest hour. Hours count from it, so that a night shift is not cut in two.
    dawn: f32,
    /// Counted from dawn. `None` where the times span under half a day, and so only say which rows
    /// came first, or where they are dates alone.
    usual_hours: Option<[f32; 2]>,
    /// Each one's share of the rows, from Monday; `None` where they are about equal.
    pub weekdays: Option<[f32; 7]>,
    pub usual_dates: [Nanos; 2],
}

impl Calendar {
    /// The hour, the weekday's code, and how remote the date is.
    pub const PARTS: [&str; 3] = ["hour", "weekday", "date"];
    pub const ARE_CATEGORIES: [bool; 3] = [false, true, false];

    pub fn fit(all: &[Option<Nanos>], rows: &[usize]) -> Option<Self> {
        let times: Vec<Nanos> = sampled(rows).filter_map(|row| all.get(row).copied()?).collect();
        let usual_dates = usual_range(times.clone(), Form::Codes, Ord::cmp)?;

        let angles = || times.iter().map(|&time| hour(time) * TAU / 24.0);
        let busiest = angles().map(f32::sin).sum::<f32>().atan2(angles().map(f32::cos).sum());
        // In whole hours, so that rounding in the sums cannot move it.
        let dawn = (busiest * 24.0 / TAU + 12.0).round();
        let mut calendar = Self { dawn, usual_hours: None, weekdays: None, usual_dates };
        let span = calendar.span();
        let has_clock = times.iter().any(|time| time.rem_euclid(DAY) != 0);
        if has_clock && (span >= DAY / 2 || calendar.is_clock_alone()) {
            let hours = times.iter().map(|&time| calendar.since_dawn(time)).collect();
            calendar.usual_hours = usual_range(hours, Form::Codes, f32::total_cmp);
        }

        let mut shares = [0.0; 7];
        times.iter().for_each(|&time| shares[weekday(time)] += 1.0 / times.len() as f32);
        let are_uneven = shares.iter().any(|&share| share < 1.0 / 28.0);
        let are_enough = times.len() >= FEWEST_FOR_WEEKDAYS.0 && span >= FEWEST_FOR_WEEKDAYS.1;
        calendar.weekdays = (are_uneven && are_enough).then_some(shares);
        Some(calendar)
    }

    /// A time of day without a date is one on the first day of 1970.
    pub fn is_clock_alone(&self) -> bool {
        self.usual_dates.iter().all(|time| (0..DAY).contains(time))
    }

    fn since_dawn(&self, time: Nanos) -> f32 {
        (hour(time) - self.dawn).rem_euclid(24.0)
    }

    /// On the clock, so the first may be the greater.
    pub fn usual_hours(&self) -> Option<[f32; 2]> {
        Some(self.usual_hours?.map(|hours| (hours + self.dawn).rem_euclid(24.0)))
    }

    pub fn is_usual_hour(&self, time: Nanos) -> bool {
        self.usual_hours.is_none_or(|[low, high]| (low..=high).contains(&self.since_dawn(time)))
    }

    fn span(&self) -> Nanos {
        self.usual_dates[1].saturating_sub(self.usual_dates[0])
    }

    /// Dates that span decades, as those of birth do, are measured as numbers are.
    fn is_measured(&self) -> bool {
        self.span() >= FUTURE
    }

    /// For other dates, -1 or 1 if it is far before or after the usual ones, as with a mistyped year.
    fn remoteness(&self, time: Nanos) -> f32 {
        let [first, last] = self.usual_dates;
        if self.is_measured() {
            return (time.saturating_sub(first) as f64 / YEAR as f64) as f32;
        }
        let is_early = time < first.saturating_sub(self.span().max(YEAR));
        f32::from(time > last.saturating_add(FUTURE)) - f32::from(is_early)
    }

    pub fn is_usual_date(&self, time: Nanos) -> bool {
        let [first, last] = self.usual_dates;
        if self.is_measured() {
            (first..=last).contains(&time)
        } else {
            self.remoteness(time) == 0.0
        }
    }

    pub fn cells(&self, time: Nanos) -> [f32; 3] {
        [
            self.usual_hours.map_or(f32::NAN, |_| self.since_dawn(time)),
            self.weekdays.map_or(f32::NAN, |_| weekday(time) as f32),
            self.remoteness(time),
        ]
    }
}
