//! Writes on a thread of its own, so that a reader who pauses cannot hold up the policy or the exit.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

/// With this many bytes waiting, further lines are dropped.
const MOST_WAITING: usize = 64 << 20;
const PIECE: usize = 16 << 10;
/// At the end, a reader who takes nothing for this long is left.
const PATIENCE: Duration = Duration::from_secs(5);

/// To be flushed between lines only.
pub struct Spool {
    unsent: Vec<u8>,
    pieces: Sender<Vec<u8>>,
    /// The bytes and the lines that the thread has yet to write.
    waiting: Arc<[AtomicUsize; 2]>,
    outcome: Receiver<io::Result<()>>,
    dropped_lines: u64,
}

fn size(text: &[u8]) -> [usize; 2] {
    [text.len(), text.iter().filter(|&&byte| byte == b'\n').count()]
}

impl Spool {
    pub fn new(mut out: impl Write + Send + 'static) -> io::Result<Self> {
        let ((pieces, queue), (tell, outcome)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let waiting: Arc<[AtomicUsize; 2]> = Arc::default();
        let left = waiting.clone();
        let mut write = move |piece: &[u8]| {
            out.write_all(piece).and_then(|()| out.flush())?;
            left.iter().zip(size(piece)).for_each(|(left, done)| _ = left.fetch_sub(done, Relaxed));
            Ok(())
        };
        std::thread::Builder::new().name("results".into()).spawn(move || {
            tell.send(
                queue.into_iter().try_for_each(|text| text.chunks(PIECE).try_for_each(&mut write)),
            )
        })?;
        Ok(Self { unsent: Vec::new(), pieces, waiting, outcome, dropped_lines: 0 })
    }

    /// Gives the number of lines that the reader was too slow for.
    pub fn finish(self) -> io::Result<u64> {
        drop(self.pieces);
        loop {
            let before = self.waiting[0].load(Relaxed);
            match self.outcome.recv_timeout(PATIENCE) {
                Ok(outcome) => return outcome.map(|()| self.dropped_lines),
                Err(RecvTimeoutError::Timeout) if self.waiting[0].load(Relaxed) < before => {}
                Err(_) => return Ok(self.dropped_lines + self.waiting[1].load(Relaxed) as u64),
            }
        }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unsent.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.outcome.try_recv().unwrap_or(Ok(()))?;
        let text = std::mem::take(&mut self.unsent);
        let [bytes, lines] = size(&text);
        if self.waiting[0].load(Relaxed) >= MOST_WAITING {
            self.dropped_lines += lines as u64;
        } else if bytes > 0 {
            self.waiting
                .iter()
                .zip([bytes, lines])
                .for_each(|(all, new)| _ = all.fetch_add(new, Relaxed));
            // If the thread has ended, the next flush tells why.
            let _ = self.pieces.send(text);
        }
        Ok(())
    }
}
