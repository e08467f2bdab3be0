//! A score, split among the columns that caused it.

/// Why a row got its score.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// Exactly what `score` gives for the same row.
    pub score: f64,
    /// One share per column; they sum to `score`, but for rounding. A share is positive where the
    /// value is odder than the column's average, and zero where it is missing or the column was
    /// constant.
    pub contributions: Vec<f64>,
}
