//! Which detectors to trust in a region: those that agree best with the whole ensemble there.

/// Detectors judged at once, one in each vector lane.
const LANES: usize = 8;

/// A sum of squared deviations below this is rounding error.
const NO_VARIANCE: f32 = 1e-9;

/// Correlations this close are a tie, which rounding should not break.
const TIE: f32 = 1e-5;

/// What every detector said of every reference row.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Competence {
    /// The mean score of each reference row.
    pseudo_labels: Vec<f32>,
    /// By group of detectors, then reference row.
    scores: Vec<Vec<[f32; LANES]>>,
}

/// Buffers that one selection hands to the next.
#[derive(Default)]
pub(super) struct Selection {
    centred_labels: Vec<f32>,
    correlations: Vec<f32>,
    chosen: Vec<usize>,
}

impl Competence {
    /// `by_detector` holds each detector's standardised scores for the `rows` reference rows.
    pub(super) fn new(rows: usize, by_detector: &[Vec<f32>]) -> Self {
        let mean = |row: usize| {
            by_detector.iter().map(|scores| scores[row]).sum::<f32>() / by_detector.len() as f32
        };
        let interleave = |group: &[Vec<f32>]| {
            (0..rows)
                .map(|row| std::array::from_fn(|lane| group.get(lane).map_or(0.0, |s| s[row])))
                .collect()
        };
        Self {
            pseudo_labels: (0..rows).map(mean).collect(),
            scores: by_detector.chunks(LANES).map(interleave).collect(),
        }
    }

    /// The best `kept` of the `detectors` and any that tie with them, in their own order. Where the
    /// pseudo-labels of `region` do not vary there is nothing to rank by, so all are chosen.
    // Inlined, like all it calls, so as to be compiled for the caller's instruction set.
    #[inline(always)]
    pub(super) fn choose<'s>(
        &self,
        region: &[usize],
        detectors: usize,
        kept: usize,
        selection: &'s mut Selection,
    ) -> &'s [usize] {
        let Selection { centred_labels, correlations, chosen } = selection;
        chosen.clear();
        chosen.extend(0..detectors);
        let label_squares = self.centre_labels(region, centred_labels);
        if label_squares > NO_VARIANCE {
            correlations.clear();
            for group in &self.scores {
                correlations.extend(correlate(group, region, centred_labels, label_squares));
            }
            correlations.truncate(detectors);
            let cutoff = nth_highest(correlations, kept) - TIE;
            chosen.retain(|&detector| correlations[detector] >= cutoff);
        }
        chosen
    }

    /// Returns the sum of their squares.
    #[inline(always)]
    fn centre_labels(&self, region: &[usize], centred: &mut Vec<f32>) -> f32 {
        // Measuring from a member of the region makes equal labels cancel exactly.
        let origin = region.first().map_or(0.0, |&row| self.pseudo_labels[row]);
        centred.clear();
        centred.extend(region.iter().map(|&row| self.pseudo_labels[row] - origin));
        let mean = centred.iter().sum::<f32>() / region.len() as f32;
        centred.iter_mut().for_each(|label| *label -= mean);
        centred.iter().map(|label| label * label).sum()
    }
}

/// Pearson's correlation of each detector in a group with the labels; 0 if its scores do not vary.
#[inline(always)]
fn correlate(
    group: &[[f32; LANES]],
    region: &[usize],
    centred_labels: &[f32],
    label_squares: f32,
) -> [f32; LANES] {
    // As with the labels, this origin keeps the one-pass variance from cancelling into noise.
    let origin = region.first().map_or([0.0; LANES], |&row| group[row]);
    let [mut sums, mut squares, mut products] = [[0.0_f32; LANES]; 3];
    for (&row, &label) in region.iter().zip(centred_labels) {
        let scores = &group[row];
        for lane in 0..LANES {
            let score = scores[lane] - origin[lane];
            sums[lane] += score;
            squares[lane] += score * score;
            products[lane] += score * label;
        }
    }
    let mut correlations = [0.0; LANES];
    for lane in 0..LANES {
        let spread = squares[lane] - sums[lane] * sums[lane] / region.len() as f32;
        let correlation = products[lane] / (spread * label_squares).sqrt();
        correlations[lane] = if spread > NO_VARIANCE { correlation } else { 0.0 };
    }
    correlations
}

/// Counts from 1. Quadratic but free of branches, which suits a few dozen values.
#[inline(always)]
fn nth_highest(values: &[f32], n: usize) -> f32 {
    let mut lowest = f32::INFINITY;
    for &value in values {
        let higher: u32 = values.iter().map(|&other| u32::from(other > value)).sum();
        if (higher as usize) < n {
            lowest = lowest.min(value);
        }
    }
    lowest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(by_detector: &[Vec<f32>], region: &[usize], kept: usize) -> Vec<usize> {
        Competence::new(by_detector[0].len(), by_detector)
            .choose(region, by_detector.len(), kept, &mut Selection::default())
            .to_vec()
    }

    #[test]
    fn the_correlation_is_pearsons() {
        let group = [101.0, 103.0, 102.0, 104.0].map(|score| [score; LANES]);
        let found = correlate(&group, &[0, 1, 2, 3], &[-1.5, -0.5, 0.5, 1.5], 5.0);
        assert_eq!(found, [0.8; LANES]);
    }

    #[test]
    fn the_choice_depends_on_the_region() {
        let scores = [vec![0.0, 5.0, 10.0, 1.0, 0.0, 0.5], vec![1.0, 0.0, 0.5, 0.0, 5.0, 10.0]];
        assert_eq!(choose(&scores, &[0, 1, 2], 1), [0]);
        assert_eq!(choose(&scores, &[3, 4, 5], 1), [1]);
    }

    #[test]
    fn a_flat_detector_ranks_between_agreement_and_disagreement() {
        let mut scores = vec![vec![0.2, 0.1, 0.0]; LANES];
        scores.extend([vec![7.0; 3], vec![0.0, 5.0, 10.0]]);
        assert_eq!(choose(&scores, &[0, 1, 2], 1), [LANES + 1]);
        assert_eq!(choose(&scores, &[0, 1, 2], 2), [LANES, LANES + 1]);
    }

    #[test]
    fn detectors_that_tie_are_all_kept() {
        let scores = [vec![0.1, 0.7], vec![0.3, 0.2], vec![0.3, 9.1]];
        assert_eq!(choose(&scores, &[0, 1], 1), [0, 2]);
    }

    #[test]
    fn a_region_without_variance_keeps_every_detector() {
        let scores = [vec![0.0, 1.0], vec![1.0, 0.0], vec![0.1, 0.1]];
        assert_eq!(choose(&scores, &[0, 1], 1), [0, 1, 2]);
    }
}
