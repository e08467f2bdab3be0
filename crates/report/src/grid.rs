//! Tables for a terminal.

use std::io::{self, Write};

use flowsift_detect::words::shortened;

use crate::printable;

/// Users' text, fit for a cell.
pub fn short(text: &str) -> String {
    shortened(&printable(text))
}

/// Columns that are empty throughout take no room.
pub fn aligned<R: AsRef<[String]>>(
    rows: impl IntoIterator<Item = R>,
    is_to_the_right: impl Fn(usize) -> bool,
) -> Vec<String> {
    let rows: Vec<R> = rows.into_iter().collect();
    let mut widths = vec![0; rows.iter().map(|row| row.as_ref().len()).max().unwrap_or(0)];
    for row in &rows {
        widths
            .iter_mut()
            .zip(row.as_ref())
            .for_each(|(width, text)| *width = text.chars().count().max(*width));
    }
    let cell = |(index, text): (usize, &String)| match widths[index] {
        0 => String::new(),
        width if is_to_the_right(index) => format!("  {text:>width$}"),
        width => format!("  {text:<width$}"),
    };
    rows.iter().map(|row| row.as_ref().iter().enumerate().map(cell).collect()).collect()
}

/// With an empty line between the parts that have any.
pub fn write_parts(out: &mut impl Write, mut parts: Vec<Vec<String>>) -> io::Result<()> {
    parts.retain(|lines| !lines.is_empty());
    parts
        .join(&String::new())
        .iter()
        .try_for_each(|line| writeln!(out, "{}", printable(line.trim_end())))
}
