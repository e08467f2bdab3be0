//! Meters what a switch shows and counts, for an analyst.

use flowsift_detect::Policy;
use flowsift_detect::model::Model;
use flowsift_flow::{
    Batch, Counted, Decoder, Frame, Harvest, Meter, MeterSettings, Nanos, Sequencer,
};

use super::{Analyst, Brief, Event, Memory, REPLY_TIME, fitness};
use crate::{Error, Usage};

pub struct Monitor<'a> {
    settings: MeterSettings,
    decoder: Decoder,
    batch: Batch,
    has_traffic: bool,
    meter: Meter,
    sequencer: Sequencer,
    analyst: Analyst<'a>,
}

impl<'a> Monitor<'a> {
    /// The meter lists what `settings` ask for, and what the model needs. An open flow is named
    /// once the model has this much `confidence`.
    pub fn new(
        model: Option<&'a Model>,
        policy: &'a Policy,
        settings: MeterSettings,
        confidence: f32,
    ) -> Result<Self, Error> {
        model.map(fitness::check_for_switch).transpose()?;
        let brief = Brief { confidence, ..Brief::new(model, policy, settings) };
        Ok(Self {
            settings: brief.meter,
            decoder: Decoder::default(),
            batch: Batch::default(),
            has_traffic: false,
            meter: Meter::new(brief.meter)?,
            sequencer: Sequencer::default(),
            analyst: Analyst::new(brief, Memory::default()),
        })
    }

    pub fn settings(&self) -> MeterSettings {
        self.settings
    }

    pub fn see(&mut self, frame: Frame<'_>) {
        self.has_traffic = true;
        self.decoder.push(frame, &mut self.batch);
    }

    pub fn count(&mut self, counted: Counted) {
        self.has_traffic = true;
        self.batch.add_counted(counted);
    }

    /// Works through what it was given, and gives what is new by `now`.
    pub fn advance_to(&mut self, now: Nanos) -> Result<Vec<Event<'a>>, Error> {
        self.decoder.advance_to(now, &mut self.batch);
        let harvest = self.meter.process(&self.batch);
        self.batch.clear();
        if std::mem::take(&mut self.has_traffic) {
            self.analyst.stir(now);
        }
        let mut events = Vec::new();
        self.end(harvest, &mut events)?;
        let Self { meter, sequencer, analyst, .. } = self;
        analyst.name_open(meter, now, &mut events)?;
        analyst.report_if_due(
            now,
            &|take| sequencer.preview(meter, now - REPLY_TIME, take),
            &[],
            &mut events,
        )?;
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
        self.analyst.report_all(self.decoder.time(), &|_| (), &[], &mut events)?;
        Ok(events)
    }

    /// Of the flows that have ended, if the model names applications.
    pub fn usage(&self) -> Option<&Usage> {
        self.analyst.usage()
    }

    /// How many flows were ended early because too many were open.
    pub fn evicted(&self) -> u64 {
        self.meter.evicted()
    }

    fn end(&mut self, harvest: Harvest, events: &mut Vec<Event<'a>>) -> Result<(), Error> {
        let flows = self.sequencer.order(harvest);
        let namings = self.analyst.observe(&flows, self.decoder.time())?;
        events.extend(Event::ended(flows, namings));
        Ok(())
    }
}
