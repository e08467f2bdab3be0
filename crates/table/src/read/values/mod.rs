//! What cells mean: numbers and times as people write them.

mod census;
mod numbers;
mod spelling;
mod times;

pub(crate) use census::{Census, Evidence, Meaning};
pub use spelling::{Spelling, Unreadable};

/// A text's value under each of two conventions, in the order of `DecimalMark` or `DateOrder`.
pub(crate) type Readings<T> = [Option<T>; 2];
