//! From a line of text to a rule. Names and values may hold spaces, and need quotes only where they
//! hold an operator.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::Rule;
use super::span::{Span, masked};

const LONGEST_LINE: usize = 100_000;
const MOST_CONDITIONS: usize = 100;
/// In characters.
const LONGEST_NAME: usize = 200;
const SYMBOLS: [char; 6] = ['<', '>', '=', '≥', '≤', '≠'];
const JOINTS: [(&str, bool); 5] =
    [(" or ", true), ("||", true), (" and ", false), ("&&", false), (" & ", false)];
const AT_LEAST: Operator = Operator::Compare(&[Greater, Equal]);
const AT_MOST: Operator = Operator::Compare(&[Less, Equal]);

/// Where one spelling begins another, the longer comes first.
const OPERATORS: [(&str, Operator); 22] = [
    (">=", AT_LEAST),
    ("=>", AT_LEAST),
    ("≥", AT_LEAST),
    ("<=", AT_MOST),
    ("=<", AT_MOST),
    ("≤", AT_MOST),
    ("!=", Operator::NoneOf),
    ("<>", Operator::NoneOf),
    ("≠", Operator::NoneOf),
    ("==", Operator::AnyOf),
    ("=", Operator::AnyOf),
    (">", Operator::Compare(&[Greater])),
    ("<", Operator::Compare(&[Less])),
    (" is between ", AT_LEAST),
    (" between ", AT_LEAST),
    (" is not in ", Operator::NoneOf),
    (" not in ", Operator::NoneOf),
    (" is in ", Operator::AnyOf),
    (" in ", Operator::AnyOf),
    (" is not ", Operator::NoneOf),
    (" is ", Operator::AnyOf),
    (" contains ", Operator::Contains),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// It holds for these outcomes.
    Compare(&'static [Ordering]),
    AnyOf,
    NoneOf,
    Contains,
    Missing,
    Present,
}

#[derive(Debug)]
pub struct Condition {
    pub column: String,
    pub operator: Operator,
    pub operands: Vec<Operand>,
}

#[derive(Debug)]
pub struct Operand {
    pub text: String,
    /// It stands alone and without quotes, and so may be a column, or a list without brackets.
    pub is_bare: bool,
}

/// The first operator: where it starts, how it is spelled, and what it is.
fn operator(span: Span<'_>) -> Option<(usize, &'static str, Operator)> {
    span.mask.char_indices().find_map(|(start, _)| {
        let (before, from) = span.mask.split_at(start);
        let (spelling, operator) = OPERATORS.into_iter().find(|it| from.starts_with(it.0))?;
        let is_in_name = spelling.starts_with(' ') && is_in_name(before, &from[spelling.len()..]);
        (!is_in_name).then_some((start, spelling, operator))
    })
}

/// Whether the word between these belongs to a name, as in "days in arrears > 5".
fn is_in_name(before: &str, after: &str) -> bool {
    let near: String = after.chars().take(LONGEST_NAME).collect();
    let end = JOINTS.iter().filter_map(|(joint, _)| near.find(joint)).min();
    let clause = &near[..end.unwrap_or(near.len())];
    let has_other = clause.contains(SYMBOLS)
        || [" is ", " between ", " contains ", " in ("].iter().any(|word| clause.contains(word));
    has_other || [" and", " or", ":"].iter().any(|joint| before.ends_with(joint))
}

/// Of a list in brackets at the start of `mask`.
fn list_length(mask: &str) -> Option<usize> {
    mask.trim_start().starts_with(['(', '[']).then(|| mask.find([')', ']']))?
}

/// `None` for an empty line or a comment.
pub fn rule(written: &str, line: usize) -> Result<Option<Rule>, String> {
    if written.len() > LONGEST_LINE {
        return Err(format!("a rule may have {LONGEST_LINE} characters"));
    }
    let tidy = written.split_whitespace().collect::<Vec<_>>().join(" ");
    let tidy = tidy.replace(" in(", " in (").replace(" IN(", " IN (");
    // A spreadsheet adds empty cells, and puts a cell in quotes.
    let mut tidy = tidy.trim_end_matches([',', ';', ' ']).to_owned();
    if tidy.len() > 1 && tidy.starts_with('"') && masked(&tidy).bytes().all(|byte| byte == b'_') {
        tidy = tidy.strip_suffix('"').map_or(tidy.clone(), |it| it[1..].replace("\"\"", "\""));
    }
    if tidy.is_empty() || tidy.starts_with('#') {
        return Ok(None);
    }
    let mask = masked(&tidy);
    let mut span = Span { text: &tidy, mask: &mask };
    let (first, ..) = operator(span).ok_or_else(|| no_operator(span))?;
    if let Some(comment) = span.mask[first..].find(" # ") {
        span = span.cut(first + comment, 0).0;
    }
    let name = span.split_once(":").filter(|(name, _)| name.text.len() < first);
    let span = name.map_or(span, |(_, rest)| rest);
    let name = name.map(|(name, _)| name.unquoted().into());
    Ok(Some(Rule { name, text: span.text.trim().into(), line, groups: groups(span)? }))
}

fn no_operator(span: Span<'_>) -> String {
    format!(
        "'{}' is no rule; write a column, then one of > >= < <= = != in between contains, and a \
        value; or start a comment with #",
        crate::Cell::Text(span.text.trim().as_bytes()).excerpt()
    )
}

fn groups(mut rest: Span<'_>) -> Result<Vec<Vec<Condition>>, String> {
    let mut groups = vec![Vec::new()];
    for _ in 0..MOST_CONDITIONS {
        let (start, spelling, own) = operator(rest).ok_or_else(|| no_operator(rest))?;
        let (column, mut after) = rest.cut(start, spelling.len());
        if column.mask.trim_start().starts_with('(') {
            return Err("brackets cannot group comparisons; write one rule for each case".into());
        }
        let (is_list, last) = (spelling.ends_with("in "), groups.len() - 1);
        let mut add = |value: Span<'_>, operator: Operator| {
            let (operator, operands) = operands(value, operator, is_list)?;
            groups[last].push(Condition { column: column.unquoted().into(), operator, operands });
            Ok::<_, String>(())
        };
        let is_range = spelling.ends_with("between ");
        if is_range {
            let (low, high) = after.split_once(" and ").ok_or("write it as: between 1 and 5")?;
            add(low, own)?;
            after = high;
        }
        let from = list_length(after.mask).filter(|_| is_list).unwrap_or(0);
        let joint =
            joint(after.cut(from, 0).1).map(|(at, length, is_or)| (from + at, length, is_or));
        let value = joint.map_or(after, |(at, length, _)| after.cut(at, length).0);
        add(value, if is_range { AT_MOST } else { own })?;
        let Some((at, length, is_or)) = joint else { return Ok(groups) };
        groups.extend(is_or.then(Vec::new));
        rest = after.cut(at, length).1;
    }
    Err(format!("a rule may have {MOST_CONDITIONS} comparisons"))
}

/// Where the next comparison is joined on, by how long a word, and whether that is `or`. It is the
/// last joint before the next operator, so that "KP or IR" and "Trinidad and Tobago" stay values.
fn joint(span: Span<'_>) -> Option<(usize, usize, bool)> {
    let first = JOINTS.iter().filter_map(|(word, _)| span.mask.find(word)).min()?;
    let next = first + operator(span.cut(first, 0).1)?.0;
    let find =
        |(word, is_or): (&str, bool)| Some((span.mask[..next].rfind(word)?, word.len(), is_or));
    JOINTS.into_iter().filter_map(find).max()
}

/// Equality with the word for a gap becomes a test for one.
fn operands(
    value: Span<'_>,
    operator: Operator,
    is_list: bool,
) -> Result<(Operator, Vec<Operand>), String> {
    let operand = |span: Span<'_>| match span.unquoted() {
        "" => Err("a value is lacking; to find empty cells, write: COLUMN is missing".to_owned()),
        _ if span.mask.contains(SYMBOLS) => Err("join two comparisons with 'and' or 'or'".into()),
        text => Ok(Operand { text: text.into(), is_bare: !is_list && text == span.text.trim() }),
    };
    match (operator, value.mask.trim()) {
        (Operator::AnyOf, "missing" | "empty" | "null" | "blank") => {
            Ok((Operator::Missing, Vec::new()))
        }
        (Operator::NoneOf, "missing" | "empty" | "null" | "blank") => {
            Ok((Operator::Present, Vec::new()))
        }
        _ if !is_list => Ok((operator, vec![operand(value)?])),
        _ => Ok((operator, items(value)?.into_iter().map(operand).collect::<Result<_, _>>()?)),
    }
}

/// Of a list, with brackets or without.
fn items(mut list: Span<'_>) -> Result<Vec<Span<'_>>, String> {
    if let Some(length) = list_length(list.mask) {
        let (inside, after) = list.cut(length, 1);
        if !after.text.trim().is_empty() {
            return Err(no_operator(after));
        }
        list = inside.cut(inside.mask.len() - inside.mask.trim_start().len(), 1).1;
    }
    let separator = if list.mask.contains(';') { ";" } else { "," };
    let mut items = Vec::new();
    while let Some((first, others)) = list.split_once(separator) {
        items.push(first);
        list = others;
    }
    items.push(list);
    Ok(items)
}
