//! A timer wheel for the slots of a flow table.
//!
//! Timers are never cancelled, which would cost cache misses. Each flow knows the tick of its
//! one live timer, and any other that names its slot is passed over.

use crate::clock::Steady;

/// A tick is 2^30 ns, a little over a second.
const TICK_SHIFT: u32 = 30;
const TICKS: u64 = 256;

pub type Tick = u64;

pub struct Wheel {
    buckets: Vec<Vec<u32>>,
    /// Every timer before this tick has been taken.
    tick: Tick,
    timers: usize,
}

impl Default for Wheel {
    fn default() -> Self {
        Self { buckets: vec![Vec::new(); TICKS as usize], tick: 0, timers: 0 }
    }
}

pub fn time_of(tick: Tick) -> Steady {
    tick << TICK_SHIFT
}

impl Wheel {
    /// The first tick after `deadline`, or as near to it as the wheel reaches.
    #[inline]
    pub fn tick_for(&self, deadline: Steady) -> Tick {
        ((deadline >> TICK_SHIFT) + 1).max(self.tick).min(self.tick + TICKS - 1)
    }

    /// `tick` comes from [`Self::tick_for`].
    pub fn set(&mut self, slot: u32, tick: Tick) {
        self.buckets[(tick % TICKS) as usize].push(slot);
        self.timers += 1;
    }

    pub fn len(&self) -> usize {
        self.timers
    }

    /// Takes a timer that has gone off by `now`.
    #[inline]
    pub fn take_due(&mut self, now: Steady) -> Option<(u32, Tick)> {
        let last_due = now >> TICK_SHIFT;
        while self.tick <= last_due {
            if let Some(timer) = self.take_from(self.tick) {
                return Some(timer);
            }
            self.tick = if self.timers == 0 { last_due + 1 } else { self.tick + 1 };
        }
        None
    }

    /// Takes one of the timers that would go off next.
    pub fn take_earliest(&mut self) -> Option<(u32, Tick)> {
        (self.tick..self.tick + TICKS).find_map(|tick| self.take_from(tick))
    }

    /// The slot that will be taken from `tick` after `turns` others.
    pub fn upcoming(&self, tick: Tick, turns: usize) -> Option<u32> {
        self.buckets[(tick % TICKS) as usize].iter().nth_back(turns).copied()
    }

    pub fn clear(&mut self) {
        self.buckets.iter_mut().for_each(Vec::clear);
        self.timers = 0;
    }

    fn take_from(&mut self, tick: Tick) -> Option<(u32, Tick)> {
        let slot = self.buckets[(tick % TICKS) as usize].pop()?;
        self.timers -= 1;
        Some((slot, tick))
    }
}
