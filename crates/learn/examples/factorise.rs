//! Times NMF for `benches/nmf.py`: `factorise FILE COLUMNS COMPONENTS ITERATIONS`.
//!
//! The file holds `f32` values row after row. Prints the least seconds to fit and to project the
//! same rows, and the error that is left.

mod timing;

use flowsift_learn::{Matrix, NmfParams};
use timing::{Outcome, Repeats, words};

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, columns, components, iterations] = &arguments[..] else {
        return Err("usage: factorise FILE COLUMNS COMPONENTS ITERATIONS".into());
    };
    let values = words(file.as_ref())?.into_iter().map(f32::from_bits).collect();
    let rows = Matrix::new(columns.parse()?, values)?;
    let params = NmfParams {
        components: components.parse()?,
        iterations: iterations.parse()?,
        tolerance: 0.0,
        seed: 0,
    };
    let repeats = Repeats { runs: 3, patience: 1.0 };
    let (nmf, fitting) = repeats.time(|| Ok(params.fit(&rows)?))?;
    let (_, projecting) = repeats.time(|| Ok(nmf.transform(&rows)?))?;
    println!("fit {fitting}\nproject {projecting}\nerror {}", nmf.error());
    Ok(())
}
