//! How often each value occurs, as long as there are few.

use std::hash::Hash;

use foldhash::HashMap;
use memchr::{memchr, memchr_iter};

use super::packed::Packed;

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
    let mut counts = Vec::new();
    histogram(values, |value, count| {
        let first = memchr(value, values).unwrap_or_default();
        counts.push((value, Seen { first_line: lines[first], count }));
    });
    counts
}

/// Sets the count of each text, whose codes start at 1.
pub(super) fn count_codes(codes: &Packed, texts: &mut [Seen]) {
    if texts.is_empty() {
        return;
    }
    let mut add = |code: usize, count| {
        if let Some(text) = texts.get_mut(code.wrapping_sub(1)) {
            text.count += count;
        }
    };
    match codes {
        Packed::Same(code, rows) => add(*code as usize, *rows as u64),
        Packed::U8(codes) => histogram(codes, |code, count| add(code.into(), count)),
        _ => codes.iter().for_each(|code| add(code as usize, 1)),
    }
}

/// Visits each value that occurs, with its count.
fn histogram(values: &[u8], mut visit: impl FnMut(u8, u64)) {
    let largest = values.iter().fold(0, |largest, &value| largest.max(value));
    let mut visit = |value, count: usize| (count > 0).then(|| visit(value, count as u64));
    if largest < 16 {
        for value in 0..=largest {
            visit(value, memchr_iter(value, values).count());
        }
        return;
    }
    // Counting into one table would stall on every run of equal values.
    let mut tables = [[0u32; 256]; 4];
    let (fours, rest) = values.as_chunks::<4>();
    for four in fours {
        tables.iter_mut().zip(four).for_each(|(table, &value)| table[usize::from(value)] += 1);
    }
    rest.iter().for_each(|&value| tables[0][usize::from(value)] += 1);
    for value in 0..=largest {
        visit(value, tables.iter().map(|table| table[usize::from(value)] as usize).sum());
    }
}
