//! Rows as CSV. A list is one field, with spaces between its numbers.

use super::scalars::{push_number_then, push_numbers, push_real, push_time};
use super::{Cells, Layout};

pub fn push_row<L: Layout>(out: &mut Vec<u8>, layout: &L, row: &L::Row) {
    layout.cells(row, &mut Fields(out));
    end_line(out);
}

pub fn header<'a>(names: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let mut out = Vec::new();
    names.for_each(|name| Fields(&mut out).text("", Some(name)));
    end_line(&mut out);
    out
}

fn end_line(out: &mut Vec<u8>) {
    out.pop();
    out.push(b'\n');
}

/// Ends each field with a comma.
struct Fields<'a>(&'a mut Vec<u8>);

impl Cells for Fields<'_> {
    #[inline(always)]
    fn number<const PLACES: u32>(&mut self, _: &str, value: Option<u64>) {
        match value {
            Some(value) => push_number_then::<PLACES>(self.0, value, b','),
            None => self.0.push(b','),
        }
    }

    #[inline]
    fn numbers<const PLACES: u32>(
        &mut self,
        name: &str,
        values: Option<impl Iterator<Item = u64>>,
    ) {
        self.token(name, values, |out, values| push_numbers::<PLACES>(out, values, b' '));
    }

    fn real(&mut self, name: &str, value: f32) {
        self.token(name, Some(value).filter(|value| value.is_finite()), push_real);
    }

    fn time(&mut self, name: &str, value: Option<i64>) {
        self.token(name, value, push_time);
    }

    #[inline(always)]
    fn token<T>(&mut self, _: &str, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
        if let Some(value) = value {
            push(self.0, value);
        }
        self.0.push(b',');
    }

    fn text(&mut self, _: &str, value: Option<&str>) {
        let Some(text) = value else { return self.0.push(b',') };
        // A spreadsheet would run text that starts like a formula.
        let is_number = || {
            text.strip_prefix('-')
                .is_some_and(|rest| rest.parse::<u64>().is_ok() && !rest.starts_with('+'))
        };
        let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number() {
            "'"
        } else {
            ""
        };
        let needs_quotes = text
            .bytes()
            .fold(false, |found, byte| found | matches!(byte, b',' | b'"' | b'\n' | b'\r'));
        if needs_quotes || !guard.is_empty() {
            self.0
                .extend_from_slice(format!("\"{guard}{}\"", text.replace('"', "\"\"")).as_bytes());
        } else {
            self.0.extend_from_slice(text.as_bytes());
        }
        self.0.push(b',');
    }
}
