//! What can go wrong while building a matrix, fitting or scoring.

/// Why a matrix, a parameter or a stored model was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A matrix was given no columns.
    #[error("a matrix needs at least one column")]
    NoColumns,

    /// The values end in the middle of a row.
    #[error("{values} values do not fill whole rows of {columns} columns")]
    PartialRow {
        /// How many values were given.
        values: usize,
        /// How many make a row.
        columns: usize,
    },

    /// `fit` was given an empty matrix.
    #[error("there are no rows to learn from")]
    NoRows,

    /// The rows to score are not as wide as the training rows.
    #[error("the model expects {expected} columns, but the input has {found}")]
    ColumnMismatch {
        /// The width of the training rows.
        expected: usize,
        /// The width of the input.
        found: usize,
    },

    /// The classes or weights do not suit the rows.
    #[error("{0}")]
    BadLabels(&'static str),

    /// A parameter is out of range.
    #[error("`{name}` must be {allowed}, not {value}")]
    InvalidParameter {
        /// The field's name.
        name: &'static str,
        /// The values it may take, in words.
        allowed: String,
        /// The value it was given.
        value: String,
    },

    /// The parts of a stored model do not fit together.
    #[error("the stored model is damaged: {0}")]
    DamagedModel(&'static str),
}

/// Refuses a parameter that is not from `least` to `most`.
pub fn check_count(
    name: &'static str,
    value: usize,
    least: usize,
    most: usize,
) -> Result<(), Error> {
    if (least..=most).contains(&value) {
        return Ok(());
    }
    Err(Error::InvalidParameter {
        name,
        allowed: format!("from {least} to {most}"),
        value: value.to_string(),
    })
}

pub(crate) fn check_columns(expected: usize, found: usize) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::ColumnMismatch { expected, found }) }
}
