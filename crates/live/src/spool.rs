//! Writes lines on a thread of its own, so that a reader who pauses or a disk that is full holds
//! up nothing else. A write that fails is tried again.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::{lock, spawn};

/// A pipe takes this much whole or not at all.
const PIECE: usize = 4096;
const RETRY: Duration = Duration::from_millis(500);
/// At the end, a reader who takes nothing for this long is left.
const PATIENCE: Duration = Duration::from_secs(5);

type Out = Box<dyn Write + Send>;

/// To be flushed between lines only.
pub struct Spool {
    unsent: Vec<u8>,
    shared: Arc<(Mutex<Queue>, Condvar)>,
}

#[derive(Default)]
struct Queue {
    /// Each is whole lines.
    pieces: VecDeque<Arc<[u8]>>,
    bytes: usize,
    /// Since when the first piece has waited.
    since: Option<Instant>,
    /// Some of the first piece has been written.
    is_torn: bool,
    fault: Option<(ErrorKind, String)>,
    next_out: Option<Out>,
    is_closed: bool,
}

impl Spool {
    pub fn new(out: impl Write + Send + 'static) -> io::Result<Self> {
        let shared = Arc::<(Mutex<Queue>, Condvar)>::default();
        let own = shared.clone();
        spawn("results", move || drain(&own.0, &own.1, Box::new(out)))?;
        Ok(Self { unsent: Vec::new(), shared })
    }

    /// Lines that are still to be written go to `out`.
    pub fn redirect(&self, out: impl Write + Send + 'static) {
        lock(&self.shared.0).next_out = Some(Box::new(out));
    }

    /// The bytes that have been flushed, and not yet written.
    pub fn waiting(&self) -> usize {
        lock(&self.shared.0).bytes
    }

    /// Whether nothing has been taken for some seconds.
    pub fn is_stalled(&self) -> bool {
        lock(&self.shared.0).since.is_some_and(|since| since.elapsed() >= PATIENCE)
    }

    /// Why the last write failed, until one succeeds.
    pub fn fault(&self) -> Option<io::Error> {
        lock(&self.shared.0).fault.clone().map(|(kind, text)| io::Error::new(kind, text))
    }

    /// Drops what has not been flushed, and gives the number of its lines.
    pub fn discard(&mut self) -> u64 {
        self.unsent.drain(..).filter(|&byte| byte == b'\n').count() as u64
    }

    /// Until all is written, or writing has come to a halt.
    pub fn wait(&self, longest: Duration) {
        let start = Instant::now();
        while self.waiting() > 0
            && start.elapsed() < longest
            && !self.is_stalled()
            && self.fault().is_none()
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// What is still to be written, on lines of its own.
    pub fn unwritten(&self) -> String {
        let queue = lock(&self.shared.0);
        let pieces = queue.pieces.iter().map(|piece| String::from_utf8_lossy(piece));
        queue.is_torn.then_some("\n".into()).into_iter().chain(pieces).collect()
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unsent.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let (mut rest, mut queue) = (&self.unsent[..], lock(&self.shared.0));
        while !rest.is_empty() {
            let last_line = memchr::memrchr(b'\n', &rest[..rest.len().min(PIECE)]);
            let end = last_line.or_else(|| memchr::memchr(b'\n', rest));
            let piece;
            (piece, rest) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
            queue.pieces.push_back(piece.into());
            queue.bytes += piece.len();
            queue.since.get_or_insert_with(Instant::now);
        }
        self.shared.1.notify_one();
        self.unsent.clear();
        Ok(())
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        lock(&self.shared.0).is_closed = true;
        self.shared.1.notify_one();
    }
}

fn drain(queue: &Mutex<Queue>, filled: &Condvar, mut out: Out) {
    let mut written = 0;
    loop {
        let is_idle = |queue: &mut Queue| queue.pieces.is_empty() && !queue.is_closed;
        let mut held =
            filled.wait_while(lock(queue), is_idle).unwrap_or_else(PoisonError::into_inner);
        let Some(piece) = held.pieces.front().filter(|_| !held.is_closed).cloned() else { return };
        if let Some(next) = held.next_out.take() {
            // It may be the same file, and then the torn line has to end.
            let ending: &[u8] = if written > 0 { b"\n" } else { b"" };
            (out, written) = (next, 0);
            held.is_torn = out.write_all(ending).is_err();
        }
        drop(held);

        let outcome = match &piece[written..] {
            [] => out.flush().map(|()| None),
            rest => out.write(rest).and_then(|count| {
                (count > 0).then_some(Some(count)).ok_or(ErrorKind::WriteZero.into())
            }),
        };
        let mut held = lock(queue);
        match outcome {
            Ok(Some(count)) => (written, held.is_torn) = (written + count, true),
            Ok(None) => {
                held.pieces.pop_front();
                held.bytes -= piece.len();
                held.since = held.pieces.front().map(|_| Instant::now());
                (written, held.is_torn, held.fault) = (0, false, None);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => {
                let is_slow = error.kind() == ErrorKind::WouldBlock;
                held.fault = (!is_slow).then(|| (error.kind(), error.to_string()));
                drop(held);
                std::thread::sleep(if is_slow { RETRY / 50 } else { RETRY });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What it holds, and how much it can.
    #[derive(Clone, Default)]
    struct Disk(Arc<Mutex<(Vec<u8>, usize)>>);

    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let (content, size) = &mut *lock(&self.0);
            match bytes.len().min(*size - content.len()) {
                0 => Err(ErrorKind::StorageFull.into()),
                room => content.write(&bytes[..room]),
            }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn goes_on_within_a_line_once_there_is_room() {
        let (disk, text) = (Disk::default(), "a line of results\n".repeat(1000));
        lock(&disk.0).1 = 5000;
        let mut spool = Spool::new(disk.clone()).unwrap();
        spool.write_all(text.as_bytes()).and_then(|()| spool.flush()).unwrap();
        spool.wait(Duration::MAX);
        assert_eq!(spool.fault().unwrap().kind(), ErrorKind::StorageFull);
        let unwritten = spool.unwritten();
        assert!(unwritten.starts_with("\na line") && unwritten.len() + 5000 > text.len());

        lock(&disk.0).1 = usize::MAX;
        while spool.waiting() > 0 {
            std::thread::sleep(RETRY / 10);
        }
        assert!(lock(&disk.0).0 == text.as_bytes() && spool.fault().is_none());
    }
}
