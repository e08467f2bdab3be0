//! Numbers as people write them.

use std::net::Ipv4Addr;

use encoding_rs::WINDOWS_1252;
use smallvec::SmallVec;

use super::Readings;
use crate::read::cell::decode;

/// Above this, `f64` no longer holds every whole number.
pub const MAX_EXACT: u64 = 1 << 53;
const MAX_LENGTH: usize = 400;

const GAP_WORDS: &[&str] = &[
    "-",
    "--",
    "---",
    "?",
    ".",
    "–",
    "—",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "-nan",
    "nat",
    "null",
    "nil",
    "none",
    "inf",
    "-inf",
    "+inf",
    "infinity",
    "-infinity",
    "+infinity",
    "∞",
    "-∞",
    "\\n",
    "<na>",
    "(null)",
    "#n/a",
    "#na",
    "#div/0!",
    "#value!",
    "#ref!",
    "#name?",
    "#num!",
    "#null!",
];
const CURRENCY_CODES: &[&str] = &[
    "US$", "R$", "A$", "C$", "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "zł",
    "kr", "Kč",
];

pub fn is_gap_word(text: &[u8]) -> bool {
    text.len() <= 9 && GAP_WORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text))
}

/// The value of 1 to 19 digits.
#[inline(always)]
pub fn digits(text: &[u8]) -> Option<u64> {
    if text.is_empty() || text.len() > 19 {
        return None;
    }
    text.iter().try_fold(0, |value, byte| {
        byte.is_ascii_digit().then(|| value * 10 + u64::from(byte - b'0'))
    })
}

/// Digits that a number would not give back: zero-padded, or too many.
pub fn is_code(text: &[u8]) -> bool {
    (text.len() > 15 || (text.len() > 1 && text[0] == b'0'))
        && text.iter().all(u8::is_ascii_digit)
        && (text[0] == b'0' || digits(text).is_none_or(|value| value > MAX_EXACT))
}

/// A number as programs write it.
#[inline]
pub fn plain(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|value: &f64| value.is_finite())
}

/// What `short_decimal` leaves: a float with all 17 digits, or with an exponent.
#[inline(never)]
pub fn long_decimal(text: &[u8], mark: u8) -> Option<f64> {
    plain(text).filter(|_| mark == b'.' && text.iter().take(20).any(|&byte| byte == b'.'))
}

/// The value with a decimal point, and with a decimal comma.
pub fn readings(text: &[u8]) -> Readings<f64> {
    if let Some(value) = digits(text).or_else(|| hexadecimal(text)) {
        return [Some(value as f64); 2];
    }
    // A currency and an exponent have four letters at most.
    let letters = text.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    if text.len() > MAX_LENGTH || letters > 4 {
        return [None; 2];
    }
    let text = decode(text, || WINDOWS_1252);
    if text.parse::<Ipv4Addr>().is_ok() {
        return [None; 2];
    }
    let Some((bare, is_negative, is_percent)) = undecorated(&text) else { return [None; 2] };
    ['.', ','].map(|mark| {
        let value = unsigned(bare, mark, is_percent)?;
        Some(if is_negative { -value } else { value })
    })
}

pub fn hexadecimal(text: &[u8]) -> Option<u64> {
    let [b'0', b'x' | b'X', rest @ ..] = text else { return None };
    // Longer ones are hashes and addresses.
    u64::from_str_radix(str::from_utf8(rest).ok()?, 16).ok().filter(|_| rest.len() <= 8)
}

/// Takes off a sign, a currency and a percent sign, each at most once and on either side.
fn undecorated(mut text: &str) -> Option<(&str, bool, bool)> {
    let is_currency = |letter| matches!(letter, '$' | '¢'..='¥' | '\u{20a0}'..='\u{20bf}' | '￥');
    let (mut is_negative, mut is_percent, mut has_currency) = (None, false, false);
    loop {
        text = text.trim();
        if text.starts_with(char::is_numeric) && text.ends_with(char::is_numeric) {
            break;
        }
        let minus = || {
            (text.strip_prefix(['-', '−', '–']))
                .or_else(|| text.strip_suffix(['-', '−']))
                .or_else(|| text.strip_prefix('(')?.strip_suffix(')'))
        };
        let currency = || {
            (CURRENCY_CODES.iter())
                .find_map(|code| text.strip_prefix(code).or_else(|| text.strip_suffix(code)))
                .or_else(|| text.strip_prefix(is_currency))
                .or_else(|| text.strip_suffix(is_currency))
        };
        if let (None, Some(rest)) = (is_negative, minus()) {
            (text, is_negative) = (rest, Some(true));
        } else if let (None, Some(rest)) = (is_negative, text.strip_prefix('+')) {
            (text, is_negative) = (rest, Some(false));
        } else if let (false, Some(rest)) = (is_percent, text.strip_suffix('%')) {
            (text, is_percent) = (rest, true);
        } else if let (false, Some(rest)) = (has_currency, currency()) {
            (text, has_currency) = (rest, true);
        } else {
            break;
        }
    }
    (!text.is_empty()).then_some((text, is_negative == Some(true), is_percent))
}

fn unsigned(text: &str, mark: char, is_percent: bool) -> Option<f64> {
    let mut ascii = SmallVec::<[u8; 32]>::new();
    let mut groups = Groups::default();
    let mut is_whole_part = true;
    for letter in text.chars() {
        let letter = match letter {
            '０'..='９' | '．' | '，' => char::from_u32(letter as u32 - 0xfee0)?,
            _ => letter,
        };
        match letter {
            '0'..='9' => groups.digits += usize::from(is_whole_part),
            'e' | 'E' => is_whole_part = false,
            '+' | '-' if matches!(ascii.last(), Some(b'e' | b'E')) => {}
            _ if letter == mark => is_whole_part = false,
            '.' | ',' | ' ' | '\'' | '’' | '\u{a0}' | '\u{2009}' | '\u{202f}' if is_whole_part => {
                groups.close(letter).filter(|()| ascii.first() != Some(&b'0'))?;
                continue;
            }
            _ => return None,
        }
        ascii.push(if letter == mark { b'.' } else { letter as u8 });
    }
    if is_percent {
        ascii.extend(*b"e-2");
    }
    plain(&ascii).filter(|_| groups.separator.is_none() || groups.digits == 3)
}

/// Follows the groups of a whole part: threes, or India's twos and a three.
#[derive(Default)]
struct Groups {
    separator: Option<char>,
    digits: usize,
}

impl Groups {
    fn close(&mut self, separator: char) -> Option<()> {
        let fits = match self.separator.replace(separator) {
            None => (1..=3).contains(&self.digits),
            Some(',') => separator == ',' && matches!(self.digits, 2 | 3),
            Some(before) => separator == before && self.digits == 3,
        };
        self.digits = 0;
        fits.then_some(())
    }
}
