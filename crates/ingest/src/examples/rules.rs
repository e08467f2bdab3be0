//! Labels by address, port and time, from a small table. `docs/models.md` has its columns.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::Path;

use flowsift_flow::{Flow, Nanos, SECOND, parse_network, parse_port};
use flowsift_table::{Cell, Kind, Reader, Rows, Spelling, Words};
use ipnet::IpNet;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::table_features::on_clock;
use crate::content::Content;
use crate::log::{is_same_name, values};
use crate::{Error, Inputs, Options, Problem, Warning, source};

const MOST_RULES: usize = 10_000;
const DAY: Nanos = 86_400 * SECOND;
/// The class of flows that no rule matches.
const UNMATCHED: &str = "benign";

/// The names that each column may have, the usual one first.
const COLUMNS: [&[&str]; 8] = [
    &["label", "class", "attack", "name"],
    &["src_ip", "src", "source", "source ip", "client", "attacker"],
    &["dst_ip", "dst", "destination", "destination ip", "dest ip", "server", "victim", "target"],
    &["ip", "host", "address"],
    &["dst_port", "port", "destination port", "dest port"],
    &["proto", "protocol"],
    &["start", "start time", "begin", "since"],
    &["end", "end time", "stop", "until"],
];
const REMARKS: [&str; 8] =
    ["comment", "comments", "note", "notes", "remark", "remarks", "description", "reason"];

/// The first rule that matches a flow gives its class.
#[derive(Debug)]
pub struct Rules {
    input: String,
    rules: Vec<Rule>,
    warnings: Vec<Warning>,
}

/// An empty list matches anything.
#[derive(Debug)]
struct Rule {
    line: u64,
    class: String,
    clients: Vec<IpNet>,
    servers: Vec<IpNet>,
    either_end: Vec<IpNet>,
    ports: Vec<(RangeInclusive<u16>, Option<u8>)>,
    protocols: Vec<u8>,
    start: Option<Nanos>,
    end: Option<Nanos>,
}

impl Rules {
    /// Of the options that `inputs` are read with, the time zone and the order of dates apply.
    pub fn read(path: &Path, inputs: &Inputs) -> Result<Self, Error> {
        let flowsift_table::Options { time_zone, date_order, .. } = inputs.options.table.clone();
        let table = flowsift_table::Options { time_zone, date_order, ..Default::default() };
        let read = match Content::open(path, &Options { table, ..Options::default() }, None) {
            Ok(Content::Table(reader, _)) => {
                Self::from_table(source::name(path), *reader, &inputs.options.table.zone())
            }
            Ok(_) => Err(Problem::NotAsForced("a table of rules")),
            Err(problem) => Err(problem),
        };
        read.map_err(|problem| Error::at(path, problem))
    }

    fn from_table(input: String, reader: Reader, zone: &TimeZone) -> Result<Self, Problem> {
        let names = column_names(&reader)?;
        let spellings =
            [reader.spelling(&names[6], Kind::Time)?, reader.spelling(&names[7], Kind::Time)?];
        let parse = |rows: Rows<'_>| {
            let mut rules = Vec::new();
            rows.for_each(|line, cells| {
                let rule = cells.and_then(|cells| Rule::parse(line, cells, &spellings, zone));
                rules.push(rule.map_err(|cause| Problem::Rule(format!("line {line}: {cause}"))));
            });
            rules
        };
        let mut rules = Vec::new();
        let remarks = reader.stream(&names.each_ref().map(String::as_str), parse, |block| {
            rules.append(&mut block.into_iter().collect::<Result<_, _>>()?);
            match rules.len() {
                ..=MOST_RULES => Ok(()),
                _ => {
                    Err(Problem::Rule(format!("it has more than the limit of {MOST_RULES} rules")))
                }
            }
        })?;
        if rules.is_empty() {
            return Err(Problem::Rule("it has no rules".into()));
        }
        let warnings = Warning::about_table(&input, &Default::default(), &remarks);
        Ok(Self { input, rules, warnings })
    }

    pub(super) fn apply(
        &self,
        flows: &[Option<Flow>],
        warnings: &mut Vec<Warning>,
    ) -> Result<Words, Problem> {
        let is_timed = self.rules.iter().any(|rule| rule.start.or(rule.end).is_some());
        let will_do = |flow: &Flow| !is_timed || flow.source.timing.has_start();
        if !flows.iter().flatten().any(will_do) {
            let needed = if is_timed { "addresses and times" } else { "addresses" };
            return Err(Problem::Rule(format!("has no flows with {needed}, which the rules need")));
        }
        let first_match = |flow: &Flow| {
            self.rules.iter().position(|rule| rule.matches(flow)).unwrap_or(self.rules.len()) as u32
        };
        let matches: Vec<_> = flows.par_iter().map(|flow| flow.as_ref().map(first_match)).collect();

        let mut is_used = vec![false; self.rules.len() + 1];
        matches.iter().flatten().for_each(|&rule| is_used[rule as usize] = true);
        warnings.extend_from_slice(&self.warnings);
        for (rule, _) in self.rules.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
            let hint = if rule.start.or(rule.end).is_some() {
                " (times are UTC, unless --time-zone is given)"
            } else {
                ""
            };
            let text = format!("line {}: the rule labels no flow{hint}", rule.line);
            warnings.push(Warning::Remark { input: self.input.clone(), text });
        }
        let mut classes = Words::default();
        classes.extend(
            self.rules.iter().map(|rule| &*rule.class).chain([UNMATCHED]),
            matches.into_iter(),
        );
        Ok(classes)
    }
}

/// The file's name for each of [`COLUMNS`]. One that is not understood would widen every rule.
fn column_names(reader: &Reader) -> Result<[String; 8], Problem> {
    let is_among = |known: &[&str], name: &str| known.iter().any(|known| is_same_name(known, name));
    let names = COLUMNS.map(|known| {
        let found = reader.names().iter().find(|name| is_among(known, name));
        found.map_or(known[0].to_owned(), String::clone)
    });
    let is_filled = |name: &str| reader.sample(name).iter().any(|cell| !cell.is_missing());
    let is_stray =
        |name: &&String| !names.contains(name) && !is_among(&REMARKS, name) && is_filled(name);
    let fault = match reader.names().iter().find(is_stray) {
        _ if !reader.names().contains(&names[0]) => "it has no column 'label'".into(),
        Some(name) => format!("column '{name}' is not understood"),
        None => return Ok(names),
    };
    let usual = COLUMNS.map(|known| known[0]).join(", ");
    Err(Problem::Rule(format!(
        "{fault}; a table of rules has a header with some of {usual} and comment"
    )))
}

impl Rule {
    fn parse(
        line: u64,
        cells: &[Cell<'_>],
        spellings: &[Spelling; 2],
        zone: &TimeZone,
    ) -> Result<Self, String> {
        let networks =
            |cell| terms(cell, "an address or a network", |term| parse_network(term).ok());
        let protocol = |term: &str| match values::protocol(term.as_bytes()) {
            values::Protocol::Ip(number) => Some(number),
            _ => term.parse().ok(),
        };
        let time = |side: usize| match cells[6 + side] {
            cell if is_open(&cell.to_string()) => Ok(None),
            cell => spellings[side]
                .time(cell)
                .map_err(|_| format!("'{}' is not a date and time", cell.excerpt())),
        };
        let (start, end) = (time(0)?, time(1)?);
        let is_midnight = |time: Nanos| on_clock(time, zone) % DAY == 0;
        let is_whole_day = match cells[7] {
            Cell::Text(text) => {
                !text.contains(&b':') && !matches!(spellings[1].number(cells[7]), Ok(Some(_)))
            }
            // A spreadsheet keeps a date as its midnight.
            _ => start.into_iter().chain(end).all(is_midnight),
        };
        let end = end.map(|end| if is_whole_day { end.saturating_add(DAY - 1) } else { end });
        if start.zip(end).is_some_and(|(start, end)| end < start) {
            return Err("it ends before it starts".into());
        }
        if cells[0].is_missing() {
            return Err("it has no label".into());
        }
        Ok(Self {
            line,
            class: cells[0].to_string().nfc().collect(),
            clients: networks(cells[1])?,
            servers: networks(cells[2])?,
            either_end: networks(cells[3])?,
            ports: terms(cells[4], "a port or a range of ports", port_range)?,
            protocols: terms(cells[5], "a protocol", protocol)?,
            start,
            end,
        })
    }

    fn matches(&self, flow: &Flow) -> bool {
        fn allows<T>(terms: &[T], test: impl FnMut(&T) -> bool) -> bool {
            terms.is_empty() || terms.iter().any(test)
        }
        let has =
            |networks: &[IpNet], ip: IpAddr| allows(networks, |network| network.contains(&ip));
        let is_its_port = |(range, proto): &(RangeInclusive<u16>, Option<u8>)| {
            flow.ports.is_some_and(|ports| range.contains(&ports.dst))
                && (proto.is_none() || *proto == flow.proto)
        };
        self.start.is_none_or(|start| flow.end >= start)
            && self.end.is_none_or(|end| flow.start <= end)
            && has(&self.clients, flow.src_ip)
            && has(&self.servers, flow.dst_ip)
            && (has(&self.either_end, flow.src_ip) || has(&self.either_end, flow.dst_ip))
            && allows(&self.ports, is_its_port)
            && allows(&self.protocols, |&proto| flow.proto == Some(proto))
    }
}

fn is_open(text: &str) -> bool {
    matches!(&*text.to_lowercase(), "" | "*" | "-" | "any" | "all" | "n/a")
}

/// The alternatives in one cell.
fn terms<T>(
    cell: Cell<'_>,
    what: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>, String> {
    let text = cell.to_string().to_lowercase();
    (text.split(|c: char| c.is_whitespace() || ",;|".contains(c)))
        .filter(|term| !term.is_empty() && !is_open(&text))
        .map(|term| parse(term).ok_or_else(|| format!("'{}' is not {what}", cell.excerpt())))
        .collect()
}

fn port_range(term: &str) -> Option<(RangeInclusive<u16>, Option<u8>)> {
    // pandas writes whole numbers so in a column that has gaps.
    let term = term.trim_end_matches(".0");
    let (first, last) = term.split_once('-').unwrap_or((term, term));
    let ((first, _), (last, proto)) = parse_port(first).zip(parse_port(last))?;
    (first <= last).then_some((first..=last, proto))
}
