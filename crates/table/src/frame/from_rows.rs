//! A frame with the values that a writer would be given.

use super::{Frame, Series, Words};
use crate::{Cells, Layout};

impl Frame {
    /// Has the wanted columns of `layout`, except for lists. Without rows, it has no columns.
    pub fn from_rows<'a, L: Layout<Row: 'a>>(
        layout: &L,
        rows: impl Iterator<Item = &'a L::Row>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Self {
        let mut filler = Filler { is_wanted, columns: Vec::new(), next: 0, token: Vec::new() };
        let mut count = 0;
        for row in rows {
            (filler.next, count) = (0, count + 1);
            layout.cells(row, &mut filler);
        }
        Self::new(count, filler.columns.into_iter().flatten().collect())
    }
}

struct Filler<F> {
    is_wanted: F,
    columns: Vec<Option<(String, Series)>>,
    next: usize,
    token: Vec<u8>,
}

impl<F: Fn(&str) -> bool> Filler<F> {
    #[inline]
    fn next(&mut self, name: &str, empty: fn() -> Series) -> Option<&mut Series> {
        if self.next == self.columns.len() {
            self.columns.push((self.is_wanted)(name).then(|| (name.into(), empty())));
        }
        self.next += 1;
        self.columns[self.next - 1].as_mut().map(|(_, series)| series)
    }

    fn next_words(&mut self, name: &str) -> Option<&mut Words> {
        match self.next(name, || Series::Categories(Words::default())) {
            Some(Series::Categories(words)) => Some(words),
            _ => None,
        }
    }
}

impl<F: Fn(&str) -> bool> Cells for Filler<F> {
    #[inline]
    fn number<const PLACES: u32>(&mut self, name: &str, value: Option<u64>) {
        let unit = 10u64.pow(PLACES) as f64;
        self.real(name, value.map_or(f32::NAN, |value| (value as f64 / unit) as f32));
    }

    fn numbers<const PLACES: u32>(&mut self, _: &str, _: Option<impl Iterator<Item = u64>>) {}

    #[inline]
    fn real(&mut self, name: &str, value: f32) {
        if let Some(Series::Numbers(all)) = self.next(name, || Series::Numbers(Vec::new())) {
            all.push(value);
        }
    }

    fn time(&mut self, name: &str, value: Option<i64>) {
        if let Some(Series::Times(all)) = self.next(name, || Series::Times(Vec::new())) {
            all.push(value);
        }
    }

    fn text(&mut self, name: &str, value: Option<&str>) {
        self.next_words(name).into_iter().for_each(|words| words.push(value));
    }

    fn token<T>(&mut self, name: &str, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
        let mut token = std::mem::take(&mut self.token);
        if let Some(words) = self.next_words(name) {
            token.clear();
            let is_present = value.map(|value| push(&mut token, value));
            words.push(is_present.and_then(|()| str::from_utf8(&token).ok()));
        }
        self.token = token;
    }
}
