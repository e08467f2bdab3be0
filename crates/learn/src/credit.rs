//! Passes the contributions of components back to the columns.
//!
//! A component is a sum of one term for each column, so a column's natural share is its term over
//! that sum. Where the terms cancel, such shares grow without bound. They are therefore blended
//! with shares by the terms' sizes, which take over as the sum nears 0, and with shares by the
//! squared weights, which take over when every term is 0. Each kind adds up to 1, and so does the
//! blend.

/// The first two kinds weigh the same when the sum is a quarter of the terms' total size. The sizes
/// of a component's shares then never add up to more than 2.6.
const BY_SIZE: f64 = 1.0 / 16.0;
const BY_WEIGHT: f64 = 1e-6;

/// Adds each column's part of a component's `contribution` to its credit. `axis` is the component's
/// unit vector, and `terms` are how far each column moved it.
pub(crate) fn add(contribution: f32, axis: &[f32], terms: &[f32], credits: &mut [f32]) {
    for (credit, share) in credits.iter_mut().zip(shares(axis, terms)) {
        *credit += (share * f64::from(contribution)) as f32;
    }
}

fn shares(axis: &[f32], terms: &[f32]) -> impl Iterator<Item = f64> {
    let terms = axis.iter().zip(terms).map(|(&weight, &term)| (f64::from(weight), f64::from(term)));
    let (sum, size) =
        terms.clone().fold((0.0, 0.0), |(sum, size), (_, term)| (sum + term, size + term.abs()));
    let whole = sum * sum + BY_SIZE * size * size + BY_WEIGHT;
    terms.map(move |(weight, term)| {
        (term * sum + BY_SIZE * term.abs() * size + BY_WEIGHT * weight * weight) / whole
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const AXIS: [f32; 4] = [0.5, -0.5, 0.5, 0.5];

    proptest! {
        #[test]
        fn shares_add_up_and_stay_small(row in any::<[i8; 4]>(), power in -9..2) {
            let row = row.map(|value| f32::from(value / 16) * 10f32.powi(power));
            prop_assert!((shares(&AXIS, &row).sum::<f64>() - 1.0).abs() < 1e-9);
            prop_assert!(shares(&AXIS, &row).map(f64::abs).sum::<f64>() < 2.6);
        }
    }

    #[test]
    fn shares_change_little_as_a_component_crosses_zero() {
        let (above, below) = ([3.0, -2.999, 0.0, 0.0], [3.0, -3.001, 0.0, 0.0]);
        assert!(
            shares(&AXIS, &above).zip(shares(&AXIS, &below)).all(|(a, b)| (a - b).abs() < 0.01)
        );
    }

    #[test]
    fn a_column_that_pulls_the_other_way_gets_the_other_sign() {
        let shares: Vec<f64> = shares(&AXIS, &[8.0, -1.0, 0.0, 0.0]).collect();
        assert!(shares[0] > 1.0 && shares[1] < -0.1 && shares[2].abs() < 1e-6, "{shares:?}");
    }
}
