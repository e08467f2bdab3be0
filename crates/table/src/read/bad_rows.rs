//! Rows that could not be read, and when there are too many to go on.

use super::ReadError;

const EXAMPLES: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BadRows {
    count: u64,
    examples: Vec<(u64, String)>,
}

impl BadRows {
    pub fn add(&mut self, line: u64, cause: impl ToString) {
        self.count += 1;
        if self.examples.len() < EXAMPLES {
            self.examples.push((line, cause.to_string()));
        }
    }

    /// Adds rows that come later in the file.
    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.examples.extend(other.examples);
        self.examples.truncate(EXAMPLES);
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// The line and cause of the first few.
    pub fn examples(&self) -> &[(u64, String)] {
        &self.examples
    }

    /// The verdict on a whole file. It fails if more than 5 rows and more than a tenth are bad,
    /// if more than 2 and most are, or if all are.
    pub fn check(&self, good_rows: u64) -> Result<(), ReadError> {
        let (bad, seen) = (self.count, self.count + good_rows);
        let are_many = (bad > 5 && bad * 10 > seen) || (bad > 2 && bad > good_rows) || bad == seen;
        match self.examples.first() {
            Some((line, cause)) if are_many => {
                Err(ReadError::ManyBadRows { bad, seen, line: *line, cause: cause.clone() })
            }
            _ => Ok(()),
        }
    }

    /// [`check`](Self::check) for part of a file. It waits for 100,000 bad rows, so that one
    /// damaged stretch near the start is weighed against the rest.
    pub fn check_so_far(&self, good_rows: u64) -> Result<(), ReadError> {
        if self.count < 100_000 { Ok(()) } else { self.check(good_rows) }
    }
}
