//! The arguments that say what to read, and how. Their help comes from the comments here.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use flowsift_detect::model::Model;
use flowsift_flow::MeterSettings;
use flowsift_ingest::{Field, Forced, Inputs, Options, Purpose};
use flowsift_table::{DateOrder, DecimalMark};
use jiff::tz::TimeZone;

const READING: &str = "Reading (all found from the content, unless given)";
const METERING: &str = "Making flows from packets and one-way records";

const LONGEST_TEXT: u64 = 16_000_000;

#[derive(Args)]
pub struct InputArguments {
    /// Captures, flow logs, NetFlow exports or tables (plain, gzip, zstd, xz or bzip2), folders of them, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub paths: Vec<PathBuf>,

    /// What the inputs are; netflow decodes the NetFlow, IPFIX and sFlow inside a capture
    #[arg(long = "as", value_name = "FORMAT", value_parser = forced(), ignore_case = true, help_heading = READING)]
    forced: Option<Forced>,

    /// Which columns hold a flow's fields, such as src_ip=Client,dst_ip=Server,start=When
    #[arg(long, value_name = "FIELD=COLUMN,..", value_delimiter = ',', value_parser = mapped, help_heading = READING)]
    map: Vec<(Field, String)>,

    /// Each row is one direction of a conversation, to be paired with the other
    #[arg(long, help_heading = READING)]
    one_way: bool,

    /// What parts the columns: one character, or tab
    #[arg(long, value_name = "CHARACTER", value_parser = separator, help_heading = READING)]
    separator: Option<u8>,

    /// Whether the first row names the columns
    #[arg(long, value_name = "YES|NO", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, help_heading = READING)]
    header: Option<bool>,

    /// The decimal mark
    #[arg(long, value_name = "MARK", ignore_case = true, help_heading = READING)]
    decimal: Option<Mark>,

    /// Whether 01/02/2024 has its day or its month first
    #[arg(long, value_name = "ORDER", ignore_case = true, help_heading = READING)]
    date_order: Option<Order>,

    /// The zone of times that name none, such as Europe/Prague or +02:00 [default: UTC, or the model's]
    #[arg(long, value_name = "ZONE", value_parser = time_zone, allow_hyphen_values = true, help_heading = READING)]
    time_zone: Option<TimeZone>,

    /// The sheet of a workbook [default: the first with a table]
    #[arg(long, value_name = "NAME", help_heading = READING)]
    sheet: Option<String>,

    #[command(flatten)]
    meter: MeterArguments,
}

#[derive(Args)]
pub struct MeterArguments {
    /// End a flow after this long without a packet [default: 120, or the model's]
    #[arg(long, value_name = "SECONDS", help_heading = METERING)]
    idle_timeout: Option<u32>,

    /// Report a long flow after this long, and continue it in a new record [default: 1800, or the model's]
    #[arg(long, value_name = "SECONDS", help_heading = METERING)]
    active_timeout: Option<u32>,

    /// With this many flows open, report the stalest early
    #[arg(long, value_name = "N", default_value_t = MeterSettings::default().max_flows, help_heading = METERING)]
    max_flows: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mark {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    Dmy,
    Mdy,
}

impl InputArguments {
    pub fn open(&self, purpose: Purpose) -> Result<Inputs> {
        self.open_others(&self.paths, purpose)
    }

    /// In the model's time zone, unless another is given.
    pub fn open_for(&self, model: &Model, purpose: Purpose) -> Result<Inputs> {
        let mut options = self.options();
        if let (None, Some(name)) = (&self.time_zone, &model.reading().time_zone) {
            options.table.time_zone =
                Some(time_zone(name).context("the model's time zone; give --time-zone")?);
        }
        Ok(Inputs::open(&self.paths, options, purpose)?)
    }

    /// Reads other paths the same way.
    pub fn open_others(&self, paths: &[PathBuf], purpose: Purpose) -> Result<Inputs> {
        Ok(Inputs::open(paths, self.options(), purpose)?)
    }

    fn options(&self) -> Options {
        let table = flowsift_table::Options {
            container: None,
            separator: self.separator,
            has_header: self.header,
            decimal_mark: self.decimal.map(|mark| match mark {
                Mark::Point => DecimalMark::Point,
                Mark::Comma => DecimalMark::Comma,
            }),
            date_order: self.date_order.map(|order| match order {
                Order::Dmy => DateOrder::DayFirst,
                Order::Mdy => DateOrder::MonthFirst,
            }),
            time_zone: self.time_zone.clone(),
            sheet: self.sheet.clone(),
        };
        Options { forced: self.forced, map: self.map.clone(), is_one_way: self.one_way, table }
    }

    pub fn meter_settings(&self, model: Option<&Model>) -> MeterSettings {
        self.meter.settings(model)
    }
}

impl MeterArguments {
    /// Settings that list no single packets or seconds.
    pub fn settings(&self, model: Option<&Model>) -> MeterSettings {
        let usual = model.map(|model| model.reading().meter).unwrap_or_default();
        MeterSettings {
            idle_timeout: self.idle_timeout.unwrap_or(usual.idle_timeout),
            active_timeout: self.active_timeout.unwrap_or(usual.active_timeout),
            max_flows: self.max_flows,
            first_packets: 0,
            per_second: false,
        }
    }
}

fn forced() -> impl TypedValueParser<Value = Forced> {
    let names = Forced::all().map(|(name, _)| {
        let aliases: &[&str] = match name {
            "capture" => &["pcap", "pcapng"],
            "netflow" => &["ipfix", "sflow"],
            "zeek" => &["iot-23"],
            "eve" => &["suricata"],
            "argus" => &["binetflow"],
            "csv" => &["tsv"],
            "json" => &["jsonl"],
            _ => &[],
        };
        clap::builder::PossibleValue::new(name).aliases(aliases)
    });
    let values: Vec<_> = names.collect();
    PossibleValuesParser::new(values.clone()).try_map(move |text| {
        let chosen = Forced::all().zip(&values).find(|(_, value)| value.matches(&text, true));
        chosen.map(|((_, forced), _)| forced).ok_or("unknown format")
    })
}

fn mapped(text: &str) -> Result<(Field, String)> {
    let (field, column) =
        text.split_once('=').ok_or_else(|| anyhow!("write it as FIELD=COLUMN"))?;
    Ok((field.parse()?, column.trim().into()))
}

fn separator(text: &str) -> Result<u8> {
    match text.to_lowercase().as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] if !byte.is_ascii_alphanumeric() => Ok(byte),
        _ => bail!("give one punctuation mark, space or tab"),
    }
}

fn time_zone(text: &str) -> Result<TimeZone, jiff::Error> {
    jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(text)
}

/// A file of rules.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LONGEST_TEXT + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= LONGEST_TEXT,
        "is larger than the 16 MB that a list of rules may have"
    );
    Ok(flowsift_table::decode_file(&bytes))
}
