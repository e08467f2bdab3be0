//! Reading fields from bytes that may end at any point.

use super::Skip;

#[inline]
pub fn array<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N], Skip> {
    after(bytes, at)?.first_chunk().copied().ok_or(Skip::CutShort)
}

#[inline]
pub fn u8_at(bytes: &[u8], at: usize) -> Result<u8, Skip> {
    bytes.get(at).copied().ok_or(Skip::CutShort)
}

#[inline]
pub fn u16_at(bytes: &[u8], at: usize) -> Result<u16, Skip> {
    array(bytes, at).map(u16::from_be_bytes)
}

#[inline]
pub fn u32_at(bytes: &[u8], at: usize) -> Result<u32, Skip> {
    array(bytes, at).map(u32::from_be_bytes)
}

#[inline]
pub fn after(bytes: &[u8], count: usize) -> Result<&[u8], Skip> {
    bytes.get(count..).ok_or(Skip::CutShort)
}

/// The first `count` bytes, or all there are.
#[inline]
pub fn up_to(bytes: &[u8], count: usize) -> &[u8] {
    &bytes[..count.min(bytes.len())]
}
