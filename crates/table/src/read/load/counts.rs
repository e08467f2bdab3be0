//! How often each value occurs, as long as there are few.

use std::hash::Hash;

use foldhash::HashMap;

pub(super) const MAX_LEVELS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Seen {
    pub first_line: u64,
    pub count: u64,
}

/// One more than the limit is kept, to show that there are too many.
pub(super) type Counts<K> = Vec<(K, Seen)>;

pub(super) fn count<K: Copy + Eq + Hash>(
    values: impl Iterator<Item = Option<K>>,
    lines: &[u64],
) -> Counts<K> {
    let mut counts = HashMap::default();
    for (value, &first_line) in values.zip(lines).filter_map(|(value, line)| Some((value?, line))) {
        counts.entry(value).or_insert(Seen { first_line, count: 0 }).count += 1;
        if counts.len() > MAX_LEVELS {
            break;
        }
    }
    counts.into_iter().collect()
}

/// [`count`] for bytes, which most columns with few values are.
pub(super) fn count_bytes(values: &[u8], lines: &[u64]) -> Counts<u8> {
    // Counting into one table would stall on every run of equal values.
    let mut tables = [[0u32; 256]; 4];
    let (fours, rest) = values.as_chunks::<4>();
    for four in fours {
        tables.iter_mut().zip(four).for_each(|(table, &value)| table[usize::from(value)] += 1);
    }
    rest.iter().for_each(|&value| tables[0][usize::from(value)] += 1);
    let seen = |value: u8| {
        let count = tables.iter().map(|table| u64::from(table[usize::from(value)])).sum();
        let first = (count > 0).then(|| memchr::memchr(value, values))??;
        Some((value, Seen { first_line: lines[first], count }))
    };
    (0..=values.iter().copied().max().unwrap_or(0)).filter_map(seen).collect()
}
