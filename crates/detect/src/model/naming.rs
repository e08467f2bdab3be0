//! Trees that name an attack, once something else has said how likely one is.

use flowsift_learn::{Boost, BoostParams, Classifier, Error, Labelled, Matrix};

/// Below this chance of an attack, naming it would only cost time.
const WORTH_NAMING: f32 = 0.01;

/// Learns from the rows of all classes but the first. `detecting` is for trees that would find them.
pub fn fit(labelled: &Labelled<'_>, detecting: &BoostParams) -> Result<Boost, Error> {
    let classes = labelled.classes();
    let attacks: Vec<usize> = (0..classes.len()).filter(|&row| classes[row] > 0).collect();
    let names: Vec<u32> = attacks.iter().map(|&row| classes[row] - 1).collect();
    // It has a tree for each class in every round, an easier task, and no false alarms to fear.
    let naming = BoostParams {
        trees: detecting.trees.div_ceil(2),
        rate: (detecting.rate * 3.0).min(1.0),
        balance: (detecting.balance * 2.0).min(1.0),
        ..detecting.clone()
    };
    let count = labelled.class_sizes().len() - 1;
    naming.fit(&Labelled::new(&labelled.rows().select(&attacks), &names, count)?)
}

/// Each row's share for each class. `detected` has its chances of being normal, and an attack.
pub fn shares(namer: &Boost, rows: &Matrix, detected: &Matrix) -> Result<Matrix, Error> {
    if detected.columns() != 2 {
        return Err(Error::DamagedModel("its detector has other than two classes"));
    }
    let is_suspect = |row: usize| detected.row(row)[1] >= WORTH_NAMING;
    let suspects: Vec<usize> = (0..rows.rows()).filter(|&row| is_suspect(row)).collect();
    let named = namer.probabilities(&rows.select(&suspects))?;
    let (count, even) = (1 + named.columns(), vec![1.0 / named.columns() as f32; named.columns()]);
    let (mut named, mut shares) = (named.iter_rows(), Vec::with_capacity(rows.rows() * count));
    for (row, chances) in detected.iter_rows().enumerate() {
        let names = is_suspect(row).then(|| named.next()).flatten().unwrap_or(&even);
        shares.push(chances[0]);
        shares.extend(names.iter().map(|share| share * chances[1]));
    }
    Matrix::new(count, shares)
}
