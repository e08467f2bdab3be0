//! Numbers in the narrowest type that holds them exactly. Filling fresh memory is a large part
//! of loading a table, and most columns need far fewer than 8 bytes.

use super::Summary;

#[derive(Debug)]
pub(super) enum Packed {
    Same(f64, usize),
    U8(Box<[u8]>),
    U16(Box<[u16]>),
    I32(Box<[i32]>),
    F64(Box<[f64]>),
}

impl Default for Packed {
    fn default() -> Self {
        Self::Same(f64::NAN, 0)
    }
}

impl Packed {
    pub fn from_numbers(values: &[f64], summary: Option<Summary>) -> Self {
        // The low bits of a small whole number plus this are the number. Unlike `as`, it vectorises.
        let bits = |value: &f64| (value + (3u64 << 51) as f64).to_bits();
        let Some(Summary { count, min, max, is_whole, .. }) = summary else {
            return Self::Same(f64::NAN, values.len());
        };
        let has_gaps = count < values.len() as u64;
        let fits = |low: f64, high: f64| is_whole && !has_gaps && low <= min && max <= high;
        match () {
            _ if min == max && !has_gaps => Self::Same(min, values.len()),
            _ if fits(0.0, 255.0) => Self::U8(values.iter().map(|it| bits(it) as u8).collect()),
            _ if fits(0.0, 65535.0) => Self::U16(values.iter().map(|it| bits(it) as u16).collect()),
            _ if fits(i32::MIN.into(), i32::MAX.into()) => {
                Self::I32(values.iter().map(|it| bits(it) as i32).collect())
            }
            _ => Self::F64(values.into()),
        }
    }

    pub fn from_codes(codes: &[u32], largest: usize) -> Self {
        match largest {
            ..256 => Self::U8(codes.iter().map(|&code| code as u8).collect()),
            256..65_536 => Self::U16(codes.iter().map(|&code| code as u16).collect()),
            _ => Self::I32(codes.iter().map(|&code| code as i32).collect()),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Same(_, length) => *length,
            Self::U8(values) => values.len(),
            Self::U16(values) => values.len(),
            Self::I32(values) => values.len(),
            Self::F64(values) => values.len(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        match self {
            Self::Same(value, _) => *value,
            Self::U8(values) => values[index].into(),
            Self::U16(values) => values[index].into(),
            Self::I32(values) => values[index].into(),
            Self::F64(values) => values[index],
        }
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|index| self.get(index))
    }
}
