//! The codes of short texts met lately. Looking one up takes no branch on the text's length.

use crate::read::grid::Span;

const SLOTS: usize = 256;
const MAX_LENGTH: usize = 31;

/// A text padded with zeros, and its length in the last byte.
#[derive(Clone, Copy, Default)]
pub(super) struct Key([u64; 4]);

impl Key {
    /// `None` for a long text, and near the end of a block.
    #[inline(always)]
    pub fn new(text: &[u8], span: Span) -> Option<Self> {
        let (start, length) = (span.start as usize, span.end.wrapping_sub(span.start) as usize);
        let window: &[u8; 32] = text.get(start..start.checked_add(32)?)?.first_chunk()?;
        static MASKS: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
        let mask = MASKS.as_flattened()[1 + MAX_LENGTH.checked_sub(length)?..].as_chunks::<8>().0;
        let word =
            |at: usize| u64::from_le_bytes(window.as_chunks().0[at]) & u64::from_le_bytes(mask[at]);
        Some(Self([word(0), word(1), word(2), word(3) | (length as u64) << 56]))
    }

    #[inline(always)]
    fn slot(self) -> usize {
        let [a, b, c, d] = self.0;
        let mixed = a ^ b.rotate_left(13) ^ c.rotate_left(29) ^ d.rotate_left(11);
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
    }
}

pub(super) struct Recent {
    slots: Box<[(Key, u32, u32); SLOTS]>,
    /// Slots of earlier rounds count as empty.
    round: u32,
}

impl Default for Recent {
    fn default() -> Self {
        Self { slots: Box::new([Default::default(); SLOTS]), round: 1 }
    }
}

impl Recent {
    pub fn clear(&mut self) {
        match self.round.checked_add(1) {
            Some(next) => self.round = next,
            None => *self = Self::default(),
        }
    }

    #[inline(always)]
    pub fn code(&mut self, key: Key, look_up: impl FnOnce() -> u32) -> u32 {
        let (known, round, code) = &mut self.slots[key.slot()];
        let difference = known.0.iter().zip(key.0).fold(0, |bits, (a, b)| bits | (a ^ b));
        if difference != 0 || *round != self.round {
            (*known, *round, *code) = (key, self.round, look_up());
        }
        *code
    }
}
