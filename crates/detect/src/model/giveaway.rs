//! Finds columns that tell the class all by themselves, which real features seldom do.

use flowsift_learn::splits;
use flowsift_table::{Frame, Series};
use rayon::prelude::*;

use super::Truth;

const MOST_ROWS_OF_A_CLASS: usize = 4000;
/// With fewer, a column may match a class by chance.
const FEWEST_ROWS_OF_A_CLASS: usize = 20;
const TOO_GOOD: f64 = 0.98;

#[derive(Clone, Debug, PartialEq)]
pub struct Giveaway {
    pub column: String,
    /// The mean recall of the classes, with all attacks as one.
    pub accuracy: f64,
}

/// Half of some rows are given the class that the other half have at the nearest value.
pub fn giveaways(features: &Frame, truth: &Truth<'_>) -> Vec<Giveaway> {
    let mut classes = vec![Vec::new(); truth.classes.len()];
    for (row, class) in (0..features.rows()).filter_map(|row| Some((row, truth.class(row)?))) {
        classes[if truth.has_benign { class.min(1) } else { class } as usize].push(row);
    }
    classes.retain(|rows| rows.len() >= FEWEST_ROWS_OF_A_CLASS);
    for rows in &mut classes {
        *rows = splits::sample_of(rows, MOST_ROWS_OF_A_CLASS, 0);
    }
    let check = |(name, series): &(String, Series)| {
        let accuracy = accuracy(series, &classes);
        (accuracy >= TOO_GOOD).then(|| Giveaway { column: name.clone(), accuracy })
    };
    if classes.len() < 2 {
        Vec::new()
    } else {
        features.columns().par_iter().filter_map(check).collect()
    }
}

fn accuracy(series: &Series, classes: &[Vec<usize>]) -> f64 {
    let value = |row: usize| match series {
        _ if !series.has_value(row) => f64::MAX,
        Series::Numbers(all) => all[row].into(),
        Series::Categories(words) => words.code(row).unwrap_or(0).into(),
        Series::Times(all) => all[row].unwrap_or(0) as f64,
    };
    let mut known: Vec<(f64, usize)> = (classes.iter().enumerate())
        .flat_map(|(class, rows)| rows.iter().step_by(2).map(move |&row| (value(row), class)))
        .collect();
    known.sort_by(|one, other| one.0.total_cmp(&other.0));
    // Each class counts alike, however many rows it has.
    let weight = |same: &&[(f64, usize)]| same.len() as f64 / classes[same[0].1].len() as f64;
    let table: Vec<(f64, usize)> = (known.chunk_by(|one, other| one.0 == other.0))
        .filter_map(|same| {
            same.chunk_by(|one, other| one.1 == other.1)
                .max_by(|a, b| weight(a).total_cmp(&weight(b)))
        })
        .map(|same| same[0])
        .collect();
    let answer = |value: f64| {
        let above = table.partition_point(|known| known.0 < value);
        let near = &table[above.saturating_sub(1)..table.len().min(above + 1)];
        let nearest =
            near.iter().min_by(|a, b| (a.0 - value).abs().total_cmp(&(b.0 - value).abs()))?;
        // Categories are numbered in no meaningful order.
        (nearest.0 == value || !matches!(series, Series::Categories(_))).then_some(nearest.1)
    };
    let recall = |(class, rows): (usize, &Vec<usize>)| {
        let right =
            rows.iter().skip(1).step_by(2).filter(|&&row| answer(value(row)) == Some(class));
        right.count() as f64 / (rows.len() / 2) as f64
    };
    classes.iter().enumerate().map(recall).sum::<f64>() / classes.len() as f64
}
