//! Runs reading, metering and whatever takes the flows, side by side.

use flowsift_flow::{Batch, Decoder, Flow, Harvest, Meter, Sequencer};

use crate::captures::Captures;
use crate::{Error, Intake};

/// Large enough that threads seldom wait for each other, small enough to stay in the cache.
const FRAMES_PER_BATCH: usize = 32_768;

/// Meters the captures, and gives `take` all the flows, in order, a batch at a time.
pub fn meter_captures<E: From<Error> + Send>(
    mut captures: Captures,
    mut meter: Meter,
    mut take: impl FnMut(&[Flow]) -> Result<(), E> + Send,
) -> Result<Intake, E> {
    let mut decoder = Decoder::default();
    let (mut filling, mut filled) = (Batch::default(), Batch::default());
    let (mut ended, mut flows) = (Harvest::default(), 0);
    let mut sequencer = Sequencer::default();
    let mut take = |harvest| {
        let ended = sequencer.order(harvest);
        flows += ended.len() as u64;
        take(&ended)
    };

    // Staying inside the pool spares each round a hand-over from the calling thread.
    rayon::scope(|_| {
        let mut more = true;
        while more {
            let (read, (taken, metered)) = rayon::join(
                || {
                    filling.clear();
                    captures.read(FRAMES_PER_BATCH, |frame| decoder.push(frame, &mut filling))
                },
                || rayon::join(|| take(std::mem::take(&mut ended)), || meter.process(&filled)),
            );
            taken?;
            (more, ended) = (read?, metered);
            std::mem::swap(&mut filling, &mut filled);
        }
        decoder.flush(&mut filled);
        take(ended)?;
        take(meter.process(&filled))?;
        take(meter.flush())
    })?;

    Ok(Intake {
        packets: decoder.counts().clone(),
        timeline: decoder.timeline(),
        flows,
        evicted: meter.evicted(),
        warnings: captures.warnings,
        ..Intake::default()
    })
}
