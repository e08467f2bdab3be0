//! Writing rows as CSV, JSON Lines or Parquet.

mod cells;
mod csv;
mod jsonl;
mod parquet;
mod scalars;
mod writer;

pub use cells::{Cells, Layout};
pub use scalars::push_number_then;
pub(crate) use scalars::push_time;
pub use writer::{Format, WriteError, Writer};
