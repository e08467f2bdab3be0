//! Reading tables.
//!
//! Each of the `formats` is a source of blocks. The `pipeline` turns blocks into grids of cells on
//! all threads, and `values` says what the cells mean.

mod bad_rows;
mod cell;
mod error;
mod formats;
mod grid;
mod load;
mod options;
mod pipeline;
mod reader;
mod remarks;
mod values;

pub use bad_rows::BadRows;
pub use cell::{Cell, Kind, decode_file};
pub use error::ReadError;
pub use grid::Rows;
pub use load::{
    Categories, Column, ColumnProfile, Level, Numbers, Plan, Profile, Strays, Summary, Table, Times,
};
pub use options::{Container, DateOrder, DecimalMark, Input, Options, Stream};
pub use reader::Reader;
pub use remarks::Remarks;
pub use values::{Spelling, Unreadable, time_of_day};
