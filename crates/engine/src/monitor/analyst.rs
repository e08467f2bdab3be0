//! Takes flows without end, and tells now and then what is new.

use std::time::Instant;

use flowsift_detect::model::Model;
use flowsift_detect::{Detector, Digest, Incident, Policy, Severity, Share};
use flowsift_flow::{Flow, Meter, MeterSettings, Nanos, SECOND};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::calendar::Calendar;
use super::ledger::{Ledger, Occasion};
use super::namer::Namer;
use super::{Event, Naming};
use crate::judge::{Docket, FlowJudge};
use crate::learning::Caution;
use crate::{Error, Usage};

const SHORTEST_PAUSE: Nanos = SECOND;
/// Looking takes longer as the detector knows more, and may take one part in this many of the time.
const PAUSE_PER_EFFORT: Nanos = 20;
/// What has arrived is in the preview of open flows after this long.
const RIPENING: Nanos = 5 * SECOND;
/// Time for other shares to have their say on an incident.
const PROBATION: Nanos = 4 * SECOND;

/// Gives the flows that are still open, a batch at a time.
pub type Preview<'a> = &'a dyn Fn(&mut dyn FnMut(&[Flow]));

/// All that an analyst knows. It outlives a restart, and a change of model or policy.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    detector: Detector,
    ledger: Ledger,
    calendar: Calendar,
    docket: Docket,
    /// The fingerprint of the model that the docket is of.
    model: Option<[u8; 32]>,
    /// It has been looked at since it was read, and so lacks no flow that was open at a crash.
    #[serde(skip)]
    is_warm: bool,
}

impl Memory {
    pub fn of_share(share: Share) -> Self {
        Self { detector: Detector::of_share(share), ..Self::default() }
    }

    pub fn share(&self) -> Share {
        self.detector.share()
    }
}

/// What an analyst goes by.
#[derive(Clone, Copy)]
pub struct Brief<'a> {
    pub model: Option<&'a Model>,
    pub policy: &'a Policy,
    pub meter: MeterSettings,
    /// An open flow's application is named once the model is this sure.
    pub confidence: f32,
    /// How long traffic is remembered.
    pub history: Nanos,
}

impl<'a> Brief<'a> {
    /// The meter lists what `meter` asks for, and what the model needs.
    pub fn new(model: Option<&'a Model>, policy: &'a Policy, mut meter: MeterSettings) -> Self {
        let needs = model.map(Model::needs).unwrap_or_default();
        meter.first_packets = meter.first_packets.max(needs.packets);
        meter.per_second |= needs.seconds;
        Self { model, policy, meter, confidence: 0.5, history: 24 * 3600 * SECOND }
    }
}

/// How an analyst is doing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    /// At the last look, by severity from low to high.
    pub incidents: [u64; 3],
    pub allowed: u64,
    pub late_flows: u64,
    /// Channels that were dropped to save memory: by the detector, and among the model's suspects.
    pub forgotten: [u64; 2],
    /// The part of the detector's memory that is in use.
    pub fullness: f64,
    /// What the last look took.
    pub effort: Nanos,
}

pub struct Analyst<'a> {
    brief: Brief<'a>,
    memory: Memory,
    /// While there is one, it holds the docket.
    judge: Option<FlowJudge<'a>>,
    namer: Option<Namer<'a>>,
    due: Nanos,
    last_look: Nanos,
    /// Until a look after this time, there may be news.
    stirred_until: Nanos,
    standing: Standing,
    digest: Option<Digest>,
}

impl<'a> Analyst<'a> {
    pub fn new(brief: Brief<'a>, mut memory: Memory) -> Self {
        let Brief { model, policy, meter, confidence, .. } = brief;
        let namer = model.and_then(|model| Namer::new(model, policy, confidence));
        let model = model.filter(|_| namer.is_none());
        let (docket, fingerprint) =
            (std::mem::take(&mut memory.docket), model.map(Model::fingerprint));
        let judge = model.map(|model| {
            let mut judge = FlowJudge::new(model, policy, "live traffic".into(), meter);
            judge.share = memory.share();
            match memory.model == fingerprint {
                true => judge.docket = docket,
                false => judge.docket.waiting = docket.waiting,
            }
            judge
        });
        memory.model = fingerprint;
        let (due, last_look, stirred_until) = (0, 0, 1);
        let mut analyst = Self {
            brief,
            memory,
            judge,
            namer,
            due,
            last_look,
            stirred_until,
            standing: Standing::default(),
            digest: None,
        };
        analyst.standing = analyst.standing();
        analyst
    }

    pub fn into_memory(mut self) -> Memory {
        self.swap_docket();
        self.memory
    }

    pub fn with_memory<T>(&mut self, look: impl FnOnce(&Memory) -> T) -> T {
        self.swap_docket();
        let seen = look(&self.memory);
        self.swap_docket();
        seen
    }

    /// Takes flows that have ended. Gives their applications, if the model names any.
    pub fn observe(&mut self, flows: &[Flow], now: Nanos) -> Result<Vec<Naming<'a>>, Error> {
        if flows.is_empty() {
            return Ok(Vec::new());
        }
        self.stirred_until = self.stirred_until.max(now);
        self.memory.calendar.observe(flows, now);
        self.memory.detector.observe(flows);
        self.judge
            .iter_mut()
            .try_for_each(|judge| flows.iter().try_for_each(|it| judge.push(it)))?;
        Ok(self
            .namer
            .as_mut()
            .map(|namer| namer.name_ended(flows))
            .transpose()?
            .unwrap_or_default())
    }

    /// Notes that the open flows, or the digests of other shares, have changed.
    pub fn stir(&mut self, now: Nanos) {
        self.stirred_until = now + RIPENING;
    }

    /// `time` is the meter's.
    pub fn name_open(
        &mut self,
        meter: &Meter,
        time: Nanos,
        events: &mut Vec<Event<'a>>,
    ) -> Result<(), Error> {
        self.namer.iter_mut().try_for_each(|namer| namer.name_open(meter, time, events))
    }

    /// Tells what has changed, if it is time for a look. Open flows count as if they ended now.
    pub fn report_if_due(
        &mut self,
        now: Nanos,
        open: Preview<'_>,
        others: &[&Digest],
        events: &mut Vec<Event<'a>>,
    ) -> Result<(), Error> {
        if now < self.last_look {
            // The clock was set back.
            (self.last_look, self.due) = (0, 0);
        }
        if now < self.due {
            return Ok(());
        }
        self.due = now + SHORTEST_PAUSE;
        if let Some(judge) = &mut self.judge {
            let waiting = judge.docket.waiting.len();
            judge.catch_up(self.memory.calendar.latest(now))?;
            if judge.docket.waiting.len() < waiting {
                self.stirred_until = self.stirred_until.max(now);
            }
        }
        if self.last_look < self.stirred_until || self.memory.ledger.has_business(now) {
            self.report(now, false, open, others, events)?;
            self.due = now + SHORTEST_PAUSE.max(self.standing.effort * PAUSE_PER_EFFORT);
        }
        Ok(())
    }

    /// Tells all that is left. Flows may still be `open` elsewhere, at a sensor.
    pub fn report_all(
        &mut self,
        now: Nanos,
        open: Preview<'_>,
        others: &[&Digest],
        events: &mut Vec<Event<'a>>,
    ) -> Result<(), Error> {
        self.judge.iter_mut().try_for_each(|judge| judge.release(Nanos::MAX))?;
        self.report(now, true, open, others, events)
    }

    /// For the other shares, if there has been a look since the last was taken.
    pub fn take_digest(&mut self) -> Option<Digest> {
        self.digest.take()
    }

    pub fn standing(&self) -> Standing {
        let Memory { detector, calendar, .. } = &self.memory;
        let of_model = self.judge.as_ref().map_or(0, |judge| judge.docket.suspects.forgotten);
        let (forgotten, fullness) = ([detector.forgotten(), of_model], detector.fullness());
        Standing { late_flows: calendar.late, forgotten, fullness, ..self.standing }
    }

    pub fn cautions(&self) -> Vec<Caution> {
        self.judge.as_ref().map(FlowJudge::cautions).unwrap_or_default()
    }

    /// Of the flows that have ended, if the model names applications.
    pub fn usage(&self) -> Option<&Usage> {
        self.namer.as_ref().map(Namer::usage)
    }

    fn report(
        &mut self,
        now: Nanos,
        is_last: bool,
        open: Preview<'_>,
        others: &[&Digest],
        events: &mut Vec<Event<'a>>,
    ) -> Result<(), Error> {
        let (start, standing) = (Instant::now(), self.standing());
        let Memory { detector, ledger, calendar, is_warm, .. } = &mut self.memory;
        open(&mut |flows| detector.suppose(flows));
        let (mut assessment, digest) = detector.assess_with(self.brief.policy, others);
        detector.take_back();
        let is_attack =
            |it: &&Incident| it.severity >= Severity::Medium && calendar.is_onset(it.start);
        detector.suspect(assessment.incidents.iter().filter(is_attack));

        // Only this share knows of what its model adds.
        let share = detector.share();
        let foreign = assessment.incidents.iter().filter(|incident| !share.reports(incident));
        let foreign: HashSet<u64> = foreign.map(|incident| incident.id).collect();
        self.judge.as_ref().map(|judge| judge.add_to(&mut assessment)).transpose()?;
        assessment.incidents.retain(|incident| !foreign.contains(&incident.id));

        let mut incidents = [0; 3];
        assessment.incidents.iter().for_each(|incident| incidents[incident.severity as usize] += 1);
        let occasion = Occasion {
            now,
            is_last,
            probation: if share.is_whole() { 0 } else { PROBATION },
            horizon: calendar.horizon.unwrap_or(Nanos::MIN),
            has_evicted: !std::mem::replace(is_warm, true)
                || standing.forgotten != self.standing.forgotten,
        };
        ledger.enter(assessment.incidents, occasion, events);

        // Only after a look, so that nothing is forgotten untold when a backlog is read quickly.
        if let Some(horizon) = calendar.trim(self.brief.history) {
            detector.forget_before(horizon);
            self.judge.iter_mut().for_each(|judge| judge.docket.suspects.forget_before(horizon));
        }
        let (allowed, effort) = (assessment.allowed as u64, start.elapsed().as_nanos() as Nanos);
        self.standing = Standing { incidents, allowed, effort, ..standing };
        (self.digest, self.last_look) = (digest, now);
        Ok(())
    }

    fn swap_docket(&mut self) {
        if let Some(judge) = &mut self.judge {
            std::mem::swap(&mut judge.docket, &mut self.memory.docket);
        }
    }
}
