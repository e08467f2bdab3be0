//! From a line of text to a rule. Names and values may hold spaces, and need quotes only where they
//! hold an operator.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::Rule;

const LONGEST_LINE: usize = 100_000;
const MOST_CONDITIONS: usize = 100;
const QUOTES: [[char; 2]; 6] =
    [['"', '"'], ['\'', '\''], ['`', '`'], ['“', '”'], ['‘', '’'], ['„', '“']];

/// Where one spelling begins another, the longer comes first.
const OPERATORS: [(&str, Operator); 18] = [
    (">=", Operator::Compare(&[Greater, Equal])),
    ("=>", Operator::Compare(&[Greater, Equal])),
    ("≥", Operator::Compare(&[Greater, Equal])),
    ("<=", Operator::Compare(&[Less, Equal])),
    ("=<", Operator::Compare(&[Less, Equal])),
    ("≤", Operator::Compare(&[Less, Equal])),
    ("!=", Operator::NoneOf),
    ("<>", Operator::NoneOf),
    ("≠", Operator::NoneOf),
    ("==", Operator::AnyOf),
    ("=", Operator::AnyOf),
    (">", Operator::Compare(&[Greater])),
    ("<", Operator::Compare(&[Less])),
    (" not in ", Operator::NoneOf),
    (" in ", Operator::AnyOf),
    (" is not missing", Operator::Present),
    (" is missing", Operator::Missing),
    (" is empty", Operator::Missing),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// It holds for these outcomes.
    Compare(&'static [Ordering]),
    AnyOf,
    NoneOf,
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
    /// It stands alone and without quotes.
    pub may_be_column: bool,
}

/// Text beside a copy to search in, which has the same length, is in lower case, and hides
/// whatever is in quotes.
#[derive(Clone, Copy)]
struct Span<'a> {
    text: &'a str,
    mask: &'a str,
}

impl<'a> Span<'a> {
    fn cut(self, start: usize, length: usize) -> (Self, Self) {
        let (text, mask, end) = (self.text, self.mask, start + length);
        (
            Self { text: &text[..start], mask: &mask[..start] },
            Self { text: &text[end..], mask: &mask[end..] },
        )
    }

    fn split_once(self, mark: &str) -> Option<(Self, Self)> {
        self.mask.find(mark).map(|start| self.cut(start, mark.len()))
    }

    /// The first operator: where it starts, how it is spelled, and what it is.
    fn operator(self) -> Option<(usize, &'static str, Operator)> {
        self.mask.char_indices().find_map(|(start, _)| {
            OPERATORS.into_iter().find_map(|(spelling, operator)| {
                let rest = self.mask[start..].strip_prefix(spelling)?;
                // "days in arrears" is a name.
                let is_operator = !spelling.ends_with("in ") || list_length(rest).is_some();
                is_operator.then_some((start, spelling, operator))
            })
        })
    }

    fn unquoted(self) -> &'a str {
        let text = self.text.trim();
        let inside = |[open, close]: [char; 2]| text.strip_prefix(open)?.strip_suffix(close);
        QUOTES.into_iter().find_map(inside).unwrap_or(text)
    }
}

/// Of a list in brackets at the start of `mask`.
fn list_length(mask: &str) -> Option<usize> {
    mask.trim_start().starts_with(['(', '[']).then(|| mask.find([')', ']']))?
}

fn masked(text: &str) -> String {
    let (mut mask, mut rest) = (String::new(), text);
    while let Some(letter) = rest.chars().next() {
        // The apostrophe in O'Brien opens nothing.
        let may_open = !mask.ends_with(char::is_alphanumeric);
        let quote = QUOTES.into_iter().find(|[open, _]| may_open && *open == letter);
        let after = &rest[letter.len_utf8()..];
        let quoted = quote.and_then(|[_, close]| Some(after.find(close)? + close.len_utf8()));
        let length = letter.len_utf8() + quoted.unwrap_or(0);
        match quoted {
            Some(_) => mask.push_str(&"_".repeat(length)),
            None => mask.push(letter.to_ascii_lowercase()),
        }
        rest = &rest[length..];
    }
    mask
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
    let (first, ..) = span.operator().ok_or_else(|| no_operator(span))?;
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
        "'{}' is no rule; write a column, one of > >= < <= = != and a value, or start a comment with #",
        crate::Cell::Text(span.text.trim().as_bytes()).excerpt()
    )
}

fn groups(mut rest: Span<'_>) -> Result<Vec<Vec<Condition>>, String> {
    let mut groups = vec![Vec::new()];
    for _ in 0..MOST_CONDITIONS {
        let (start, spelling, operator) = rest.operator().ok_or_else(|| no_operator(rest))?;
        let (column, after) = rest.cut(start, spelling.len());
        let is_list = spelling.ends_with("in ");
        let from = list_length(after.mask).filter(|_| is_list).unwrap_or(0);
        // A joint needs an operator after it, so "Trinidad and Tobago" can end a rule.
        let next = after.cut(from, 0).1.operator().map(|(next, ..)| from + next);
        let joints =
            [(" or ", true), ("||", true), (" and ", false), ("&&", false), (" & ", false)];
        let find = |(word, is_or): (&str, bool)| {
            Some((from + after.mask[from..next?].find(word)?, word.len(), is_or))
        };
        let joint = joints.into_iter().filter_map(find).min();
        if next.is_some() && joint.is_none() {
            return Err("join two comparisons with 'and' or 'or'".into());
        }
        let value = joint.map_or(after, |(at, length, _)| after.cut(at, length).0);
        if column.mask.trim_start().starts_with('(') {
            return Err("brackets cannot group comparisons; write one rule for each case".into());
        }
        let operands = operands(value, operator, is_list)?;
        let last = groups.len() - 1;
        groups[last].push(Condition { column: column.unquoted().into(), operator, operands });
        let Some((at, length, is_or)) = joint else { return Ok(groups) };
        groups.extend(is_or.then(Vec::new));
        rest = after.cut(at, length).1;
    }
    Err(format!("a rule may have {MOST_CONDITIONS} comparisons"))
}

fn operands(value: Span<'_>, operator: Operator, is_list: bool) -> Result<Vec<Operand>, String> {
    let operand = |span: Span<'_>| match span.unquoted() {
        "" => Err("a value is lacking; to find empty cells, write: COLUMN is missing".to_owned()),
        text => {
            Ok(Operand { text: text.into(), may_be_column: !is_list && text == span.text.trim() })
        }
    };
    let nothing_in = |span: Span<'_>| match span.text.trim() {
        "" => Ok(()),
        _ => Err(no_operator(span)),
    };
    match (operator, list_length(value.mask).filter(|_| is_list)) {
        (Operator::Missing | Operator::Present, _) => nothing_in(value).map(|()| Vec::new()),
        (_, None) => Ok(vec![operand(value)?]),
        (_, Some(length)) => {
            let (list, after) = value.cut(length, 1);
            nothing_in(after)?;
            let mut list = list.cut(list.mask.len() - list.mask.trim_start().len(), 1).1;
            let separator = if list.mask.contains(';') { ";" } else { "," };
            let mut operands = Vec::new();
            while let Some((first, others)) = list.split_once(separator) {
                operands.push(operand(first)?);
                list = others;
            }
            operands.push(operand(list)?);
            Ok(operands)
        }
    }
}
