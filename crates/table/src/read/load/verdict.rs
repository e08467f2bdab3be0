//! How a column is to be read, once all of it has been seen.

use crate::Cell;
use crate::Kind;
use crate::read::values::Meaning;

/// Numbers and times have the index of their decimal mark or date order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Numbers(usize),
    Times(usize),
    Categories,
}

impl Verdict {
    /// Those under which a cell can be a stray.
    pub const STRICT: [Self; 4] =
        [Self::Numbers(0), Self::Numbers(1), Self::Times(0), Self::Times(1)];

    pub fn kind(self) -> Kind {
        match self {
            Self::Numbers(_) => Kind::Number,
            Self::Times(_) => Kind::Time,
            Self::Categories => Kind::Category,
        }
    }

    /// What becomes of a cell. `None` is a gap.
    #[inline]
    pub fn read<'a>(self, cell: Cell<'a>, meaning: &Meaning) -> Option<Cell<'a>> {
        match self {
            Self::Numbers(mark) => meaning.number(mark).map(|value| Cell::Number(value + 0.0)),
            Self::Times(order) => meaning.time(order).map(Cell::Time),
            Self::Categories => Some(cell),
        }
    }
}
