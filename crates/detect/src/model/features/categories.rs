//! The levels of a column of categories, and which spellings mean the same.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use flowsift_table::Words;

use super::coding::{Coding, Form, Level};

/// As many as a detector has bins for, less one for unseen categories.
const MOST_CODES: usize = 65_000;
/// Fewer values than this may mostly differ by chance.
const FEWEST_TO_TELL: usize = 20;

/// The commonest levels come first.
pub fn fit(words: &Words, rows: &[usize], normal: &[usize], form: Form) -> Option<Coding> {
    let count = |rows: &[usize]| {
        let mut counts = vec![0_usize; words.levels().len()];
        rows.iter().filter_map(|&row| words.code(row)).for_each(|code| counts[code as usize] += 1);
        counts
    };
    let counts = count(rows).into_iter().zip(count(normal));
    let mut seen: Vec<_> = words.levels().zip(counts).filter(|(_, (rows, _))| *rows > 0).collect();
    let most = match form {
        Form::OneHot(most) => most,
        Form::Codes => {
            let filled: usize = seen.iter().map(|(_, (rows, _))| rows).sum();
            let is_free_text = filled >= FEWEST_TO_TELL && seen.len() > filled / 2;
            if is_free_text || seen.len() > MOST_CODES {
                return None;
            }
            MOST_CODES
        }
    };
    // In codes such as Zeek's "ShADad", a letter's case has a meaning.
    let is_cased = seen.iter().filter(|(text, _)| is_code(text)).count() * 4 > seen.len();
    // So that a level is shown as it is mostly spelled.
    seen.sort_by_key(|(_, (rows, _))| std::cmp::Reverse(*rows));
    let mut merged = BTreeMap::<_, (&str, usize, usize)>::new();
    for (text, (rows, normal)) in seen {
        let entry = merged.entry(folded(text, is_cased)).or_insert((text, 0, 0));
        *entry = (entry.0, entry.1 + rows, entry.2 + normal);
    }
    let mut merged: Vec<_> = merged.into_values().collect();
    merged.sort_by_key(|&(_, rows, _)| std::cmp::Reverse(rows));
    let level = |(text, _, rows): (&str, _, usize)| Level {
        text: text.into(),
        share: rows as f32 / normal.len() as f32,
    };
    let levels = merged.into_iter().take(most).map(level).collect();
    Some(Coding::Category { levels, is_cased, is_coded: form == Form::Codes })
}

/// For each level of `words`, its place among `levels`, or the place after them.
pub fn places(levels: &[Level], is_cased: bool, words: &Words) -> Vec<usize> {
    let known: HashMap<_, _> =
        levels.iter().map(|it| folded(&it.text, is_cased)).zip(0..).collect();
    let alike: HashMap<_, _> =
        (0..levels.len()).rev().filter_map(|at| Some((meaning(&levels[at].text)?, at))).collect();
    let place = |text| {
        let place = known.get(&folded(text, is_cased)).or_else(|| alike.get(&meaning(text)?));
        place.copied().unwrap_or(levels.len())
    };
    words.levels().map(place).collect()
}

/// Whether it goes from lower case to upper, and then stays there for a while or ends.
fn is_code(text: &str) -> bool {
    let letters = text.as_bytes();
    (1..letters.len()).any(|at| {
        letters[at - 1].is_ascii_lowercase()
            && letters[at].is_ascii_uppercase()
            && letters.get(at + 1).is_none_or(u8::is_ascii_uppercase)
    })
}

fn folded(text: &str, is_cased: bool) -> Cow<'_, str> {
    match text.strip_suffix(".0") {
        // pandas writes whole numbers so in a column that has gaps.
        Some(whole) if whole.parse::<i64>().is_ok() => whole.into(),
        _ if is_cased => text.into(),
        _ => text.to_lowercase().into(),
    }
}

/// The number that a category spells, as programs rewrite `True` as 1, and `01234` as 1234.
fn meaning(text: &str) -> Option<u64> {
    match &*text.to_lowercase() {
        "true" | "yes" => Some(1.0_f64.to_bits()),
        "false" | "no" => Some(0),
        other => other.parse::<f64>().ok().filter(|number| number.abs() < 1e15).map(f64::to_bits),
    }
}
