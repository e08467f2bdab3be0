//! Rates, times and the other values of a policy, as people write them.

use flowsift_detect::Severity;
use ipnet::IpNet;
use serde::Deserialize;

/// People leave the quotes off a number.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a value is text in quotes or a whole number, as in drop = \"10 min\""
)]
enum Written {
    Number(i64),
    Text(String),
}

impl Written {
    fn text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.trim().to_owned(),
        }
    }
}

macro_rules! values {
    ($($name:ident($inner:ty) = $parse:ident, $expected:literal;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
        #[serde(try_from = "Written")]
        pub struct $name(pub $inner);

        impl TryFrom<Written> for $name {
            type Error = String;

            fn try_from(written: Written) -> Result<Self, String> {
                let text = written.text();
                $parse(&text).map(Self).ok_or_else(|| format!("'{text}' is not {}", $expected))
            }
        }
    )*};
}

values! {
    Kilobits(u32) = kilobits, "a rate from 1 kbit/s up, such as \"2 Mbit/s\"";
    Seconds(u16) = seconds, "a time from 1 second to 18 hours, such as \"10 min\"";
    Dscp(u8) = dscp, "a DSCP from 0 to 63, or a name such as \"EF\", \"AF41\" or \"CS1\"";
    Level(Severity) = severity, "low, medium or high";
    Hosts(IpNet) = hosts, "an address, or a network such as \"192.0.2.0/24\"";
}

fn kilobits(text: &str) -> Option<u32> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let (scale, unit) = match unit.split_at_checked(1)? {
        ("k" | "K", rest) => (1.0, rest),
        ("m" | "M", rest) => (1e3, rest),
        ("g" | "G", rest) => (1e6, rest),
        _ => (1e-3, unit),
    };
    // Only the letter's case tells bits from bytes in the short forms.
    let bits = match (unit, &*unit.to_lowercase()) {
        ("bps" | "b/s", _) | (_, "bit" | "bit/s" | "bits/s") => 1.0,
        ("Bps" | "B/s", _) | (_, "byte/s" | "bytes/s") => 8.0,
        _ => return None,
    };
    let rate = number.trim().parse::<f64>().ok()? * scale * bits;
    (1.0..=u32::MAX.into()).contains(&rate).then_some(rate.round() as u32)
}

fn seconds(text: &str) -> Option<u16> {
    let with_unit = || Some(text.to_lowercase().parse::<jiff::SignedDuration>().ok()?.as_secs());
    text.parse().ok().or_else(with_unit)?.try_into().ok().filter(|&seconds| seconds > 0)
}

fn dscp(text: &str) -> Option<u8> {
    match *text.to_lowercase().as_bytes() {
        [b'e', b'f'] => Some(46),
        [b'c', b's', class @ b'0'..=b'7'] => Some((class - b'0') * 8),
        [b'a', b'f', class @ b'1'..=b'4', drop @ b'1'..=b'3'] => {
            Some((class - b'0') * 8 + (drop - b'0') * 2)
        }
        _ => text.parse().ok().filter(|&number| number < 64),
    }
}

fn severity(text: &str) -> Option<Severity> {
    let all = [Severity::Low, Severity::Medium, Severity::High];
    all.into_iter().find(|severity| severity.as_str().eq_ignore_ascii_case(text))
}

fn hosts(text: &str) -> Option<IpNet> {
    flowsift_flow::parse_network(text).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_read_in_any_usual_spelling_that_tells_bits_from_bytes() {
        for text in
            ["2 Mbit/s", "2mbit", "2 Mbps", "2000 kb/s", "0.25 MB/s", "2 MBIT/S", "2000000 bps"]
        {
            assert_eq!(kilobits(text), Some(2000), "{text}");
        }
        for text in ["2", "2M", "2 MBPS", "0 kbit/s", "-1 Mbit/s", "2,5 Mbit/s", "9999 Gbit/s", "é"]
        {
            assert_eq!(kilobits(text), None, "{text}");
        }
    }

    #[test]
    fn times_and_marks_are_read_by_number_or_name() {
        for text in ["600", "10m", "10 min", "10 Minutes", "600 s", "00:10:00"] {
            assert_eq!(seconds(text), Some(600), "{text}");
        }
        // To a switch, a timeout of 0 is for ever.
        assert_eq!(["0", "500ms", "19h", "-5s"].map(seconds), [None; 4]);
        let marks = ["EF", "af41", "CS1", "0", "64", "AF51"].map(dscp);
        assert_eq!(marks, [Some(46), Some(34), Some(8), Some(0), None, None]);
    }
}
