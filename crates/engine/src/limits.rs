//! What weakens a verdict.

use flowsift_detect::Assessment;
use flowsift_flow::{Nanos, SECOND};
use flowsift_ingest::{Intake, Warning};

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
    /// A capture was cut off or damaged.
    Incomplete,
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
    let is_incomplete =
        |warning: &Warning| matches!(warning, Warning::CutOff { .. } | Warning::Damaged { .. });
    let undecoded =
        intake.packets.skipped().filter(|(cause, _)| cause.is_loss()).map(|(_, count)| count).sum();
    let limits = [
        (has_flows && timeline.observed < LONG_ENOUGH)
            .then_some(Limit::TooShort { observed: timeline.observed }),
        seen.one_sided_share().map(|share| Limit::OneSided { share }),
        (timeline.jumps > 0).then_some(Limit::ClockJumps { count: timeline.jumps }),
        (has_flows && !assessment.has_population)
            .then_some(Limit::FewHosts { clients: seen.clients }),
        intake.warnings.iter().any(is_incomplete).then_some(Limit::Incomplete),
        (undecoded > 0).then_some(Limit::Undecoded { packets: undecoded }),
        (seen.forgotten > 0).then_some(Limit::Forgotten { channels: seen.forgotten }),
    ];
    limits.into_iter().flatten().collect()
}
