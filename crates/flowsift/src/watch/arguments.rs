//! The arguments of `flowsift watch`. Their help comes from the comments here.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, value_parser};
use flowsift_detect::Share;
use flowsift_flow::{Nanos, SECOND};
use flowsift_live::{Broker, Interface, Source};
use jiff::SpanRelativeTo;

use crate::arguments::Level;
use crate::learning::arguments::HardwareArguments;
use crate::live::{self, EventFormat};
use crate::local_knowledge::KnowledgeArguments;
use crate::reading::MeterArguments;

const SERVICE: &str = "Running as a service";
const INTERFACES: &str = "Interfaces";
const MACHINES: &str = "Several machines";
const KINDS: &str = "iface:NAME, udp:ADDR, follow:PATH, nats:URL, or - for standard input";

#[derive(Args)]
pub struct WatchArguments {
    /// iface:NAME, udp:ADDR (NetFlow, IPFIX and sFlow), follow:PATH (a Zeek or EVE log, or their folder), nats:URL, or - for a capture or log on standard input
    #[arg(value_name = "SOURCE", required_unless_present = "config")]
    pub source: Option<String>,

    /// Find further incidents, or name applications, with a model that `flowsift train` wrote
    #[arg(long, value_name = "MODEL")]
    pub model: Option<PathBuf>,

    /// What to write [default: json if FILE's ending says so, else text]
    #[arg(long, ignore_case = true)]
    pub format: Option<EventFormat>,

    /// Append to FILE instead of writing to standard output; SIGHUP opens it again
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// The lowest severity to list [default: medium as text, else low]
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    pub min_severity: Option<Level>,

    /// Also write each flow as it ends, as is done anyway with a model of applications
    #[arg(long)]
    pub flows: bool,

    #[command(flatten)]
    pub knowledge: KnowledgeArguments,

    /// How long traffic is remembered, such as 12h or "3 days"
    #[arg(long, value_name = "TIME", default_value = "24h", value_parser = history)]
    pub history: Nanos,

    #[command(flatten)]
    pub hardware: HardwareArguments,

    /// Take the source and options from this TOML file, by their long names; the command line overrides it
    #[arg(long, value_name = "FILE", help_heading = SERVICE)]
    pub config: Option<PathBuf>,

    /// Keep what was learned, told and read in FILE, and go on from it after a restart
    #[arg(long, value_name = "FILE", help_heading = SERVICE)]
    pub state: Option<PathBuf>,

    /// Serve /metrics and /health on an address, a port, or both; a port alone is on loopback
    #[arg(long, value_name = "ADDR", value_parser = |text: &str| live::address(text, 9464), help_heading = SERVICE)]
    pub metrics: Option<SocketAddr>,

    /// Have the kernel share flows out among N rings
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=64), help_heading = INTERFACES)]
    rings: u8,

    /// The size of each ring
    #[arg(long, value_name = "MEGABYTES", default_value_t = 64, value_parser = value_parser!(u16).range(1..=2048), help_heading = INTERFACES)]
    ring_size: u16,

    /// See only the traffic that is meant for this machine
    #[arg(long, help_heading = INTERFACES)]
    no_promiscuous: bool,

    /// Be a sensor: publish the flows to this NATS server for workers, and judge none
    #[arg(long, value_name = "URL", help_heading = MACHINES)]
    publish: Option<String>,

    /// For a sensor: how many workers share the hosts [default: as the stream has it, else 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=i64::from(Share::MOST)), help_heading = MACHINES)]
    pub workers: Option<u8>,

    /// For nats:URL: which of how many workers this is, such as 2/3 [default: 1/1]
    #[arg(long, value_name = "I/N", value_parser = share, help_heading = MACHINES)]
    worker: Option<Share>,

    /// The JetStream stream, which is made if there is none
    #[arg(long, value_name = "NAME", default_value = "flowsift", help_heading = MACHINES)]
    stream: String,

    #[command(flatten)]
    pub meter: MeterArguments,
}

/// A source's kind in lower case, and the rest.
pub fn split_source(text: &str) -> (String, &str) {
    let (kind, rest) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
    (kind.trim().to_lowercase(), rest.trim())
}

impl WatchArguments {
    pub fn source(&self) -> Result<Source> {
        let text =
            self.source.as_deref().with_context(|| format!("no source is given; it is {KINDS}"))?;
        let source = match split_source(text) {
            (kind, "") if kind == "-" => Source::Stdin,
            (kind, rest) if !rest.is_empty() => match &*kind {
                "iface" => Source::Interface(Interface {
                    name: rest.into(),
                    rings: self.rings.into(),
                    megabytes: self.ring_size.into(),
                    is_promiscuous: !self.no_promiscuous,
                }),
                "udp" => Source::Udp(
                    live::address(rest.trim_start_matches("//"), 2055).context(text.to_owned())?,
                ),
                "follow" => Source::Follow(rest.into()),
                "nats" => Source::Broker(self.broker(rest)?, self.worker.unwrap_or_default()),
                _ => bail!("'{kind}:' is no kind of source; give {KINDS}"),
            },
            _ => bail!("'{text}' is no source; give {KINDS}"),
        };
        let is_worker = matches!(source, Source::Broker(..));
        ensure!(is_worker || self.worker.is_none(), "--worker is for the source nats:URL");
        ensure!(
            !is_worker || self.publish.is_none(),
            "a worker cannot --publish; that is for sensors"
        );
        Ok(source)
    }

    /// Whether all is the same that a reload cannot change.
    pub fn is_wired_as(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| {
            let of_source =
                (&it.source, it.rings, it.ring_size, it.no_promiscuous, it.worker, &it.stream);
            (of_source, &it.publish, &it.output, it.format, &it.state, it.metrics)
        });
        own == others
    }

    /// If this is a sensor.
    pub fn destination(&self) -> Result<Option<Broker>> {
        let Some(url) = &self.publish else {
            ensure!(
                self.workers.is_none(),
                "--workers is for a sensor, with --publish; a worker takes --worker I/N"
            );
            return Ok(None);
        };
        let KnowledgeArguments { local, allow, allow_list } = &self.knowledge;
        ensure!(
            self.output.is_none()
                && !self.flows
                && local.is_empty()
                && allow.is_empty()
                && allow_list.is_empty(),
            "a sensor reports nothing; give --output, --flows, --local and --allow to the workers"
        );
        let (kind, rest) = split_source(url);
        let is_prefixed = kind == "nats" && rest.parse::<u16>().is_err();
        self.broker(if is_prefixed { rest } else { url }).map(Some)
    }

    /// Takes `nats://host` without its scheme too, which is how `nats:` leaves it.
    fn broker(&self, url: &str) -> Result<Broker> {
        Ok(Broker::new(url.trim_start_matches("//"), &self.stream)?)
    }
}

fn history(text: &str) -> Result<Nanos> {
    let span = text.trim().to_lowercase().parse::<jiff::Span>().ok();
    let time = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    let seconds =
        time.map(|time| time.as_secs()).filter(|seconds| (3600..=90 * 86_400).contains(seconds));
    Ok(seconds
        .ok_or_else(|| anyhow!("give a time from 1 hour to 90 days, such as 12h or \"3 days\""))?
        * SECOND)
}

fn share(text: &str) -> Result<Share> {
    let numbers = text.split_once('/').or(text.split_once(" of "));
    let share = numbers.and_then(|(number, count)| {
        Share::new(number.trim().parse::<u8>().ok()?.checked_sub(1)?, count.trim().parse().ok()?)
    });
    share.ok_or_else(|| anyhow!("write it as 1/2 or 2/2, with {} workers at most", Share::MOST))
}
