//! Captures in, flows out; and flows as the rows of a table.
//!
//! [`Captures`] finds the files behind the paths that a user gave, recognises each by its
//! content, and reads them all as one stream in time order. [`read_flows`] meters that stream.
//! [`FlowColumns`] lays flows out for `flowsift_table`.

mod capture;
mod captures;
mod columns;
mod error;
mod metering;
mod source;

pub use captures::Captures;
pub use columns::FlowColumns;
pub use error::{Error, Problem, Warning};
pub use metering::{Intake, read_flows};
pub use source::Progress;
