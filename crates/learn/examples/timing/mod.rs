//! What the timing examples share.

use std::path::Path;
use std::time::Instant;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub struct Repeats {
    pub runs: usize,
    /// No further run starts after this many seconds.
    pub patience: f64,
}

impl Repeats {
    /// The job's result, and its least seconds.
    pub fn time<T>(&self, job: impl Fn() -> Outcome<T>) -> Outcome<(T, f64)> {
        let mut seconds = vec![];
        loop {
            let started = Instant::now();
            let result = job()?;
            seconds.push(started.elapsed().as_secs_f64());
            if seconds.len() >= self.runs || seconds.iter().sum::<f64>() >= self.patience {
                return Ok((result, seconds.into_iter().fold(f64::INFINITY, f64::min)));
            }
        }
    }
}

/// A file of little-endian numbers of four bytes.
pub fn words(path: &Path) -> Outcome<Vec<u32>> {
    let bytes = std::fs::read(path).map_err(|why| format!("{}: {why}", path.display()))?;
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}
