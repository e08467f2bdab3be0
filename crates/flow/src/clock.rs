//! Packet time, and the steady clock that the meter derives from it.

/// Nanoseconds: since the Unix epoch for an instant, or a length of time.
pub type Nanos = i64;

pub const SECOND: Nanos = 1_000_000_000;

/// A silence longer than this is taken as a jump of the clock, not as time observed.
const LONGEST_SILENCE: Nanos = 6 * 3600 * SECOND;

/// Packets are stored out of order by less than this; a larger step back is a jump.
pub(crate) const LONGEST_STEP_BACK: Nanos = 60 * SECOND;

/// What the timestamps of a stream of packets looked like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    /// The earliest and latest timestamps; `None` before the first packet.
    pub range: Option<(Nanos, Nanos)>,
    /// Time that passed, leaving out jumps.
    pub observed: Nanos,
    pub jumps: u64,
}

/// A reading of the [`Clock`], in nanoseconds from the start of the stream.
pub(crate) type Steady = u64;

/// Follows packet time but never repeats a reading or runs backwards, so that its readings
/// both drive timeouts and put everything that happens in one order.
#[derive(Default)]
pub struct Clock {
    now: Steady,
    pub(crate) high_water: Nanos,
    pub timeline: Timeline,
}

impl Clock {
    #[inline]
    pub fn advance_to(&mut self, time: Nanos) -> Steady {
        let (earliest, latest) = self.timeline.range.unwrap_or_else(|| {
            self.high_water = time;
            (time, time)
        });
        self.timeline.range = Some((earliest.min(time), latest.max(time)));

        let step = time.saturating_sub(self.high_water);
        if (-LONGEST_STEP_BACK..=LONGEST_SILENCE).contains(&step) {
            self.high_water = self.high_water.max(time);
            self.timeline.observed = self.timeline.observed.saturating_add(step.max(0));
        } else {
            self.high_water = time;
            self.timeline.jumps += 1;
        }
        self.now = self.now.saturating_add(step.clamp(1, LONGEST_SILENCE).unsigned_abs());
        self.now
    }

    /// A fresh reading, with next to no time passed.
    pub fn next_reading(&mut self) -> Steady {
        self.now = self.now.saturating_add(1);
        self.now
    }
}
