//! Steps through the text of a time.

use super::numbers::digits;

/// The text that is left.
#[derive(Clone, Copy)]
pub struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    /// A decimal mark and its digits, in billionths.
    #[inline]
    pub fn fraction(&mut self) -> Option<i32> {
        self.eat(b".,")?;
        let run = self.run(u8::is_ascii_digit);
        let kept = &run[..run.len().min(9)];
        Some(digits(kept)? as i32 * 10i32.pow(9 - kept.len() as u32))
    }

    /// One or two digits.
    pub fn pair(&mut self) -> Option<i8> {
        let length = self.0.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count();
        Some(digits(self.0.split_off(..length)?)? as i8)
    }

    /// Which name comes next, whole or cut to three letters or more.
    pub fn name_in(&mut self, names: &[&str]) -> Option<usize> {
        let word = Some(self.run(u8::is_ascii_alphabetic)).filter(|word| word.len() >= 3)?;
        let begins = |name: &&str| {
            name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        names.iter().position(begins)
    }

    /// Moves on only if `read` succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut next = *self;
        read(&mut next).inspect(|_| *self = next)
    }

    #[inline(always)]
    pub fn run(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (run, rest) = self.0.split_at(self.0.iter().take_while(|byte| belongs(byte)).count());
        self.0 = rest;
        run
    }

    #[inline(always)]
    pub fn skip(&mut self, any_of: &[u8]) -> &'a [u8] {
        self.run(|byte| any_of.iter().any(|one| one == byte))
    }

    #[inline(always)]
    pub fn eat(&mut self, one_of: &[u8]) -> Option<u8> {
        self.0.first().filter(|&byte| one_of.iter().any(|one| one == byte))?;
        self.0.split_off_first().copied()
    }
}
