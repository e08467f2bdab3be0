//! Measures of scores, over every threshold at once. NaN ranks lowest.

use rayon::prelude::*;

/// The chance that a positive scores above a negative, with a tie as half. `None` unless there are
/// both kinds, and a score for each row.
pub fn roc_auc(scores: &[f32], is_positive: &[bool]) -> Option<f64> {
    let (area, all) = area(scores, is_positive, |above, down_to| {
        (down_to.negatives - above.negatives) * (above.positives + down_to.positives) / 2.0
    })?;
    Some(area / (all.positives * all.negatives))
}

/// The mean, over the positives, of the precision among the rows that score at least as high.
/// `None` unless there are both kinds, and a score for each row.
pub fn average_precision(scores: &[f32], is_positive: &[bool]) -> Option<f64> {
    let (area, all) = area(scores, is_positive, |above, down_to| {
        let precision = down_to.positives / (down_to.positives + down_to.negatives);
        (down_to.positives - above.positives) * precision
    })?;
    Some(area / all.positives)
}

#[derive(Clone, Copy, Default)]
struct Flagged {
    positives: f64,
    negatives: f64,
}

/// Lowers a threshold past each distinct score, and sums `strip` of what is flagged before and
/// after. Also gives what is flagged in the end, which is everything.
fn area(
    scores: &[f32],
    is_positive: &[bool],
    strip: impl Fn(Flagged, Flagged) -> f64,
) -> Option<(f64, Flagged)> {
    if scores.len() != is_positive.len() {
        return None;
    }
    let comparable = scores.iter().map(|score| score.max(f32::NEG_INFINITY));
    let mut ranked: Vec<(f32, bool)> = comparable.zip(is_positive.iter().copied()).collect();
    ranked.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));

    let (mut area, mut flagged) = (0.0, Flagged::default());
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        let above = flagged;
        let positives = tied.iter().filter(|(_, is_positive)| *is_positive).count();
        flagged.positives += positives as f64;
        flagged.negatives += (tied.len() - positives) as f64;
        area += strip(above, flagged);
    }
    (flagged.positives > 0.0 && flagged.negatives > 0.0).then_some((area, flagged))
}
