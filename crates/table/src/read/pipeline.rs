//! Reads on one thread, parses on rayon's, and hands results over in order on the caller's.
//!
//! None of rayon's threads ever waits here, so both callbacks are free to use rayon themselves.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::sync::{Arc, Mutex};

use super::grid::{Grid, Wanted};
use super::{ReadError, Remarks};

/// Fills a grid with one block's rows.
pub(crate) type Job = Box<dyn FnOnce(&mut Grid) -> Result<(), ReadError> + Send>;

pub(crate) trait Source: Send {
    /// Does the part of the next block that has to be done in order. `buffer` is memory to reuse.
    fn next(&mut self, wanted: &Arc<Wanted>, buffer: Vec<u8>) -> Result<Option<Job>, ReadError>;
}

/// Things to use again, because fresh memory costs page faults.
#[derive(Default)]
pub(crate) struct Spares<T>(Mutex<Vec<T>>);

impl<T: Default> Spares<T> {
    pub fn take(&self) -> T {
        self.0.lock().ok().and_then(|mut spares| spares.pop()).unwrap_or_default()
    }

    pub fn put(&self, spare: T) {
        if let Ok(mut spares) = self.0.lock() {
            spares.push(spare);
        }
    }
}

pub(crate) fn run<T: Send, E: From<ReadError>>(
    mut source: Box<dyn Source>,
    wanted: Wanted,
    parse: impl Fn(&Grid) -> T + Sync,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<Remarks, E> {
    let wanted = &Arc::new(wanted);
    let (buffers, grids) = (&Spares::<Vec<u8>>::default(), Spares::<Grid>::default());
    let work = &|job: Job| {
        let mut grid = grids.take();
        grid.reset(wanted.names.len());
        job(&mut grid)?;
        let parsed = (parse(&grid), std::mem::take(&mut grid.remarks));
        buffers.put(std::mem::take(&mut grid.text));
        grids.put(grid);
        Ok::<_, ReadError>(parsed)
    };
    let (queue, in_order) = mpsc::sync_channel(2 * rayon::current_num_threads() + 2);
    rayon::in_place_scope(|pool| {
        std::thread::scope(|threads| {
            threads.spawn(move || {
                while let Some(job) = source.next(wanted, buffers.take()).transpose() {
                    let has_failed = job.is_err();
                    let (result, promise) = mpsc::sync_channel(1);
                    pool.spawn(move |_| drop(result.send(job.and_then(work))));
                    if queue.send(promise).is_err() || has_failed {
                        break;
                    }
                }
            });
            // Dropping the queue on an error is what stops the reading thread.
            let in_order = in_order;
            let mut remarks = Remarks::default();
            while let Some(result) = in_order.recv().ok().and_then(wait) {
                let (parsed, more) = result?;
                remarks.merge(more);
                take(parsed)?;
            }
            Ok(remarks)
        })
    })
}

/// A caller that is itself one of rayon's threads helps out, as it may be the only one.
fn wait<T>(promise: Receiver<T>) -> Option<T> {
    loop {
        match promise.try_recv() {
            Err(TryRecvError::Empty) if rayon::yield_now() == Some(rayon::Yield::Executed) => {}
            Err(_) => return promise.recv().ok(),
            Ok(result) => return Some(result),
        }
    }
}
