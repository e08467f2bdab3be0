//! Big-endian reading that knows its offset in the message.

use crate::error::{Fault, Malformed};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub rest: &'a [u8],
    pub offset: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, offset: 0 }
    }

    pub fn malformed(&self, fault: Fault) -> Malformed {
        Malformed { fault, offset: self.offset, template: None }
    }

    #[inline]
    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        Ok(self.part(length)?.rest)
    }

    /// A reader of the next `length` bytes.
    #[inline]
    pub fn part(&mut self, length: usize) -> Result<Self, Malformed> {
        if length > self.rest.len() {
            return Err(self.malformed(Fault::CutShort));
        }
        Ok(self.at_most(length))
    }

    /// A reader of the next `length` bytes, or of as many as there are.
    #[inline]
    pub fn at_most(&mut self, length: usize) -> Self {
        let (taken, rest) = self.rest.split_at(length.min(self.rest.len()));
        let part = Self { rest: taken, offset: self.offset };
        *self = Self { rest, offset: self.offset + taken.len() };
        part
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let array = *self.rest.first_chunk().ok_or(self.malformed(Fault::CutShort))?;
        self.at_most(N);
        Ok(array)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Malformed> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Malformed> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Malformed> {
        self.array().map(u32::from_be_bytes)
    }

    pub fn is_padding(&self) -> bool {
        is_zero(self.rest)
    }
}

pub fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}
