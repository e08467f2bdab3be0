//! What a model remembers of its training rows besides what it learned: enough to tell what mere
//! memory would score, and what is new. All of it is held as fingerprints.

use flowsift_learn::splits;
use flowsift_table::{Frame, Series};
use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::suspects::Acquaintances;
use super::{Data, Model};
use crate::endpoint::{Address, mix, text_fingerprint};

const MOST_ROWS: usize = 50_000;
const MOST_SAMPLED_FLOWS: usize = 5000;
const MOST_KEYS: usize = 50_000;
const ROWS_PER_TASK: usize = 4096;

/// A way to "classify" rows that learns nothing but who is who.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shortcut {
    Address,
    Pair,
    Port,
}

impl Shortcut {
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "lookup by address",
            Self::Pair => "lookup by address pair",
            Self::Port => "lookup by port",
        }
    }

    fn key(self, data: &Data<'_>, row: usize) -> Option<u64> {
        let ends = || {
            data.flow(row)
                .map(|it| [it.src_ip, it.dst_ip].map(|ip| Address::from(ip).fingerprint()))
        };
        match self {
            Self::Address => ends().map(|[client, _]| client),
            Self::Pair => ends().map(|[client, server]| mix(client) ^ server),
            Self::Port => data.ports.get(row).copied()?.map(u64::from),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recollection {
    /// The lowest fingerprints of the rows, in order, which makes a fair sample of them.
    rows: Vec<u64>,
    lookups: Vec<Lookup>,
    /// What a lookup answers for a key that it does not have.
    commonest: u32,
    pub acquaintances: Acquaintances,
}

/// The commonest class of each key, where that is not the commonest of all.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Lookup {
    shortcut: Shortcut,
    /// In order of their keys.
    entries: Vec<(u64, u32)>,
}

impl Recollection {
    pub fn of(data: &Data<'_>, labelled: &[(usize, u32)], has_benign: bool) -> Self {
        let rows: Vec<usize> = labelled.iter().map(|(row, _)| *row).collect();
        let mut rows = fingerprints(data.features, &rows);
        rows.par_sort_unstable();
        rows.dedup();
        rows.truncate(MOST_ROWS);
        let sizes = majorities(labelled.iter().map(|&(_, class)| (0, class)));
        let commonest = sizes.first().filter(|_| !has_benign).map_or(0, |&(_, class, _)| class);
        let lookup = |shortcut: Shortcut| {
            let mut found = majorities(
                labelled.iter().filter_map(|&(row, class)| Some((shortcut.key(data, row)?, class))),
            );
            found.first()?;
            found.retain(|&(_, class, _)| class != commonest);
            found.sort_unstable_by_key(|&(key, _, rows)| (std::cmp::Reverse(rows), key));
            let mut entries: Vec<_> =
                found.into_iter().take(MOST_KEYS).map(|(key, class, _)| (key, class)).collect();
            entries.sort_unstable();
            Some(Lookup { shortcut, entries })
        };
        let lookups = [Shortcut::Address, Shortcut::Pair, Shortcut::Port]
            .into_iter()
            .filter_map(lookup)
            .collect();
        let mut recollection =
            Self { rows, lookups, commonest, acquaintances: Acquaintances::default() };
        recollection
            .add_normal(data, labelled.iter().filter(|it| has_benign && it.1 == 0).map(|it| it.0));
        recollection
    }

    /// For a model that learned from other rows than those it is asked about.
    pub fn with_rows_of(self, other: Self) -> Self {
        Self { rows: other.rows, ..self }
    }

    pub fn add_normal(&mut self, data: &Data<'_>, rows: impl Iterator<Item = usize>) {
        self.acquaintances.add(rows.filter_map(|row| data.flow(row)));
    }

    pub fn is_whole(&self, classes: usize) -> bool {
        let answers =
            self.lookups.iter().flat_map(|lookup| &lookup.entries).map(|(_, class)| class);
        answers.chain([&self.commonest]).all(|&class| (class as usize) < classes)
    }
}

impl Model {
    /// The share of `rows` that were also training rows. With many of those, it is from a sample.
    pub fn repeated_share(&self, data: &Data<'_>, rows: &[usize]) -> Option<f64> {
        let known = &self.recollection.rows;
        let last = known.last().copied().filter(|_| known.len() == MOST_ROWS).unwrap_or(u64::MAX);
        let mut sample = match self.samples() {
            Some(samples) => {
                let rows = splits::sample_of(rows, MOST_SAMPLED_FLOWS, 0);
                let frame = samples.draw(data, &rows).ok()?.frame;
                let frame = frame.without(|name| self.encoder.names().all(|own| own != name));
                fingerprints(&frame, &Data::of(&frame).all_rows())
            }
            None => fingerprints(data.features, rows),
        };
        sample.retain(|&row| row <= last);
        let repeats = sample.iter().filter(|row| known.binary_search(row).is_ok()).count();
        (!sample.is_empty()).then(|| repeats as f64 / sample.len() as f64)
    }

    /// The class that each shortcut gives each row, for those that the rows have the keys for.
    pub fn shortcuts(&self, data: &Data<'_>, rows: &[usize]) -> Vec<(Shortcut, Vec<u32>)> {
        let Recollection { lookups, commonest, .. } = &self.recollection;
        let answers = |Lookup { shortcut, entries }: &Lookup| {
            let find = |key: u64| entries.binary_search_by_key(&key, |entry| entry.0).ok();
            let answer = |&row: &usize| {
                shortcut.key(data, row).and_then(find).map_or(*commonest, |at| entries[at].1)
            };
            let has_keys = rows.iter().any(|&row| shortcut.key(data, row).is_some());
            has_keys.then(|| (*shortcut, rows.iter().map(answer).collect()))
        };
        lookups.iter().filter_map(answers).collect()
    }
}

/// Each key with its commonest class and that class's rows, in no order. Ties go to the first class.
fn majorities(rows: impl Iterator<Item = (u64, u32)>) -> Vec<(u64, u32, u64)> {
    let mut counts = HashMap::<(u64, u32), u64>::default();
    rows.for_each(|row| *counts.entry(row).or_default() += 1);
    let mut counts: Vec<_> =
        counts.into_iter().map(|((key, class), rows)| (key, class, rows)).collect();
    counts.sort_unstable_by_key(|&(key, class, rows)| (key, std::cmp::Reverse(rows), class));
    counts.dedup_by_key(|(key, ..)| *key);
    counts
}

/// The same for equal rows, whatever the order of the columns, and with or without empty ones.
fn fingerprints(frame: &Frame, rows: &[usize]) -> Vec<u64> {
    let mut sums = vec![0_u64; rows.len()];
    for (name, series) in frame.columns() {
        let salt = text_fingerprint(name);
        let levels: Vec<u64> = match series {
            Series::Categories(words) => {
                words.levels().map(|it| text_fingerprint(&it.to_lowercase())).collect()
            }
            _ => Vec::new(),
        };
        let value = |row: usize| match series {
            Series::Numbers(all) => {
                all.get(row).filter(|it| it.is_finite()).map(|it| (it + 0.0).to_bits().into())
            }
            Series::Categories(words) => words.code(row).map(|code| levels[code as usize]),
            Series::Times(all) => all.get(row).copied()?.map(i64::cast_unsigned),
        };
        sums.par_iter_mut().zip(rows).with_min_len(ROWS_PER_TASK).for_each(|(sum, &row)| {
            *sum = sum.wrapping_add(value(row).map_or(0, |value: u64| mix(value ^ salt)));
        });
    }
    sums
}
