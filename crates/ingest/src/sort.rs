//! Puts packed entries in order of time, in bounded memory. Equal times keep their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use flowsift_flow::Nanos;
use rayon::prelude::*;

use crate::entry::{self, Contents, HEADER_BYTES, Packed};

/// About half a million rows.
const RUN_BYTES: usize = 32 << 20;
/// What is held of each run that the merge has reached.
const READ_BYTES: usize = 64 << 10;

/// Sorts what fits into memory, and writes it to a temporary file as one run when more comes.
pub struct Sorter {
    run_bytes: usize,
    pending: Vec<u8>,
    order: Vec<(Nanos, usize)>,
    spilled: Option<File>,
    /// Each with its first place.
    runs: Vec<(Nanos, Range<u64>)>,
    pub contents: Contents,
}

impl Default for Sorter {
    fn default() -> Self {
        Self::new(RUN_BYTES)
    }
}

impl Sorter {
    fn new(run_bytes: usize) -> Self {
        Self {
            run_bytes,
            pending: Vec::new(),
            order: Vec::new(),
            spilled: None,
            runs: Vec::new(),
            contents: Contents::default(),
        }
    }

    pub fn add(&mut self, entries: &Packed) -> io::Result<()> {
        if self.pending.len() + entries.bytes.len() > self.run_bytes {
            self.spill()?;
        }
        let mut offset = self.pending.len();
        for (place, entry) in entry::split(&entries.bytes) {
            self.order.push((place, offset));
            offset += entry.len();
        }
        self.pending.extend_from_slice(&entries.bytes);
        self.contents.merge(entries.contents);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Sorted> {
        let mut last =
            Run { unread: 0..0, buffer: Vec::with_capacity(self.pending.len()), position: 0 };
        let first_place = self.write_run(&mut last.buffer)?;
        let places = self.runs.iter().map(|(place, _)| *place).chain(first_place);
        let heads = places.enumerate().map(|(index, place)| Reverse((place, index))).collect();
        let on_disk = self.runs.into_iter().map(|(_, unread)| Run {
            unread,
            buffer: Vec::new(),
            position: 0,
        });
        Ok(Sorted { file: self.spilled, runs: on_disk.chain([last]).collect(), heads })
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = self.spilled.take().map_or_else(tempfile::tempfile, Ok)?;
        let start = self.runs.last().map_or(0, |(_, run)| run.end);
        let extent = start..start + self.pending.len() as u64;
        let mut out = BufWriter::with_capacity(4 * READ_BYTES, file);
        let first_place = self.write_run(&mut out)?;
        self.runs.extend(first_place.map(|place| (place, extent)));
        self.spilled = Some(out.into_inner()?);
        Ok(())
    }

    /// Empties what is pending into `out`, in order. Returns the first place.
    fn write_run(&mut self, out: &mut impl Write) -> io::Result<Option<Nanos>> {
        self.order.par_sort_unstable();
        let first_place = self.order.first().map(|(place, _)| *place);
        for (_, offset) in self.order.drain(..) {
            entry::split(&self.pending[offset..])
                .take(1)
                .try_for_each(|(_, entry)| out.write_all(entry))?;
        }
        self.pending.clear();
        Ok(first_place)
    }
}

struct Run {
    unread: Range<u64>,
    buffer: Vec<u8>,
    position: usize,
}

impl Run {
    /// The next entry, with its place.
    #[inline]
    fn peek(&mut self, file: &mut Option<File>) -> io::Result<Option<(Nanos, &[u8])>> {
        loop {
            let held = &self.buffer[self.position..];
            let wanted = entry::header(held).map_or(HEADER_BYTES, |(_, length)| length);
            match file {
                Some(file) if held.len() < wanted && !self.unread.is_empty() => {
                    self.refill(file)?
                }
                _ => return Ok(entry::split(&self.buffer[self.position..]).next()),
            }
        }
    }

    fn refill(&mut self, file: &mut File) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.position));
        let (held, more) =
            (self.buffer.len(), (self.unread.end - self.unread.start).min(READ_BYTES as u64));
        self.buffer.resize(held + more as usize, 0);
        file.seek(SeekFrom::Start(self.unread.start))?;
        self.unread.start += more;
        file.read_exact(&mut self.buffer[held..])
    }
}

/// Merges the runs.
pub struct Sorted {
    file: Option<File>,
    runs: Vec<Run>,
    heads: BinaryHeap<Reverse<(Nanos, usize)>>,
}

impl Sorted {
    /// Gives `take` the next packed entries, at most `count` of them. Returns whether any are left.
    pub fn read(
        &mut self,
        count: usize,
        mut take: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<bool> {
        for _ in 0..count {
            let Some(mut head) = self.heads.peek_mut() else { break };
            let Reverse((place, index)) = &mut *head;
            let run = &mut self.runs[*index];
            if let Some((_, entry)) = run.peek(&mut self.file)? {
                take(entry)?;
                run.position += entry.len();
            }
            match run.peek(&mut self.file)? {
                Some((next, _)) => *place = next,
                None => {
                    run.buffer = Vec::new();
                    PeekMut::pop(head);
                }
            }
        }
        Ok(!self.heads.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use flowsift_flow::{Flow, host_name};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::entry::Entry;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn matches_a_stable_sort_in_memory(
            blocks in prop::collection::vec(prop::collection::vec((-20..20i64, 0..900usize), 0..200), 0..12),
            run_bytes in 1..400_000usize,
        ) {
            let (mut sorter, mut expected) = (Sorter::new(run_bytes), Vec::new());
            for block in blocks {
                let mut packed = Packed::default();
                for (end, name_length) in block {
                    let flow = Flow {
                        server_name: Some(host_name(&vec![b'a'; name_length])),
                        ..Flow::between([1; 4].into(), [2; 4].into(), expected.len() as i64, end)
                    };
                    packed.push(0, &Entry::Flow(flow.clone()));
                    expected.push(flow);
                }
                sorter.add(&packed).unwrap();
            }
            expected.sort_by_key(|flow| flow.end);

            let (mut sorted, mut flows) = (sorter.finish().unwrap(), Vec::new());
            let mut take = |entry: &[u8]| {
                let Ok((0, Entry::Flow(flow))) = entry::unpack(entry) else { panic!("changed") };
                flows.push(flow);
                Ok(())
            };
            while sorted.read(7, &mut take).unwrap() {}
            prop_assert!(flows == expected);
        }
    }
}
