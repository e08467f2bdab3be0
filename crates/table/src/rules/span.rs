//! Searching a rule for words and marks, but not within quotes.

const QUOTES: [[char; 2]; 6] =
    [['"', '"'], ['\'', '\''], ['`', '`'], ['“', '”'], ['‘', '’'], ['„', '“']];

/// Text beside a copy to search in, which has the same length, is in lower case, and hides
/// whatever is in quotes.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub text: &'a str,
    pub mask: &'a str,
}

impl<'a> Span<'a> {
    pub fn cut(self, start: usize, length: usize) -> (Self, Self) {
        let (text, mask, end) = (self.text, self.mask, start + length);
        (
            Self { text: &text[..start], mask: &mask[..start] },
            Self { text: &text[end..], mask: &mask[end..] },
        )
    }

    pub fn split_once(self, mark: &str) -> Option<(Self, Self)> {
        self.mask.find(mark).map(|start| self.cut(start, mark.len()))
    }

    pub fn unquoted(self) -> &'a str {
        let text = self.text.trim();
        let inside = |[open, close]: [char; 2]| text.strip_prefix(open)?.strip_suffix(close);
        QUOTES.into_iter().find_map(inside).unwrap_or(text)
    }
}

pub fn masked(text: &str) -> String {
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
