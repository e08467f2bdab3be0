//! The engine for a source without end, which shows some packets and counts the others.
//!
//! It meters, names and judges as a scan does, and tells what is new as time passes.

mod fitness;
mod incidents;
mod instalments;
mod namer;

use flowsift_detect::model::Model;
use flowsift_detect::{Incident, Policy};
use flowsift_flow::{
    Batch, Counted, Decoder, Flow, Frame, Harvest, Meter, MeterSettings, Nanos, Sequencer,
};

use crate::judge::FlowJudge;
use crate::{Error, Usage};
pub use fitness::Unfit;
use incidents::Incidents;
use namer::Namer;
pub use namer::Naming;

#[derive(Clone, Debug)]
pub enum Event<'a> {
    /// An open flow's application has become clear, has changed, or is in doubt again.
    Named(Flow, Option<Naming<'a>>),
    /// With its application, where there is a model for that.
    Ended(Flow, Option<Naming<'a>>),
    /// It is new, or has changed. It `is_news` if it was never so severe before.
    Incident { incident: Box<Incident>, is_news: bool },
}

pub struct Monitor<'a> {
    settings: MeterSettings,
    decoder: Decoder,
    batch: Batch,
    meter: Meter,
    sequencer: Sequencer,
    namer: Option<Namer<'a>>,
    incidents: Incidents<'a>,
}

impl<'a> Monitor<'a> {
    /// The meter lists what `settings` ask for, and what the model needs. An open flow is named
    /// once the model has this much `confidence`.
    pub fn new(
        model: Option<&'a Model>,
        policy: &'a Policy,
        mut settings: MeterSettings,
        confidence: f32,
    ) -> Result<Self, Error> {
        model.map(fitness::check).transpose()?;
        let needs = model.map(Model::needs).unwrap_or_default();
        settings.first_packets = settings.first_packets.max(needs.packets);
        settings.per_second |= needs.seconds;
        let namer = model.and_then(|model| Namer::new(model, policy, confidence));
        let judge = model.filter(|_| namer.is_none());
        let judge =
            judge.map(|model| FlowJudge::new(model, policy, "live traffic".into(), settings));
        Ok(Self {
            settings,
            decoder: Decoder::default(),
            batch: Batch::default(),
            meter: Meter::new(settings)?,
            sequencer: Sequencer::default(),
            namer,
            incidents: Incidents::new(policy, judge),
        })
    }

    pub fn settings(&self) -> MeterSettings {
        self.settings
    }

    pub fn see(&mut self, frame: Frame<'_>) {
        self.decoder.push(frame, &mut self.batch);
    }

    pub fn count(&mut self, counted: Counted) {
        self.batch.add_counted(counted);
    }

    /// Works through what it was given, and gives what is new by `now`.
    pub fn advance_to(&mut self, now: Nanos) -> Result<Vec<Event<'a>>, Error> {
        self.decoder.advance_to(now, &mut self.batch);
        let harvest = self.meter.process(&self.batch);
        self.batch.clear();
        let mut events = Vec::new();
        self.end(harvest, &mut events)?;
        if let Some(namer) = &mut self.namer {
            namer.name_open(&self.meter, now, &mut events)?;
        }
        self.incidents.observe_open(&self.meter, now);
        self.incidents.report_if_due(now, &mut events)?;
        Ok(events)
    }

    /// Ends every open flow.
    pub fn flush(&mut self) -> Result<Vec<Event<'a>>, Error> {
        self.decoder.flush(&mut self.batch);
        let mut events = Vec::new();
        for harvest in [self.meter.process(&self.batch), self.meter.flush()] {
            self.end(harvest, &mut events)?;
        }
        self.batch.clear();
        self.incidents.report_all(&mut events)?;
        Ok(events)
    }

    /// Of the flows that have ended, if the model names applications.
    pub fn usage(&self) -> Option<&Usage> {
        self.namer.as_ref().map(Namer::usage)
    }

    /// How many flows were ended early because too many were open.
    pub fn evicted(&self) -> u64 {
        self.meter.evicted()
    }

    fn end(&mut self, harvest: Harvest, events: &mut Vec<Event<'a>>) -> Result<(), Error> {
        let flows = self.sequencer.order(harvest);
        self.incidents.observe(&flows)?;
        let namings = self.namer.as_mut().map(|namer| namer.name_ended(&flows)).transpose()?;
        let mut namings = namings.into_iter().flatten();
        events.extend(flows.into_iter().map(|flow| Event::Ended(flow, namings.next())));
        Ok(())
    }
}
