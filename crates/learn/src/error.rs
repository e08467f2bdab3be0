//! What can go wrong while building a matrix, fitting or scoring.

use std::fmt::Display;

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

    /// The eigen-solver gave up.
    #[error("the principal components could not be found")]
    NoConvergence,

    /// NMF was given a value that it cannot take.
    #[error("NMF takes only numbers from 0 to 1e9, without gaps")]
    Negative,

    /// A network's loss rose and did not come back.
    #[error("training diverged in epoch {epoch}; set a lower `rate` than {rate}")]
    Diverged {
        /// From 1.
        epoch: usize,
        /// The learning rate that it was given.
        rate: String,
    },

    /// A network has more weights or units than the limit.
    #[error(
        "the network would be past the limit of {0}; make its layers smaller, or use fewer columns"
    )]
    TooLarge(&'static str),

    /// The device that is to run a network is missing, or failed.
    #[error("the device cannot be used: {0}")]
    Device(String),

    /// The parts of a stored model do not fit together.
    #[error("the stored model is damaged: {0}")]
    DamagedModel(&'static str),
}

/// Refuses a parameter's `value` unless it `is_allowed`, which `allowed` puts in words.
pub fn check_parameter(
    name: &'static str,
    value: impl Display,
    is_allowed: bool,
    allowed: impl Display,
) -> Result<(), Error> {
    if is_allowed {
        return Ok(());
    }
    Err(Error::InvalidParameter { name, allowed: allowed.to_string(), value: value.to_string() })
}

/// Refuses a parameter that is not from `least` to `most`.
pub fn check_range<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    least: T,
    most: T,
) -> Result<(), Error> {
    check_parameter(
        name,
        &value,
        least <= value && value <= most,
        format_args!("from {least} to {most}"),
    )
}

pub(crate) fn check_share(name: &'static str, value: f64) -> Result<(), Error> {
    // In single precision, the tiniest shares are 0.
    check_parameter(name, value, value as f32 > 0.0 && value <= 1.0, "above 0 and at most 1")
}

/// Refuses rows of another width than the training rows.
pub fn check_columns(expected: usize, found: usize) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::ColumnMismatch { expected, found }) }
}

/// Refuses a stored model unless something `holds` of it.
pub fn require(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::DamagedModel(otherwise)) }
}

/// Deserialises a model that wraps `$stored`, and refuses it unless that passes its `check`.
#[macro_export]
macro_rules! deserialize_checked {
    ($model:ident, $stored:ident) => {
        impl<'de> serde::Deserialize<'de> for $model {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let stored = $stored::deserialize(from)?;
                stored.check().map_err(serde::de::Error::custom)?;
                Ok(Self(stored))
            }
        }
    };
}
pub(crate) use deserialize_checked;
