//! What was passed over without being an error.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Remarks {
    pub blank_rows: u64,
    /// Titles and comments, and a row of units below the header.
    pub title_rows: u64,
    pub footer_rows: u64,
    pub repeated_headers: u64,
    /// Why the stream ended early. The rows before that point were given.
    pub cut_off: Option<String>,
    pub other_sheets: Vec<String>,
}

impl Remarks {
    pub(crate) fn merge(&mut self, other: Self) {
        self.blank_rows += other.blank_rows;
        self.title_rows += other.title_rows;
        self.footer_rows += other.footer_rows;
        self.repeated_headers += other.repeated_headers;
        self.cut_off = self.cut_off.take().or(other.cut_off);
        self.other_sheets.extend(other.other_sheets);
    }

    /// What a user should be told, short of `cut_off`, which is a loss. Blank rows are not worth a word.
    pub fn sentences(&self) -> Vec<String> {
        let skipped = [
            (self.title_rows, "title or comment row"),
            (self.repeated_headers, "repeated header"),
            (self.footer_rows, "footer row"),
        ];
        let mut sentences: Vec<_> = (skipped.iter().filter(|(count, _)| *count > 0))
            .map(|(count, what)| {
                format!("skipped {count} {what}{}", if *count == 1 { "" } else { "s" })
            })
            .collect();
        if !self.other_sheets.is_empty() {
            let sheets = self.other_sheets.join("', '");
            sentences.push(format!("sheets not read: '{sheets}'; choose one with --sheet"));
        }
        sentences
    }
}
