//! `flowsift sdn`. Its help comes from the comments here.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::{Args, value_parser};

use flowsift_detect::model::Model;
use flowsift_engine::monitor::Monitor;
use flowsift_flow::MeterSettings;
use flowsift_report::live::Lines;
use flowsift_report::usage;
use flowsift_sdn::{Controller, Notice, Policy, Recording, Settings, Tls};

use crate::arguments::Level;
use crate::console;
use crate::learning::arguments::HardwareArguments;
use crate::live::{self, EventFormat};
use crate::local_knowledge::KnowledgeArguments;
use crate::output::Output;
use crate::reading::{MeterArguments, read_text};
use crate::usage::UsageOutput;

const OPENFLOW_PORT: u16 = 6653;
const SWITCHES: &str = "Switches";
const RECORDING: &str = "Recording";

#[derive(Args)]
pub struct SdnArguments {
    /// Name applications, or find further incidents, with a model that `flowsift train` wrote
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,

    /// Queue, limit, mark or drop traffic as this TOML file says [default: only report]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// Report what the policy would do, and do none of it
    #[arg(long, requires = "policy")]
    dry_run: bool,

    /// What to write; json also has each flow as it ends, and eve has the incidents alone
    #[arg(long, default_value = "text", ignore_case = true)]
    format: EventFormat,

    /// The lowest severity to list [default: medium as text, else low]
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    min_severity: Option<Level>,

    #[command(flatten)]
    usage: UsageOutput,

    #[command(flatten)]
    knowledge: KnowledgeArguments,

    #[command(flatten)]
    hardware: HardwareArguments,

    /// An address, a port, or both; a port alone is on loopback
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:6653", value_parser = address, help_heading = SWITCHES)]
    listen: SocketAddr,

    /// Speak TLS, with the certificate in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key", help_heading = SWITCHES)]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = SWITCHES)]
    tls_key: Option<PathBuf>,

    /// Let in only switches whose certificates this authority signed
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = SWITCHES)]
    tls_ca: Option<PathBuf>,

    /// Packets a second that one port may send for want of an entry; the switch sheds the rest
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u32).range(1..), help_heading = SWITCHES)]
    new_flows: u32,

    /// The most flow entries, on all switches together
    #[arg(long, value_name = "N", default_value_t = 250_000, value_parser = value_parser!(u32).range(1..), help_heading = SWITCHES)]
    max_entries: u32,

    /// Keep the packet-ins as a capture, and the flows as a table, in this folder
    #[arg(long, value_name = "FOLDER", help_heading = RECORDING)]
    record: Option<PathBuf>,

    /// Stop recording at this size
    #[arg(long, value_name = "MEGABYTES", default_value_t = 1000, requires = "record", help_heading = RECORDING)]
    record_limit: u32,

    /// Have each flow's first N packets sent, if the model needs fewer [default: 20 with --record, else 0]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(0..=100), help_heading = RECORDING)]
    first_packets: Option<u32>,

    #[command(flatten)]
    meter: MeterArguments,
}

fn address(text: &str) -> Result<SocketAddr> {
    live::address(text.trim().trim_start_matches("tcp:"), OPENFLOW_PORT)
}

pub fn run(arguments: &SdnArguments) -> Result<()> {
    let model = arguments.model.as_deref().map(|path| arguments.hardware.load(path)).transpose()?;
    let (model, knowledge) = (model.as_ref(), arguments.knowledge.policy()?);
    let policy = policy(arguments, model)?;
    let usual = arguments.record.as_ref().map(|_| MeterSettings::default().first_packets);
    let first_packets = arguments.first_packets.or(usual).unwrap_or(0);
    let per_second = arguments.record.is_some();
    let settings = MeterSettings { first_packets, per_second, ..arguments.meter.settings(model) };
    let mut monitor = Monitor::new(model, &knowledge, settings, policy.confidence())?;

    let read = [&arguments.model, &arguments.policy].into_iter().flatten();
    let usage_file = arguments.usage.open(model, |path| Output::open_beside(path, read))?;
    let tls = arguments.tls_cert.clone().zip(arguments.tls_key.clone());
    let controller = Controller::bind(Settings {
        address: arguments.listen,
        tls: tls.map(|(certificate, key)| Tls {
            certificate,
            key,
            authority: arguments.tls_ca.clone(),
        }),
        most_entries: arguments.max_entries as usize,
        new_flows: arguments.new_flows,
        policy,
        is_dry_run: arguments.dry_run,
    })?;
    let most_bytes = u64::from(arguments.record_limit) * 1_000_000;
    let recording = arguments.record.as_ref().map(|folder| {
        Recording::start(folder, &monitor.settings(), most_bytes)
            .with_context(|| format!("cannot record in {}", folder.display()))
    });
    if !arguments.listen.ip().is_loopback() && arguments.tls_ca.is_none() {
        console::warn(&[
            "whoever reaches this address can pose as a switch; --tls-ca prevents that",
        ]);
    }

    let tell = |notice: &Notice| match notice.is_warning() {
        true => console::warn(&[notice]),
        false => console::say(&format!("{notice}.")),
    };
    let style =
        arguments.format.style(arguments.min_severity, arguments.format == EventFormat::Json);
    let lines = Lines { out: io::stdout(), style };
    let totals = controller.run(&mut monitor, lines, recording.transpose()?, &tell)?;
    let hosts = monitor.usage().into_iter().flat_map(usage::lines);
    totals.lines().into_iter().chain(hosts).for_each(|line| console::say(&line));
    usage_file.write(monitor.usage())
}

fn policy(arguments: &SdnArguments, model: Option<&Model>) -> Result<Policy> {
    let Some(path) = &arguments.policy else { return Ok(Policy::default()) };
    let text = read_text(path).with_context(|| path.display().to_string())?;
    Policy::parse(&text, model).map_err(|error| anyhow!("{}, {error}", path.display()))
}
