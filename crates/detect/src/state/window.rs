//! Activity in windows of five minutes.

use flowsift_flow::Nanos;
use serde::{Deserialize, Serialize};

use crate::contact::Contact;
use crate::span::{DAY, MINUTE, Span};

const LENGTH: Nanos = 5 * MINUTE;
const WINDOWS_A_DAY: u32 = (DAY / LENGTH) as u32;
/// In choosing the busiest window, this many bytes weigh as much as one flow.
const BYTES_PER_FLOW: f64 = 100_000.0;

/// A window opens with a flow, not on the clock, so that shifting a capture in time changes
/// nothing. `Extra` is whatever else its owner counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window<Extra> {
    opened: Nanos,
    pub span: Span,
    pub flows: u32,
    pub failures: u32,
    pub bytes_out: u64,
    pub bytes_in: u64,
    pub extra: Extra,
}

impl<Extra: Default> Window<Extra> {
    fn new(first: &Contact<'_>) -> Self {
        let (opened, span) = (first.span.end, first.span);
        Self {
            opened,
            span,
            flows: 0,
            failures: 0,
            bytes_out: 0,
            bytes_in: 0,
            extra: Extra::default(),
        }
    }

    pub fn load(&self) -> f64 {
        f64::from(self.flows) + (self.bytes_out as f64 + self.bytes_in as f64) / BYTES_PER_FLOW
    }
}

/// The open window, and the busiest before it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Windows<Extra> {
    current: Window<Extra>,
    busiest_closed: Option<Box<Window<Extra>>>,
    closed: u32,
    closed_load: f32,
}

impl<Extra: Default> Windows<Extra> {
    pub fn new(first: &Contact<'_>) -> Self {
        Self { current: Window::new(first), busiest_closed: None, closed: 0, closed_load: 0.0 }
    }

    pub fn add(&mut self, contact: &Contact<'_>) -> &mut Extra {
        if contact.span.end.abs_diff(self.current.opened) > LENGTH.unsigned_abs() {
            let finished = std::mem::replace(&mut self.current, Window::new(contact));
            self.closed = self.closed.saturating_add(1);
            self.closed_load += finished.load() as f32;
            if self.busiest_closed.as_ref().is_none_or(|busiest| finished.load() > busiest.load()) {
                self.busiest_closed = Some(Box::new(finished));
            }
        }
        let window = &mut self.current;
        window.span = window.span.join(contact.span);
        window.flows = window.flows.saturating_add(1);
        window.failures = window.failures.saturating_add(contact.outcome.is_failure().into());
        window.bytes_out = window.bytes_out.saturating_add(contact.sent.bytes);
        window.bytes_in = window.bytes_in.saturating_add(contact.received.bytes);
        &mut window.extra
    }

    /// The mean is kept, and follows the last day's windows.
    pub fn forget_before(&mut self, time: Nanos) {
        self.busiest_closed.take_if(|busiest| busiest.span.end < time);
        if self.closed > WINDOWS_A_DAY {
            self.closed_load *= WINDOWS_A_DAY as f32 / self.closed as f32;
            self.closed = WINDOWS_A_DAY;
        }
    }

    pub fn busiest(&self) -> &Window<Extra> {
        self.busiest_closed
            .as_deref()
            .filter(|closed| closed.load() >= self.current.load())
            .unwrap_or(&self.current)
    }

    pub fn count(&self) -> u32 {
        self.closed.saturating_add(1)
    }

    /// Whether the busiest window is much like the others, over half an hour or more.
    pub fn is_even(&self) -> bool {
        let mean = (f64::from(self.closed_load) + self.current.load()) / f64::from(self.count());
        self.count() >= 6 && self.busiest().load() < 2.5 * mean
    }
}
