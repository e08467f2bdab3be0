//! The ways in which a record can state a sampling rate.

use super::field::Field::{self, *};
use super::template::{Template, Values};
use crate::normalise::Rate;

#[inline]
pub fn can_state_rate(template: &Template) -> bool {
    [SamplerInterval, SamplingInterval, SampleSize, PacketInterval, TimeInterval, Probability]
        .into_iter()
        .any(|field| template.has(field))
}

pub fn stated_rate(values: &Values<'_>) -> Option<Rate> {
    let one_in = |field| Rate::one_in(values.number(field)?);
    let then_skip = |interval: Field, space: Field| {
        let interval = values.number(interval)?;
        Rate::new(interval, interval.checked_add(values.number(space)?)?)
    };
    one_in(SamplerInterval)
        .or_else(|| one_in(SamplingInterval))
        .or_else(|| Rate::new(values.number(SampleSize)?, values.number(Population)?))
        .or_else(|| then_skip(PacketInterval, PacketSpace))
        .or_else(|| then_skip(TimeInterval, TimeSpace))
        // With no space given, exporters mean one packet in so many.
        .or_else(|| one_in(PacketInterval))
        .or_else(|| rate_of_probability(values.bytes(Probability)?))
}

fn rate_of_probability(bytes: &[u8]) -> Option<Rate> {
    // Fine enough for any rate, and coarse enough to round away the error of a short float.
    const PRECISION: u64 = 1000;
    let short = || bytes.as_array().map(|&bytes| f32::from_be_bytes(bytes).into());
    let probability = bytes.as_array().map(|&bytes| f64::from_be_bytes(bytes)).or_else(short)?;
    let seen = (PRECISION as f64 / probability).round();
    Rate::new(PRECISION, seen as u64).filter(|_| probability > 0.0)
}
