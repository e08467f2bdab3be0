//! Numbers as people read them.

/// `1,234,567`
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let mut text = String::new();
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 port`, `1,000 ports`
pub fn counted(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(value), if value == 1 { "" } else { "s" })
}

/// Large numbers in full but without a fraction, and others to about six digits.
pub fn number(value: f64) -> String {
    let (sign, size) = (if value < 0.0 { "-" } else { "" }, value.abs());
    match size {
        1e15.. => format!("{value:.3e}"),
        _ if size >= 1e3 || size.fract() == 0.0 => format!("{sign}{}", count(size.round() as u64)),
        ..1e-4 => format!("{value:.1e}"),
        _ => {
            let decimals = (5.0 - size.log10().floor().max(-1.0)) as usize;
            format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
        }
    }
}

/// With all its digits.
pub fn exact_number(value: f64) -> String {
    match value.to_string().split_once('.') {
        Some((_, fraction)) if value.abs() >= 1e3 => {
            format!("{}.{fraction}", number(value.trunc()))
        }
        Some(_) if value.abs() >= 1e-4 => value.to_string(),
        _ => number(value),
    }
}

/// Users' text, cut short for a sentence or a table.
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// `512 B`, `9.4 MB`
pub fn bytes(value: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|&(size, _)| value >= size * 0.9995) {
        Some((size, unit)) => format!("{} {unit}", short(value / size)),
        None => format!("{value:.0} B"),
    }
}

/// `40 ms`, `2.2 s`, `11 min`, `3 h`
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.001 => "under 1 ms".into(),
        ..1.0 => format!("{} ms", short(seconds * 1e3)),
        ..120.0 => format!("{} s", short(seconds)),
        ..7200.0 => format!("{} min", short(seconds / 60.0)),
        ..172_800.0 => format!("{} h", short(seconds / 3600.0)),
        _ => format!("{} days", short(seconds / 86_400.0)),
    }
}

/// Never rounds up to all or down to none.
pub fn percent(share: f64) -> String {
    let rounded = (share * 100.0).round();
    format!("{}%", if share > 0.0 && share < 1.0 { rounded.clamp(1.0, 99.0) } else { rounded })
}

/// `1.5%`, `0.012%`, `99.7%`
pub fn rate(share: f64) -> String {
    let decimals = (-1.0 - share.log10().floor()).clamp(1.0, 8.0) as usize;
    let text = format!("{:.decimals$}", share * 100.0);
    format!("{}%", text.trim_end_matches('0').trim_end_matches('.'))
}

/// `a, b and c`, or `a, b and 7 more`.
pub fn list(items: impl IntoIterator<Item = String>, total: u64) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    if total > items.len() as u64 {
        items.push(format!("{} more", count(total - items.len() as u64)));
    }
    joined(&items, "and")
}

/// `a, b or c`, with any `word` before the last.
pub(crate) fn joined(items: &[String], word: &str) -> String {
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {word} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

fn short(value: f64) -> String {
    if value < 9.95 {
        format!("{value:.1}").trim_end_matches(".0").into()
    } else {
        count(value.round() as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn read_naturally() {
        assert_eq!([count(0), count(999), count(1_234_567)], ["0", "999", "1,234,567"]);
        assert_eq!(
            [bytes(512.0), bytes(9_400_000.0), bytes(999_900.0)],
            ["512 B", "9.4 MB", "1 MB"]
        );
        assert_eq!([duration(0.04), duration(5.0), duration(665.0)], ["40 ms", "5 s", "11 min"]);
        assert_eq!([percent(0.997), percent(1.0), percent(0.001)], ["99%", "100%", "1%"]);
        assert_eq!(list(["a".into(), "b".into()], 9), "a, b and 7 more");
        assert_eq!(
            [0.0, 0.00012, 0.015, 0.997, 1.0].map(rate),
            ["0%", "0.012%", "1.5%", "99.7%", "100%"]
        );
        assert_eq!(list(["a".into()], 1), "a");
    }
}
