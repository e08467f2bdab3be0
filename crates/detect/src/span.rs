//! A stretch of time.

use flowsift_flow::{Nanos, SECOND};
use serde::{Deserialize, Serialize};

use crate::words;

pub const MINUTE: Nanos = 60 * SECOND;
pub const HOUR: Nanos = 60 * MINUTE;
pub const DAY: Nanos = 24 * HOUR;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: Nanos,
    pub end: Nanos,
}

impl Span {
    pub fn join(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn seconds(self) -> f64 {
        seconds_between(self.start, self.end)
    }

    pub fn words(self) -> String {
        words::duration(self.seconds())
    }

    /// Whether the two overlap, or at most `gap` lies between them.
    pub fn is_near(self, other: Self, gap: Nanos) -> bool {
        self.start <= other.end.saturating_add(gap) && other.start <= self.end.saturating_add(gap)
    }
}

pub fn seconds_between(one: Nanos, other: Nanos) -> f64 {
    one.abs_diff(other) as f64 / SECOND as f64
}
