//! The `flowsift` command: arguments and wiring only.

mod arguments;
mod console;
mod flows;
mod formats;
mod inspect;
mod learning;
mod live;
mod local_knowledge;
mod output;
mod progress;
mod reading;
mod scan;
mod sdn;
mod usage;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use arguments::{Arguments, Command};

/// Flows are allocated on one thread and freed on another, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        console::say(&format!("flowsift: {error:#}"));
        ExitCode::from(2)
    })
}

fn run(arguments: Arguments) -> Result<ExitCode> {
    let arguments = watch::with_settings_file(arguments)?;
    let threads = arguments.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    match arguments.command {
        Command::Scan(arguments) => return scan::run(&arguments),
        Command::Flows(arguments) => flows::run(&arguments),
        Command::Train(arguments) => learning::train(&arguments),
        Command::Predict(arguments) => learning::predict(&arguments),
        Command::Eval(arguments) => learning::judging::eval(&arguments),
        Command::Compare(arguments) => learning::judging::compare(&arguments),
        Command::Calibrate(arguments) => learning::calibrate(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Watch(arguments) => watch::run(&arguments),
        Command::Sdn(arguments) => sdn::run(&arguments),
    }?;
    Ok(ExitCode::SUCCESS)
}
