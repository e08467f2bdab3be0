//! Loads a table and prints its profile. The time that loading took goes to stderr.
//!
//! `cargo run --release -p flowsift-table --example load -- FILE [--profile | --stream]`

use std::error::Error;
use std::fs::File;
use std::process::ExitCode;
use std::time::Instant;

use flowsift_table::{Cell, ColumnProfile, Input, Options, Plan, ReadError, Reader, Rows};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let result = match &arguments[..] {
        [path] => run(path, ""),
        [path, mode] => run(path, mode),
        _ => Err("usage: load FILE [--profile | --stream]".into()),
    };
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(2, |()| 0).into()
}

fn run(path: &str, mode: &str) -> Result<(), Box<dyn Error>> {
    let started = Instant::now();
    let report_time = || eprintln!("{:.4} seconds", started.elapsed().as_secs_f64());
    let reader = Reader::open(Input::File(File::open(path)?), &Options::default())?;
    eprintln!("{}", reader.description());
    let profile = match mode {
        "--stream" => return stream(reader).inspect(|()| report_time()).map_err(Into::into),
        "--profile" => reader.profile(&Plan::default()).inspect(|_| report_time())?,
        _ => reader.load(&Plan::default()).inspect(|_| report_time())?.profile,
    };
    let mut warnings = profile.remarks.sentences();
    warnings.extend(profile.remarks.cut_off.iter().map(|cause| format!("it ends early ({cause})")));
    warnings.extend(profile.columns.iter().flat_map(ColumnProfile::warnings));
    let bad_rows = profile.bad_rows.examples().iter();
    warnings.extend(bad_rows.map(|(line, cause)| format!("line {line}: {cause}")));
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));

    println!("{} rows, {} bad", profile.rows, profile.bad_rows.count());
    profile.columns.iter().for_each(|column| println!("{}", describe(column)));
    Ok(())
}

fn describe(column: &ColumnProfile) -> String {
    let ColumnProfile { name, kind, missing, .. } = column;
    let values = match (column.numbers, column.times) {
        (Some(all), _) => format!("{} to {}, mean {:.9e}", all.min, all.max, all.mean()),
        (_, Some((first, last))) => format!("{} to {}", Cell::Time(first), Cell::Time(last)),
        _ if column.has_many_levels => "many levels".into(),
        _ => {
            let levels = column.levels.iter().map(|it| format!("{:?} {}", it.text, it.count));
            levels.collect::<Vec<_>>().join(", ")
        }
    };
    format!("{name}: {kind:?}, {missing} missing, {values}")
}

/// Visits every cell without parsing it.
fn stream(reader: Reader) -> Result<(), ReadError> {
    let names = reader.names().to_vec();
    let count = |rows: Rows| {
        let mut filled = 0;
        rows.for_each(|_, row| {
            filled += row.iter().flat_map(|cells| *cells).filter(|it| !it.is_missing()).count()
        });
        filled
    };
    let mut filled = 0;
    reader.stream(&names.iter().map(String::as_str).collect::<Vec<_>>(), count, |more| {
        filled += more;
        Ok::<_, ReadError>(())
    })?;
    println!("{filled} cells");
    Ok(())
}
