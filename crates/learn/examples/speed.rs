//! Times DES-HBOS on generated rows: `cargo run --release -p flowsift-learn --example speed`.

use std::time::{Duration, Instant};

use flowsift_learn::{DesHbosParams, Error, Matrix};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn main() -> Result<(), Error> {
    report(2_048, 10_000, 8, 50)?;
    report(1_000_000, 1_000_000, 30, 1)
}

fn report(fitted: usize, scored: usize, columns: usize, runs: usize) -> Result<(), Error> {
    let mut random = Pcg64::seed_from_u64(1);
    let training = skewed(fitted, columns, &mut random)?;
    let new = skewed(scored, columns, &mut random)?;
    let (mut fitting, mut scoring) = (Duration::MAX, Duration::MAX);
    for _ in 0..runs {
        let start = Instant::now();
        let model = DesHbosParams::default().fit(&training)?;
        fitting = fitting.min(start.elapsed());
        let start = Instant::now();
        std::hint::black_box(model.score(&new)?);
        scoring = scoring.min(start.elapsed());
    }
    println!(
        "{columns} columns, best of {runs}: \
         fit {fitted} rows in {fitting:.2?}, score {scored} rows in {scoring:.2?}"
    );
    Ok(())
}

fn skewed(rows: usize, columns: usize, random: &mut Pcg64) -> Result<Matrix, Error> {
    let values = (0..rows * columns).map(|_| -random.random::<f32>().ln());
    Matrix::new(columns, values.collect())
}
