//! Rows as JSON objects, one a line. Column names must need no escaping.

use super::scalars::{push_number, push_numbers, push_real, push_time};
use super::{Cells, Layout};

pub fn push_row<L: Layout>(out: &mut Vec<u8>, layout: &L, row: &L::Row) {
    let start = out.len();
    layout.cells(row, &mut Members(out));
    if let Some(first_comma) = out.get_mut(start) {
        *first_comma = b'{';
        out.extend_from_slice(b"}\n");
    }
}

/// Starts each member with a comma.
struct Members<'a>(&'a mut Vec<u8>);

impl Members<'_> {
    #[inline(always)]
    fn member<T>(&mut self, name: &str, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
        self.0.extend_from_slice(b",\"");
        self.0.extend_from_slice(name.as_bytes());
        self.0.extend_from_slice(b"\":");
        match value {
            Some(value) => push(self.0, value),
            None => self.0.extend_from_slice(b"null"),
        }
    }
}

impl Cells for Members<'_> {
    #[inline(always)]
    fn number<const PLACES: u32>(&mut self, name: &str, value: Option<u64>) {
        self.member(name, value, push_number::<PLACES>);
    }

    fn numbers<const PLACES: u32>(
        &mut self,
        name: &str,
        values: Option<impl Iterator<Item = u64>>,
    ) {
        self.member(name, values, |out, values| {
            out.push(b'[');
            push_numbers::<PLACES>(out, values, b',');
            out.push(b']');
        });
    }

    fn real(&mut self, name: &str, value: f32) {
        self.member(name, Some(value).filter(|value| value.is_finite()), push_real);
    }

    fn time(&mut self, name: &str, value: Option<i64>) {
        self.token(name, value, push_time);
    }

    #[inline(always)]
    fn token<T>(&mut self, name: &str, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
        self.member(name, value, |out, value| {
            out.push(b'"');
            push(out, value);
            out.push(b'"');
        });
    }

    fn text(&mut self, name: &str, value: Option<&str>) {
        // Writing a string to memory cannot fail.
        self.member(name, value, |out, text| drop(serde_json::to_writer(out, text)));
    }
}
