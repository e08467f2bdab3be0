//! One value, as the file holds it.

use std::borrow::Cow;
use std::fmt;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use unicode_normalization::UnicodeNormalization;

use crate::write::push_time;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Missing,
    /// Unquoted, trimmed and never empty. It need not be UTF-8; `Display` decodes it.
    Text(&'a [u8]),
    Integer(i64),
    Number(f64),
    /// Nanoseconds since the Unix epoch.
    Time(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Number,
    Category,
    Time,
}

impl<'a> Cell<'a> {
    #[inline(always)]
    pub(crate) fn from_text(text: &'a [u8]) -> Self {
        match text {
            [] => Self::Missing,
            _ if text[0] > b' ' && text[text.len() - 1] > b' ' => Self::Text(text),
            _ => Self::from_padded(text),
        }
    }

    /// Fixed-width exports pad with NUL as well as with spaces.
    fn from_padded(text: &'a [u8]) -> Self {
        let is_content = |byte: &u8| *byte != 0 && !byte.is_ascii_whitespace();
        match (text.iter().position(is_content), text.iter().rposition(is_content)) {
            (Some(first), Some(last)) => Self::Text(&text[first..=last]),
            _ => Self::Missing,
        }
    }

    pub(crate) fn from_bool(value: bool) -> Self {
        Self::Text(if value { b"true" } else { b"false" })
    }

    pub fn is_missing(self) -> bool {
        matches!(self, Self::Missing)
    }

    /// The value cut short for a message, with control characters escaped.
    pub fn excerpt(self) -> String {
        const LENGTH: usize = 40;
        let text = match self {
            Self::Text(text) if text.len() > 1024 => String::from_utf8_lossy(&text[..1024]).into(),
            _ => self.to_string(),
        };
        let mut shown = String::new();
        for (index, letter) in text.chars().take(LENGTH + 1).enumerate() {
            match letter {
                _ if index == LENGTH => shown.push('…'),
                _ if letter.is_control() => shown.extend(letter.escape_default()),
                _ => shown.push(letter),
            }
        }
        shown
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Missing => Ok(()),
            Self::Text(text) => out.pad(&decode(text, || guess_encoding([text]))),
            Self::Integer(value) => value.fmt(out),
            Self::Number(value) => value.fmt(out),
            Self::Time(nanos) => {
                let mut text = Vec::new();
                push_time(&mut text, nanos);
                out.pad(&String::from_utf8_lossy(&text))
            }
        }
    }
}

/// The encoding of those `texts` that are not UTF-8.
pub(crate) fn guess_encoding<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    for text in texts.into_iter().filter(|text| str::from_utf8(text).is_err()).take(1000) {
        detector.feed(text, false);
        detector.feed(b" ", false);
    }
    detector.guess(None, Utf8Detection::Deny)
}

/// A whole file of text, in whatever encoding it was saved, with its accents as in categories.
pub fn decode_file(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0.nfc().collect()
}

pub(crate) fn decode(text: &[u8], encoding: impl FnOnce() -> &'static Encoding) -> Cow<'_, str> {
    str::from_utf8(text).map_or_else(|_| encoding().decode_without_bom_handling(text).0, Cow::from)
}

/// A column's or a category's name, the same whether accents were typed apart (as on macOS) or
/// spaces do not break.
pub(crate) fn decode_name(cell: Cell, encoding: &'static Encoding) -> String {
    match cell {
        Cell::Text(text) => decode(text, || encoding).trim().replace('\u{a0}', " ").nfc().collect(),
        _ => cell.to_string(),
    }
}
