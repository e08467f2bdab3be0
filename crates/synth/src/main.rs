//! Writes the synthetic captures to files.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Parser};
use flate2::{Compression, write::GzEncoder};
use flowsift_synth::{CASES, Case, Loudness, sample, write_one_packet_flows};

/// Write seeded synthetic packet captures. Nothing is sent on a network.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// List the cases, each with the kind of incident it holds
    List,
    /// Write one case
    Case {
        /// A name from `list`
        name: String,
        /// Varies addresses, ports, counts, timing and sizes
        #[arg(long, default_value_t = 1)]
        seed: u64,
        #[arg(long, value_enum, default_value_t = Loudness::Moderate)]
        loudness: Loudness,
        /// Leave out the office's traffic, unless the case needs it
        #[arg(long)]
        alone: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Write the demo: an office hour with a port scan, SSH guessing and a beacon
    Sample(Output),
    /// Write spoofed SYNs, each a flow of its own, for benchmarks
    OnePacketFlows {
        /// How many flows
        count: u64,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Args)]
struct Output {
    /// The pcap to write; gzipped if its name ends in .gz
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    path: PathBuf,
}

impl Output {
    fn write(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let written = File::create(&self.path).and_then(|mut file| {
            if self.path.extension().is_some_and(|extension| extension == "gz") {
                let mut gzip = GzEncoder::new(file, Compression::default());
                buffered(&mut gzip, fill)?;
                gzip.try_finish()
            } else {
                buffered(&mut file, fill)
            }
        });
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn buffered(
    out: impl Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    fill(&mut out)?;
    out.flush()
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::List => {
            let line =
                |case: &Case| format!("{:24}{}\n", case.name, case.expect.unwrap_or("harmless"));
            Ok(io::stdout().write_all(CASES.iter().map(line).collect::<String>().as_bytes())?)
        }
        Command::Case { name, seed, loudness, alone, output } => {
            let case = Case::named(&name)
                .with_context(|| format!("no case is named {name}; `list` shows them all"))?;
            output.write(|out| out.write_all(&case.generate(seed, loudness, !alone).pcap))
        }
        Command::Sample(output) => output.write(|out| out.write_all(&sample())),
        Command::OnePacketFlows { count, output } => {
            output.write(|out| write_one_packet_flows(out, count))
        }
    }
}
