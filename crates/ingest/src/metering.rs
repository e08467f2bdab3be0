//! Runs reading, metering and whatever takes the flows, side by side.

use flowsift_flow::{Batch, DecodeCounts, Decoder, Flow, Harvest, Meter, Sequencer, Timeline};

use crate::{Captures, Error, Warning};

/// Large enough that threads seldom wait for each other, small enough to stay in the cache.
const FRAMES_PER_BATCH: usize = 32_768;

/// What was read, and what was not.
#[derive(Clone, Debug, Default)]
pub struct Intake {
    pub captures: usize,
    pub packets: DecodeCounts,
    pub timeline: Timeline,
    pub flows: u64,
    /// Flows ended early because the flow table was full.
    pub evicted: u64,
    pub warnings: Vec<Warning>,
}

/// Meters the captures, and gives `take` all the flows, in order, a batch at a time.
pub fn read_flows<E: From<Error> + Send>(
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
        captures: captures.count(),
        packets: decoder.counts().clone(),
        timeline: decoder.timeline(),
        flows,
        evicted: meter.evicted(),
        warnings: captures.warnings,
    })
}
