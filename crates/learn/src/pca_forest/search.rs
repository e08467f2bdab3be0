//! Chooses the numbers of components and trees on validation rows.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

use super::{Components, PcaForestParams};
use crate::{Classifier, Error, Labelled, Matrix, Pca, likeliest};

pub const MOST_TREES: usize = 100;
const TREES: [usize; 6] = [1, 5, 10, 20, 50, MOST_TREES];

/// The paper's three, and the rule's.
const COMPONENTS: [Option<usize>; 4] = [Some(5), Some(10), Some(20), None];

/// One row in this many is for validation.
const PARTS: usize = 5;

/// One pair of settings that the search tried.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// How many components were kept.
    pub components: usize,
    /// How many trees voted.
    pub trees: usize,
    /// The share of the validation rows that were classed rightly, from 0 to 1.
    pub accuracy: f64,
}

/// Ties go to fewer components, and then to more trees, whose probabilities are steadier.
pub fn best(trials: &[Trial]) -> Option<&Trial> {
    trials.iter().max_by(|a, b| {
        let by_size = b.components.cmp(&a.components).then(a.trees.cmp(&b.trees));
        a.accuracy.total_cmp(&b.accuracy).then(by_size)
    })
}

pub fn run(params: &PcaForestParams, labelled: &Labelled) -> Result<Vec<Trial>, Error> {
    let components = match (params.components, params.trees) {
        (Components::Search, _) => COMPONENTS.to_vec(),
        (_, None) => vec![params.pca().components],
        (_, Some(_)) => return Ok(Vec::new()),
    };
    let [(training, classes), (validation, truth)] = divide(labelled, params.seed);
    if truth.is_empty() {
        return Ok(Vec::new());
    }
    let whole = Pca::with_every_axis(&training)?;
    let mut candidates: Vec<Pca> = components.iter().map(|&count| whole.keeping(count)).collect();
    candidates.sort_by_key(Pca::components);
    candidates.dedup_by_key(|pca| pca.components());

    let mut trials = Vec::new();
    for pca in candidates {
        let rows = &pca.transform(&training)?;
        let forest = params.forest().fit(&Labelled { rows, classes: &classes, ..*labelled })?;
        let validation = pca.transform(&validation)?;
        for &trees in params.trees.as_ref().map_or(&TREES[..], std::slice::from_ref) {
            let shares = forest.first_trees(trees).probabilities(&validation)?;
            let right = shares.iter_rows().zip(&truth).filter(|&(row, &c)| likeliest(row) == c);
            let accuracy = right.count() as f64 / truth.len() as f64;
            trials.push(Trial { components: pca.components(), trees, accuracy });
        }
    }
    Ok(trials)
}

/// The training part and the validation part. Each class is divided alike, so that a rare one is
/// never left out of training.
fn divide(labelled: &Labelled, seed: u64) -> [(Matrix, Vec<u32>); 2] {
    let mut order: Vec<usize> = (0..labelled.classes.len()).collect();
    order.shuffle(&mut Pcg64::seed_from_u64(seed));
    let mut seen = vec![0usize; labelled.class_count];
    let (validation, training): (Vec<usize>, _) = order.into_iter().partition(|&row| {
        let seen = &mut seen[labelled.classes[row] as usize];
        *seen += 1;
        seen.is_multiple_of(PARTS)
    });
    [training, validation].map(|rows| {
        (labelled.rows.select(&rows), rows.iter().map(|&row| labelled.classes[row]).collect())
    })
}
