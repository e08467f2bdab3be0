//! Tables of typed columns.
//!
//! A [`Reader`] recognises CSV and its relatives, Zeek logs, JSON, Parquet, xlsx and ARFF by their
//! content. It can [`stream`](Reader::stream) chosen columns as [`Cell`]s in bounded memory, or
//! [`load`](Reader::load) every column as numbers, categories or times.
//!
//! ```
//! use flowsift_table::{Input, Kind, Options, Plan, Reader};
//!
//! let file = "Prices in March\n\nitem;price\ntea;2,50\nmilk;n/a\n";
//! let reader = Reader::open(Input::Stream(Box::new(file.as_bytes())), &Options::default())?;
//! let price = &reader.load(&Plan::default())?.profile.columns[1];
//! assert_eq!((price.kind, price.missing), (Kind::Number, 1));
//! assert_eq!(price.numbers.map(|numbers| numbers.max), Some(2.5));
//! # Ok::<(), flowsift_table::ReadError>(())
//! ```
//!
//! A [`Frame`] holds columns in the form that models take. [`RowRules`] pick rows out.
//!
//! A [`Writer`] writes CSV, JSON Lines or Parquet.
//! A type becomes a row by handing its named values to [`Cells`]. That one definition gives the
//! header, the schema and the values of every format.
//!
//! ```
//! use flowsift_table::{Cells, Format, Layout, Writer};
//!
//! struct Prices;
//!
//! impl Layout for Prices {
//!     type Row = (&'static str, Option<u64>);
//!
//!     fn cells(&self, (item, cents): &Self::Row, cells: &mut impl Cells) {
//!         cells.text("item", Some(item));
//!         cells.number::<2>("price", *cents);
//!     }
//! }
//!
//! let mut csv = Vec::new();
//! let mut writer = Writer::new(&mut csv, Format::Csv, Prices, &("", None))?;
//! writer.write(&[("tea", Some(250)), ("milk, whole", None)])?;
//! writer.finish()?;
//! assert_eq!(csv, b"item,price\ntea,2.5\n\"milk, whole\",\n");
//! # Ok::<(), flowsift_table::WriteError>(())
//! ```

mod frame;
mod read;
mod rules;
mod write;

pub use frame::{Frame, Series, Words};
pub use read::*;
pub use rules::{Breach, Fact, RowRules, Rule, RuleError};
pub use write::{Cells, Format, Layout, WriteError, Writer, push_number_then};
