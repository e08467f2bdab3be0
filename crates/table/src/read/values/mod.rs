//! What cells mean: numbers and times as people write them.

mod census;
mod epoch;
mod numbers;
mod scanner;
mod short;
mod spelling;
mod times;

pub(crate) use census::{Census, Evidence, Meaning};
pub(crate) use numbers::{MAX_EXACT, digits, long_decimal};
pub(crate) use short::{short_count, short_decimal};
pub use spelling::{Spelling, Unreadable};
pub(crate) use times::nanos;
pub use times::time_of_day;

/// A text's value under each of two conventions, in the order of `DecimalMark` or `DateOrder`.
pub(crate) type Readings<T> = [Option<T>; 2];
