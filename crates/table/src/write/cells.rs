//! How a row describes itself.

/// Takes a row's values, one column after another. `None` is a missing value.
///
/// Numbers are fixed-point: with `PLACES` of 3, 1500 means 1.5. So every format holds the same
/// value, and none pays for printing floats. `PLACES` is at most 3; with 0 the column is an integer.
pub trait Cells {
    fn number<const PLACES: u32>(&mut self, name: &str, value: Option<u64>);
    fn numbers<const PLACES: u32>(&mut self, name: &str, values: Option<impl Iterator<Item = u64>>);
    /// With the fewest digits that give it back. NaN and the infinities are missing values.
    fn real(&mut self, name: &str, value: f32);
    /// Nanoseconds since the Unix epoch.
    fn time(&mut self, name: &str, value: Option<i64>);
    fn text(&mut self, name: &str, value: Option<&str>);
    /// Text that the program makes itself, which `push` appends. It must be ASCII that starts
    /// with a letter, digit or colon, and has no quote, backslash, comma or control character.
    fn token<T>(&mut self, name: &str, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T));
}

/// The columns of a table. Every row must give the same columns in the same order.
pub trait Layout: Sync {
    type Row: Sync;

    fn cells(&self, row: &Self::Row, cells: &mut impl Cells);

    /// Called shortly before a row's turn, so that memory it points to can be fetched.
    fn expect(&self, _row: &Self::Row) {}
}

/// The rows, each announced to the layout a little ahead.
pub(crate) fn announced<'a, L: Layout>(
    layout: &L,
    rows: &'a [L::Row],
) -> impl Iterator<Item = &'a L::Row> {
    let mut ahead = rows.iter().skip(2);
    rows.iter().inspect(move |_| ahead.next().into_iter().for_each(|row| layout.expect(row)))
}
