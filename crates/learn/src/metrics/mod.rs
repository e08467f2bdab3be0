//! Measures of how well a model does. One that is undefined, such as the precision of a model that
//! flags nothing, is `None`.

mod counts;
mod ranking;
mod uncertainty;

pub use counts::{Confusion, Tally};
pub use ranking::{average_precision, roc_auc};
pub use uncertainty::{Estimate, wilson_interval};
