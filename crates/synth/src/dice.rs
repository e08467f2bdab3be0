//! Seeded choices. Only basic arithmetic is used, as `ln` and `powf` differ between platforms.

use std::ops::RangeInclusive;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

pub struct Dice(Pcg64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Pcg64::seed_from_u64(seed))
    }

    pub fn int(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.random_range(range)
    }

    pub fn port(&mut self, range: RangeInclusive<u16>) -> u16 {
        self.0.random_range(range)
    }

    pub fn real(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.real(0.0, 1.0) < probability
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.int(0..=items.len() as u32 - 1) as usize].clone()
    }

    pub fn shuffled<T>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        rand::seq::SliceRandom::shuffle(&mut items[..], &mut self.0);
        items
    }

    /// Pareto with shape 1, bounded: about half the draws are under twice `low`.
    pub fn heavy_tailed(&mut self, low: u32, high: u32) -> u32 {
        let (low, high) = (f64::from(low), f64::from(high));
        (low / self.real(low / high, 1.0)) as u32
    }
}

/// A byte count: exact, or drawn anew from a range at each use.
pub trait Size {
    fn draw(self, dice: &mut Dice) -> u32;
}

impl Size for u32 {
    fn draw(self, _: &mut Dice) -> u32 {
        self
    }
}

impl Size for RangeInclusive<u32> {
    fn draw(self, dice: &mut Dice) -> u32 {
        dice.int(self)
    }
}
