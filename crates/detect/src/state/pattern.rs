//! The timing and sizes that a channel's recent sessions have in common.

use flowsift_flow::protocol::UDP;
use flowsift_flow::{Nanos, SECOND, Summary};
use serde::{Deserialize, Serialize};

use crate::contact::{Contact, Outcome};
use crate::span::{Span, seconds_between};

/// Connections opened closer together than this belong to one check-in.
const CHECK_IN_SECONDS: f64 = 0.5;
/// Sizes that differ by no more than this count as the same, however small they are.
const SLACK_BYTES: f64 = 32.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Session {
    pub span: Span,
    /// Payload bytes sent, then received.
    pub bytes: [u32; 2],
    pub outcome: Outcome,
}

impl Session {
    pub fn new(contact: &Contact<'_>) -> Self {
        let volumes = [contact.sent, contact.received];
        let mut bytes = volumes.map(|volume| volume.payload_bytes.try_into().unwrap_or(u32::MAX));
        // A source with one total for both sides has a reply in it, of no known size.
        bytes[1] |= u32::from(!contact.knows_replies() && bytes[0] > 0);
        Self { span: contact.span, bytes, outcome: contact.outcome }
    }

    pub fn total_bytes(&self) -> f64 {
        f64::from(self.bytes[0]) + f64::from(self.bytes[1])
    }
}

/// Medians and quartiles throughout, so that a few odd sessions change nothing.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Pattern {
    /// Seconds from one session's start to the next.
    pub gap: f64,
    /// Seconds from one check-in to the next.
    pub period: f64,
    pub check_ins_per_session: f64,
    /// The spread of the periods: 0 for clockwork, about 0.65 for random arrivals.
    pub jitter: f64,
    /// Seconds that a session lasts.
    pub duration: f64,
    pub bytes: [f64; 2],
    /// The spread of the sizes, in the direction where it is larger.
    pub size_spread: f64,
    /// The bytes between the quartiles of what was sent.
    pub request_range: f64,
    pub failed_share: f64,
    /// The calls were packets of one flow, not flows of their own.
    pub is_within_flow: bool,
}

impl Pattern {
    /// `sessions` are in order of their start.
    pub fn of(sessions: &[Session]) -> Self {
        let starts = |pair: &[Session]| -> [Nanos; 2] { [pair[0].span.start, pair[1].span.start] };
        let gaps = || sessions.windows(2).map(starts).map(|[one, next]| seconds_between(one, next));
        let periods = || gaps().filter(|&gap| gap >= CHECK_IN_SECONDS);
        let period = Quartiles::of(periods());
        let sizes = [0, 1]
            .map(|side| Quartiles::of(sessions.iter().map(|session| session.bytes[side].into())));
        let share = |count: usize| count as f64 / sessions.len().max(1) as f64;
        Self {
            gap: Quartiles::of(gaps()).median,
            period: period.median,
            check_ins_per_session: share(periods().count() + 1),
            jitter: if periods().count() < 4 { 1.0 } else { period.spread() },
            duration: Quartiles::of(sessions.iter().map(|session| session.span.seconds())).median,
            bytes: [sizes[0].median, sizes[1].median],
            size_spread: sizes[0].size_spread().max(sizes[1].size_spread()),
            request_range: sizes[0].upper - sizes[0].lower,
            is_within_flow: false,
            failed_share: share(
                sessions.iter().filter(|session| session.outcome.is_failure()).count(),
            ),
        }
    }

    /// For a client that keeps one UDP socket, so that all its calls fall into one flow. The
    /// spreads come from standard deviations here, as the flow keeps no quartiles.
    pub fn within(contact: &Contact<'_>) -> Option<Self> {
        let [client, server] = &contact.flow.whole_statistics()?.sides;
        let period = client.gaps.mean()? / SECOND as f64;
        if contact.proto() != UDP || client.gaps.count() < 4 || period < 2.0 {
            return None;
        }
        let spread = |summary: &Summary| Some(0.85 * summary.std()? / summary.mean()?);
        let calls = contact.sent.packets as f64;
        Some(Self {
            gap: period,
            period,
            check_ins_per_session: calls,
            jitter: spread(&client.gaps)?,
            bytes: [contact.sent, contact.received]
                .map(|volume| volume.payload_bytes as f64 / calls),
            size_spread: spread(&client.sizes)?.max(spread(&server.sizes).unwrap_or(0.0)),
            failed_share: (1.0 - contact.received.packets as f64 / calls).max(0.0),
            is_within_flow: true,
            ..Self::default()
        })
    }

    /// Whether a session's sizes are within `tolerance` of the usual ones.
    pub fn resembles(&self, session: &Session, tolerance: f64) -> bool {
        let is_near = |(&bytes, usual): (&u32, f64)| {
            (f64::from(bytes) - usual).abs() <= usual * tolerance + SLACK_BYTES
        };
        session.outcome == Outcome::Served && session.bytes.iter().zip(self.bytes).all(is_near)
    }

    /// From 0 for random arrivals to 1 for clockwork.
    pub fn regularity(&self) -> f64 {
        (1.0 - self.jitter / 0.65).max(0.0)
    }

    /// How many sessions are open at once, on average.
    pub fn concurrency(&self) -> f64 {
        self.duration / self.gap.max(1e-6)
    }
}

pub struct Quartiles {
    lower: f64,
    pub median: f64,
    upper: f64,
}

impl Quartiles {
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: smallvec::SmallVec<[f64; 64]> = values.collect();
        values.sort_unstable_by(f64::total_cmp);
        let at = |quarters: usize| values.get(values.len() * quarters / 4).copied().unwrap_or(0.0);
        Self { lower: at(1), median: at(2), upper: at(3) }
    }

    fn spread(&self) -> f64 {
        (self.upper - self.lower) / (self.upper + self.lower).max(1e-9)
    }

    /// Measured against 2 kB at most, or a TLS handshake would hide how much the rest varies.
    fn size_spread(&self) -> f64 {
        ((self.upper - self.lower - SLACK_BYTES) / (self.upper + self.lower).clamp(1.0, 4000.0))
            .clamp(0.0, 1.0)
    }
}
