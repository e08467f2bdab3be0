//! A timer wheel with one timer for each slot of a flow table.

use crate::clock::Steady;

/// A tick is 2^30 ns, a little over a second.
const TICK_SHIFT: u32 = 30;
const TICKS: u64 = 256;

#[derive(Clone, Copy, Default)]
struct Position {
    tick: u64,
    index: u32,
}

pub struct Wheel {
    buckets: Vec<Vec<u32>>,
    positions: Vec<Position>,
    /// Every timer before this tick has been taken.
    tick: u64,
    timers: usize,
}

impl Default for Wheel {
    fn default() -> Self {
        Self {
            buckets: vec![Vec::new(); TICKS as usize],
            positions: Vec::new(),
            tick: 0,
            timers: 0,
        }
    }
}

impl Wheel {
    /// Sets a slot's timer for the first tick after `deadline`, or as near as the wheel reaches.
    pub fn set(&mut self, slot: u32, deadline: Steady) {
        let tick = self.tick_for(deadline);
        let bucket = &mut self.buckets[(tick % TICKS) as usize];
        if self.positions.len() <= slot as usize {
            self.positions.resize(slot as usize + 1, Position::default());
        }
        self.positions[slot as usize] = Position { tick, index: bucket.len() as u32 };
        bucket.push(slot);
        self.timers += 1;
    }

    /// Moves a timer that is set, if `deadline` is earlier. A later one is left to be found when
    /// the timer goes off, which saves a move for each packet.
    pub fn hasten(&mut self, slot: u32, deadline: Steady) {
        let Position { tick, index } = self.positions[slot as usize];
        if self.tick_for(deadline) < tick {
            let bucket = &mut self.buckets[(tick % TICKS) as usize];
            bucket.swap_remove(index as usize);
            if let Some(&moved) = bucket.get(index as usize) {
                self.positions[moved as usize].index = index;
            }
            self.timers -= 1;
            self.set(slot, deadline);
        }
    }

    /// Takes a timer that has gone off by `now`, with the time at which it did.
    #[inline]
    pub fn take_due(&mut self, now: Steady) -> Option<(u32, Steady)> {
        let last_due = now >> TICK_SHIFT;
        while self.tick <= last_due {
            if let Some(slot) = self.take_from(self.tick) {
                return Some((slot, self.tick << TICK_SHIFT));
            }
            self.tick = if self.timers == 0 { last_due + 1 } else { self.tick + 1 };
        }
        None
    }

    /// Takes one of the timers that would go off next.
    pub fn take_earliest(&mut self) -> Option<u32> {
        (self.tick..self.tick + TICKS).find_map(|tick| self.take_from(tick))
    }

    /// The slot whose timer will be taken `turns` after that of `taken`, in the same tick.
    pub fn upcoming(&self, taken: u32, turns: usize) -> Option<u32> {
        let bucket = &self.buckets[(self.positions[taken as usize].tick % TICKS) as usize];
        bucket.iter().nth_back(turns).copied()
    }

    /// Whether `deadline` lies beyond the tick that the slot's timer was last set for.
    pub fn was_early(&self, slot: u32, deadline: Steady) -> bool {
        self.tick_for(deadline) > self.positions[slot as usize].tick
    }

    fn take_from(&mut self, tick: u64) -> Option<u32> {
        let slot = self.buckets[(tick % TICKS) as usize].pop()?;
        self.timers -= 1;
        Some(slot)
    }

    fn tick_for(&self, deadline: Steady) -> u64 {
        ((deadline >> TICK_SHIFT) + 1).clamp(self.tick, self.tick + TICKS - 1)
    }
}
