//! A rising curve that turns a column's values into distances from its middle.

use serde::{Deserialize, Serialize};

use super::remoteness;

/// On one side of the median, the ninth decile of the distances over their own median. It is 2.4 for
/// a bell, and 3 to 10 for amounts of money. Tails are drawn in until it is no more than this.
const LONGEST_TAIL: f64 = 4.0;
/// With fewer values, a tail's shape cannot be told.
const FEWEST_FOR_SHAPE: usize = 20;
const FEWEST_TO_CLIP: usize = 5;
/// This share of the values at each end does not set the scale, and lies beyond the edge.
const END_SHARE: f64 = 0.005;
const MOST_STRETCH: f64 = 6.0;
/// How far apart the two values of a flag are at least, as when both are equally common.
const FLAG_DISTANCE: f64 = 2.0;
/// In a column that is nearly always the same, any other value would be very many deviations out.
const SPARSE_DISTANCE: f64 = 8.0;
/// Beyond this the curve is a logarithm, so that one wild value leaves room in a histogram.
const FAR: f64 = 12.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Curve {
    Centred {
        centre: f64,
    },
    /// For a column that had one value. Any other is at least `height` away.
    Step {
        centre: f64,
        height: f64,
    },
    /// The sides are below and above the centre.
    Bent {
        centre: f64,
        factor: f64,
        sides: [Side; 2],
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Side {
    /// The median distance from the centre, which the Box-Cox `power` bends around.
    unit: f64,
    power: f64,
    /// Scaled distances beyond the edge grow `stretch` times as fast.
    edge: f64,
    stretch: f64,
}

fn box_cox(distance: f64, power: f64) -> f64 {
    match power {
        1.0 => distance,
        0.0 => distance.ln_1p(),
        _ => (power * distance.ln_1p()).exp_m1() / power,
    }
}

impl Side {
    const STRAIGHT: Self = Self { unit: 1.0, power: 1.0, edge: 0.0, stretch: 1.0 };

    /// `distances` are above 0, and in rising order.
    fn fit(distances: &[f64]) -> Self {
        if distances.len() < FEWEST_FOR_SHAPE {
            return Self::STRAIGHT;
        }
        let (unit, decile) = (distances[distances.len() / 2], distances[distances.len() * 9 / 10]);
        let is_short =
            |power: &f64| box_cox(decile / unit, *power) <= LONGEST_TAIL * box_cox(1.0, *power);
        let power = (1..=20).rev().map(|step| f64::from(step) / 20.0).find(is_short);
        Self { unit, power: power.unwrap_or(0.0), ..Self::STRAIGHT }
    }

    fn bend(&self, distance: f64) -> f64 {
        self.unit * box_cox(distance / self.unit, self.power)
    }

    /// `last` and `before` are the scaled distances that a share of the values, and ten times that
    /// share, lie beyond. Where the tail ends abruptly they are close, and a little further is far.
    fn stretch_beyond(&mut self, last: f64, before: f64) {
        if last > 0.0 {
            self.edge = last;
            self.stretch = (remoteness(0.1) / (last - before)).clamp(1.0, MOST_STRETCH);
        }
    }
}

impl Curve {
    pub(super) fn fit(values: impl Iterator<Item = f32>) -> Self {
        let mut values: Vec<f32> = values.filter(|value| value.is_finite()).collect();
        values.sort_unstable_by(f32::total_cmp);
        let count = values.len();
        let centre = values.get(count / 2).copied().map_or(0.0, f64::from);
        let offsets = || values.iter().map(|&value| f64::from(value) - centre);
        let below: Vec<f64> = offsets().rev().filter(|it| *it < 0.0).map(f64::abs).collect();
        let above: Vec<f64> = offsets().filter(|it| *it > 0.0).collect();
        let others = below.len() + above.len();
        if others == 0 {
            return Self::Step { centre, height: remoteness(1.0 / (count + 1) as f64) };
        }

        let mut sides = [Side::fit(&below), Side::fit(&above)];
        let bend =
            |offset: f64| sides[usize::from(offset > 0.0)].bend(offset.abs()).copysign(offset);
        let bent: Vec<f64> = offsets().map(bend).collect();
        let mut distances: Vec<f64> =
            bent.iter().filter(|it| **it != 0.0).map(|it| it.abs()).collect();
        let middle = distances.len() / 2;
        let typical = *distances.select_nth_unstable_by(middle, f64::total_cmp).1;
        let rarity = remoteness(others as f64 / count as f64);
        if bent.chunk_by(PartialEq::eq).nth(2).is_none() {
            return Self::Bent { centre, factor: rarity.max(FLAG_DISTANCE) / typical, sides };
        }

        let end = (count as f64 * END_SHARE) as usize;
        let deviation = clipped_deviation(&bent, end.max(usize::from(count >= FEWEST_TO_CLIP)));
        let factor = deviation.max(typical / rarity.max(SPARSE_DISTANCE)).recip();
        if end > 0 {
            sides[0].stretch_beyond(-bent[end] * factor, -bent[10 * end] * factor);
            let from_top = |place: usize| bent[count - 1 - place] * factor;
            sides[1].stretch_beyond(from_top(end), from_top(10 * end));
        }
        Self::Bent { centre, factor, sides }
    }

    #[inline]
    pub(super) fn apply(&self, value: f32) -> f32 {
        let (Self::Centred { centre } | Self::Step { centre, .. } | Self::Bent { centre, .. }) =
            self;
        let offset = f64::from(value) - centre;
        let distance = match self {
            Self::Centred { .. } => offset.abs().min(f32::MAX.into()),
            _ if offset == 0.0 => 0.0,
            Self::Step { height, .. } => height + (offset.abs() / centre.abs().max(1.0)).ln_1p(),
            Self::Bent { factor, sides, .. } => {
                let side = &sides[usize::from(offset > 0.0)];
                let near = side.bend(offset.abs()) * factor;
                let far = near + (side.stretch - 1.0) * (near - side.edge).max(0.0);
                if far > FAR { FAR + (far - FAR).ln_1p() } else { far }
            }
        };
        distance.copysign(offset) as f32
    }
}

/// With the `end` lowest and highest of the `sorted` values moved in to the next.
fn clipped_deviation(sorted: &[f64], end: usize) -> f64 {
    let (low, high, count) = (sorted[end], sorted[sorted.len() - 1 - end], sorted.len() as f64);
    let clipped = || sorted.iter().map(|value| value.max(low).min(high));
    let mean = clipped().sum::<f64>() / count;
    (clipped().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()
}
