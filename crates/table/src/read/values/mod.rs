//! What cells mean: numbers and times as people write them.

mod census;
mod numbers;
mod short;
mod spelling;
mod times;

pub(crate) use census::{Census, Evidence, Meaning};
pub(crate) use numbers::{MAX_EXACT, digits};
pub(crate) use short::{Window, short_number};
pub use spelling::{Spelling, Unreadable};
pub(crate) use times::nanos;

/// A text's value under each of two conventions, in the order of `DecimalMark` or `DateOrder`.
pub(crate) type Readings<T> = [Option<T>; 2];
