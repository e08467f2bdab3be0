//! Asks the detector for its incidents now and then, and tells which have changed.

use std::time::Instant;

use flowsift_detect::{Detector, Policy, Severity};
use flowsift_flow::{Flow, Meter, Nanos, SECOND};
use foldhash::HashMap;

use super::Event;
use super::instalments::Instalments;
use crate::Error;
use crate::judge::FlowJudge;

const SHORTEST_PAUSE: Nanos = SECOND;
/// Asking takes longer as the detector knows more, and may take one part in this many of the time.
const PAUSE_PER_EFFORT: Nanos = 10;

pub struct Incidents<'a> {
    policy: &'a Policy,
    detector: Detector,
    instalments: Instalments,
    judge: Option<FlowJudge<'a>>,
    has_new_flows: bool,
    due: Nanos,
    /// By id: the highest severity so far, and the severity and flows when last told.
    told: HashMap<u64, (Severity, (Severity, u64))>,
}

impl<'a> Incidents<'a> {
    pub fn new(policy: &'a Policy, judge: Option<FlowJudge<'a>>) -> Self {
        let (detector, instalments, told) = Default::default();
        Self { policy, detector, instalments, judge, has_new_flows: false, due: 0, told }
    }

    pub fn observe(&mut self, flows: &[Flow]) -> Result<(), Error> {
        self.has_new_flows |= !flows.is_empty();
        self.detector.observe(self.instalments.rest_of(flows).as_deref().unwrap_or(flows));
        self.judge.iter_mut().try_for_each(|judge| flows.iter().try_for_each(|it| judge.push(it)))
    }

    pub fn observe_open(&mut self, meter: &Meter, now: Nanos) {
        let parts = self.instalments.take_due(meter, now);
        self.has_new_flows |= !parts.is_empty();
        self.detector.observe(&parts);
    }

    pub fn report_if_due(&mut self, now: Nanos, events: &mut Vec<Event<'_>>) -> Result<(), Error> {
        // A model's flows wait for their turn, so it may have news when no flow has ended.
        if now >= self.due && (self.has_new_flows || self.judge.is_some()) {
            let start = Instant::now();
            self.judge.iter_mut().try_for_each(|judge| judge.catch_up(now))?;
            self.report(events)?;
            let effort = start.elapsed().as_nanos() as Nanos;
            self.due = now + SHORTEST_PAUSE.max(effort * PAUSE_PER_EFFORT);
        }
        Ok(())
    }

    pub fn report_all(&mut self, events: &mut Vec<Event<'_>>) -> Result<(), Error> {
        self.judge.iter_mut().try_for_each(|judge| judge.release(Nanos::MAX))?;
        self.report(events)
    }

    fn report(&mut self, events: &mut Vec<Event<'_>>) -> Result<(), Error> {
        let mut assessment = self.detector.assess(self.policy);
        self.judge.as_ref().map(|judge| judge.add_to(&mut assessment)).transpose()?;
        self.has_new_flows = false;
        let before = std::mem::take(&mut self.told);
        for incident in assessment.incidents {
            let (highest, last) = before.get(&incident.id).copied().unzip();
            let state = (incident.severity, incident.flows);
            self.told.insert(incident.id, (highest.unwrap_or(state.0).max(state.0), state));
            if last != Some(state) {
                let is_news = highest < Some(incident.severity);
                events.push(Event::Incident { incident: incident.into(), is_news });
            }
        }
        Ok(())
    }
}
