//! What the caller knows about the columns, and how each is read as a result.

use std::sync::atomic::AtomicBool;

use foldhash::HashMap;

use crate::{Kind, Spelling};

pub(super) type Adjustment = fn(i64) -> i64;

/// Names that the file does not have are ignored.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    kinds: HashMap<String, Kind>,
    adjustments: HashMap<String, Adjustment>,
}

impl Plan {
    /// In a column declared as times, numbers count from the epoch.
    pub fn declare(&mut self, name: impl Into<String>, kind: Kind) {
        self.kinds.insert(name.into(), kind);
    }

    pub fn adjust_times(&mut self, name: impl Into<String>, adjust: fn(i64) -> i64) {
        self.adjustments.insert(name.into(), adjust);
    }

    pub(super) fn declared(&self, name: &str) -> Option<Kind> {
        self.kinds.get(name).copied()
    }

    pub(super) fn recipe(
        &self,
        name: &str,
        own_kind: Option<Kind>,
        sampled_kind: Option<Kind>,
        spelling: Spelling,
    ) -> Recipe {
        let declared = self.declared(name).or(own_kind);
        Recipe {
            declared,
            expected: declared.or(sampled_kind).unwrap_or(Kind::Category),
            spelling,
            adjust: self.adjustments.get(name).copied().unwrap_or(|time| time),
            has_many_levels: AtomicBool::new(false),
        }
    }
}

pub(super) struct Recipe {
    pub declared: Option<Kind>,
    /// Cells of this kind are parsed at once. Categories keep their text, so they suit any column.
    pub expected: Kind,
    pub spelling: Spelling,
    pub adjust: Adjustment,
    /// Lets later blocks skip counting values.
    pub has_many_levels: AtomicBool,
}
