//! Rows that come in lists of different lengths.

use crate::{Error, Matrix};

/// Such as each host's neighbours. Nothing is padded, so time and memory follow the items.
#[derive(Clone, Debug, PartialEq)]
pub struct Lists {
    items: Matrix,
    /// Where each list begins among the items, and where the last one ends.
    bounds: Vec<usize>,
}

impl Lists {
    /// `fill` appends the items of each of `count` lists, which have `width` values each.
    pub fn new(
        width: usize,
        count: usize,
        mut fill: impl FnMut(usize, &mut Vec<f32>),
    ) -> Result<Self, Error> {
        let (mut values, mut bounds) = (Vec::new(), vec![0]);
        for list in 0..count {
            fill(list, &mut values);
            bounds.push(values.len() / width.max(1));
        }
        Ok(Self { items: Matrix::new(width, values)?, bounds })
    }

    /// The number of lists.
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Those of all lists, in order.
    pub fn items(&self) -> &Matrix {
        &self.items
    }

    /// The values of each list in turn.
    pub fn iter(&self) -> impl Iterator<Item = &[f32]> {
        let width = self.items.columns();
        self.bounds.windows(2).map(move |it| &self.items.values()[it[0] * width..it[1] * width])
    }

    /// The same lists, with other values. `change` must keep the number of items.
    pub fn map(&self, change: impl FnOnce(&[f32]) -> Vec<f32>) -> Result<Self, Error> {
        let items = Matrix::new(self.items.columns(), change(self.items.values()))?;
        crate::check_columns(self.items.values().len(), items.values().len())?;
        Ok(Self { items, bounds: self.bounds.clone() })
    }
}
