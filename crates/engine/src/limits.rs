//! What weakens a verdict.

use flowsift_detect::Assessment;
use flowsift_flow::{Nanos, SECOND};
use flowsift_ingest::{Gap, Intake, Warning};

/// In less time than this, a beacon with a period of minutes cannot repeat often enough.
const LONG_ENOUGH: Nanos = 1750 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    TooShort {
        observed: Nanos,
    },
    OneSided {
        share: f64,
    },
    ClockJumps {
        count: u64,
    },
    FewHosts {
        clients: u64,
    },
    /// An input was cut off or damaged, or had rows or exports that could not be read.
    Incomplete,
    /// Much of the input is from a source that does not show this.
    Lacks(Gap),
    Undecoded {
        packets: u64,
    },
    Forgotten {
        channels: u64,
    },
}

pub fn of(intake: &Intake, assessment: &Assessment) -> Vec<Limit> {
    let (timeline, seen) = (intake.timeline, assessment.seen);
    let has_flows = seen.flows > 0;
    let lost_exports = intake.exports.as_ref().is_some_and(|exports| {
        exports.partial_packets > 0 || exports.decoded.notes().any(|note| note.cause.is_loss())
    });
    let undecoded =
        intake.packets.skipped().filter(|(cause, _)| cause.is_loss()).map(|(_, count)| count).sum();
    let limits = [
        (has_flows && timeline.observed < LONG_ENOUGH)
            .then_some(Limit::TooShort { observed: timeline.observed }),
        seen.one_sided_share().map(|share| Limit::OneSided { share }),
        (timeline.jumps > 0).then_some(Limit::ClockJumps { count: timeline.jumps }),
        (has_flows && !assessment.has_population)
            .then_some(Limit::FewHosts { clients: seen.clients }),
        (lost_exports || intake.warnings.iter().any(Warning::is_loss)).then_some(Limit::Incomplete),
        (undecoded > 0).then_some(Limit::Undecoded { packets: undecoded }),
        (seen.forgotten > 0).then_some(Limit::Forgotten { channels: seen.forgotten }),
    ];
    limits.into_iter().flatten().chain(intake.gaps.common(intake.flows).map(Limit::Lacks)).collect()
}
