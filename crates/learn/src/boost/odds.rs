//! From the sums of the trees to odds and shares.
//!
//! With two classes a row has one sum, which speaks for the second class and against the first.
//! With more, each class has a sum of its own.

/// Which of a row's `outputs` sums belongs to the class at `place`, and with what sign.
pub(super) fn output_of(place: usize, outputs: usize) -> (usize, f32) {
    match (outputs, place) {
        (1, 0) => (0, -1.0),
        (1, _) => (0, 1.0),
        _ => (place, 1.0),
    }
}

/// The log-odds of the class at `place` against all the others together.
pub(super) fn log_odds(sums: &[f32], place: usize) -> f32 {
    let (own, sign) = output_of(place, sums.len());
    let others = sums[..own].iter().chain(&sums[own + 1..]).copied();
    let rest = others
        .clone()
        .reduce(f32::max)
        .map_or(0.0, |top| top + others.map(|sum| (sum - top).exp()).sum::<f32>().ln());
    sign * sums[own] - rest
}

/// Writes the share of each of the `learned` classes, and leaves the others at 0.
pub(super) fn fill_shares(sums: &[f32], learned: &[u32], shares: &mut [f32]) {
    let both = [0.0, sums[0]];
    let sums = if learned.len() == 2 { &both } else { sums };
    let top = sums.iter().copied().fold(f32::MIN, f32::max);
    learned.iter().zip(sums).for_each(|(&class, sum)| shares[class as usize] = (sum - top).exp());
    let total: f32 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
}
