//! The logs and data sets that flowsift knows by their columns.

mod argus;
mod cicids;
mod eve;
mod guessed;
mod kdd;
mod nfdump;
mod nprobe;
mod own;
mod sightings;
mod unsw;
mod vpc;
mod westermo;
mod zeek;

use std::borrow::Cow;
use std::net::IpAddr;
use std::path::Path;

use flowsift_flow::{Flow, Nanos, Volume};
use flowsift_table::{Cell, Container, DateOrder, Kind, Reader};

use crate::Problem;
use crate::entry::Entry;
use crate::log::row::{Read, Row};
use crate::log::{Field, find_column};

pub type Take<'a> = &'a mut dyn FnMut(Entry);

/// What a kind of file holds. Column names match loosely: `Src IP` is `src_ip`.
pub struct Schema {
    /// For `--as`.
    pub name: &'static str,
    pub title: &'static str,
    /// It is recognised by having all the columns of any one list.
    signatures: &'static [&'static [&'static str]],
    /// The columns' names, if this is such a file without its header.
    headerless: fn(&Reader) -> Option<&'static str>,
    pub(crate) fields: &'static [(Field, &'static [&'static str])],
    /// Columns that `read` takes by their position, after those of the fields.
    pub(crate) further_columns: fn() -> Vec<&'static str>,
    /// In JSON or Zeek's format, a row may have columns that the first rows lack.
    pub(crate) has_varying_rows: bool,
    pub(crate) is_one_way: bool,
    pub(crate) read: fn(&Row<'_>, Take<'_>) -> Read<()>,
    /// The first of these that a file has is its label. The others give that away.
    pub(crate) labels: &'static [&'static str],
    /// A label that says which rows are benign, where a finer one is empty or names their application.
    pub(crate) coarse_label: Option<&'static str>,
    /// All that follows this column is labels, whatever people have called them.
    pub(crate) last_feature: Option<&'static str>,
    /// Besides addresses and times.
    pub(crate) identifiers: &'static [&'static str],
    /// Columns whose values could suggest another kind.
    pub(crate) kinds: (Kind, &'static [&'static str]),
    /// The class that a label stands for. An empty label is `""`.
    pub(crate) class: fn(&str) -> Cow<'_, str>,
    /// The family of attacks that a class belongs to.
    pub(crate) family: fn(&str) -> &str,
    /// Classes that are benign, though not named so.
    pub(crate) harmless: &'static [&'static str],
    /// Its rows say little more than a flow record does, so models learn from the flows.
    pub(crate) is_log: bool,
    date_order: Option<DateOrder>,
    /// Corrects the times as the file has them.
    pub(crate) true_time: Option<fn(Nanos) -> Nanos>,
}

/// The more particular come first.
pub static ALL: [&Schema; 12] = [
    &own::FLOWS,
    &zeek::ZEEK,
    &eve::EVE,
    &argus::ARGUS,
    &nfdump::NFDUMP,
    &vpc::VPC,
    &kdd::NSL_KDD,
    &unsw::UNSW_NB15,
    &cicids::CICIDS,
    &westermo::WESTERMO,
    &nprobe::NPROBE,
    &guessed::TABLE,
];

const PLAIN: Schema = Schema {
    name: "",
    title: "",
    signatures: &[],
    headerless: |_| None,
    fields: &[],
    further_columns: Vec::new,
    has_varying_rows: false,
    is_one_way: false,
    read: |row, take| row.entry(row.flow()?).map(take),
    labels: &["label"],
    coarse_label: None,
    last_feature: None,
    identifiers: &[],
    kinds: (Kind::Number, &[]),
    class: |label| label.into(),
    family: |class| class,
    harmless: &[],
    is_log: false,
    date_order: None,
    true_time: None,
};

/// What a file can give to `scan` and `flows`. In a folder, only the best kind present is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Worth {
    Nothing,
    /// Names for the flows beside it, and no flows.
    Names,
    UntimedFlows,
    /// Flows that may well have been made from the other files there.
    DerivedFlows,
    Flows,
}

impl Schema {
    /// Finds out what `reader` holds, unless `forced` says, and names its columns if it has no header.
    pub(crate) fn of(reader: &mut Reader, forced: Option<&'static Self>) -> &'static Self {
        let candidates = || {
            ALL.into_iter().filter(|schema| forced.is_none_or(|forced| forced.name == schema.name))
        };
        // pandas numbers the columns of a file that it read without a header.
        let is_numbered =
            reader.names().iter().zip(0..).all(|(name, number)| name.parse() == Ok(number));
        if (!reader.has_header() || is_numbered)
            && let Some(names) = candidates().find_map(|schema| (schema.headerless)(reader))
        {
            reader.rename(names.split_whitespace().map(String::from).collect());
        }
        let fits =
            |schema: &&Self| schema.signatures.iter().any(|columns| has_all(reader, columns));
        let fallback =
            if reader.container() == Container::Zeek { &zeek::ZEEK } else { &guessed::TABLE };
        let schema = forced.or_else(|| candidates().find(fits)).unwrap_or(fallback);
        schema.date_order.into_iter().for_each(|order| reader.set_date_order(order));
        schema
    }

    /// Whether its columns are known only by the names that such columns often have.
    pub fn is_guessed(&self) -> bool {
        self.name == guessed::TABLE.name
    }

    /// Whether most of its rows may be something other than flows.
    pub(crate) fn mixes_events(&self) -> bool {
        self.name == eve::EVE.name
    }

    /// With the reason, where it has no flows.
    pub(crate) fn worth(
        &self,
        reader: &Reader,
        path: &Path,
        fields: &[(Field, String)],
    ) -> (Worth, Option<Problem>) {
        let has = |wanted| fields.iter().any(|(field, _)| *field == wanted);
        let no_address = [Field::SrcIp, Field::DstIp].into_iter().find(|&field| !has(field));
        if self.name == zeek::ZEEK.name && (reader.has_header() || no_address.is_none()) {
            let worth =
                zeek::worth(reader, &path.file_name().unwrap_or_default().to_string_lossy());
            (
                worth,
                (worth != Worth::Flows).then_some(Problem::NoFlows(
                    "; of Zeek's logs, give the conn log or the whole folder",
                )),
            )
        } else if is_prose(reader) {
            (Worth::Nothing, Some(Problem::Unrecognised("text without columns".into())))
        } else if let Some(field) = no_address.and_then(Field::name) {
            (
                Worth::Nothing,
                Some(Problem::NoAddresses { field, columns: Problem::listed(reader.names()) }),
            )
        } else if has_all(reader, guessed::INCIDENTS) {
            (Worth::Nothing, Some(Problem::NoFlows(", but incidents")))
        } else if !has(Field::Start) && !has(Field::End) {
            (Worth::UntimedFlows, None)
        } else if self.is_guessed() || self.name == own::FLOWS.name {
            (Worth::DerivedFlows, None)
        } else {
            (Worth::Flows, None)
        }
    }
}

fn has_all(reader: &Reader, columns: &[&str]) -> bool {
    columns.iter().all(|name| find_column(reader.names(), name).is_some())
}

/// The first row of a file that has `width` columns, as text.
fn first_row(reader: &Reader, width: usize) -> Option<Vec<String>> {
    let first =
        |name: &String| reader.sample(name).first().map(ToString::to_string).unwrap_or_default();
    let (names, trailing) = reader.names().split_at_checked(width)?;
    trailing.iter().all(|name| first(name).is_empty()).then(|| names.iter().map(first).collect())
}

fn has_addresses_at(reader: &Reader, width: usize, columns: [usize; 2]) -> bool {
    first_row(reader, width)
        .is_some_and(|row| columns.iter().all(|&at| row[at].parse::<IpAddr>().is_ok()))
}

/// For sources that count whole frames: takes off the Ethernet headers.
fn keep_ip_bytes(flow: &mut Flow, total_packets: Option<u64>) {
    const ETHERNET_HEADER: u64 = 14;
    const SHORTEST_FRAME: u64 = ETHERNET_HEADER + 20;
    let convert = |volume: &mut Volume, guess: Option<u64>| {
        let Some((bytes, packets)) = volume.bytes.get().zip(volume.packets.get().or(guess)) else {
            return 0;
        };
        let packets = packets.min(bytes / SHORTEST_FRAME);
        volume.bytes = (bytes - packets * ETHERNET_HEADER).into();
        packets
    };
    // Where only the total is known, the side that sent less is taken to have up to half.
    let mut sides = [&mut flow.outbound, &mut flow.inbound];
    sides.sort_by_key(|volume| volume.bytes.get());
    let [lesser, greater] = sides;
    let counted = convert(lesser, total_packets.map(|total| total / 2));
    convert(greater, total_packets.map(|total| total.saturating_sub(counted)));
}

/// Any text can be read as one column. It is a table only if that holds numbers.
fn is_prose(reader: &Reader) -> bool {
    let ([name], Container::Delimited) = (reader.names(), reader.container()) else { return false };
    let is_number = |cell: &Cell<'_>| cell.to_string().parse::<f64>().is_ok();
    let cells = reader.sample(name);
    cells.iter().filter(|cell| is_number(cell)).count() * 2 <= cells.len()
}
