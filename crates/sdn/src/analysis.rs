//! Works through what the controller sees: names it, judges it, acts on it, and writes it down.

use std::io::{self, Write};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use flowsift_detect::words::{duration, number};
use flowsift_engine::Error;
use flowsift_engine::monitor::{Event, Monitor, Telling};
use flowsift_flow::Nanos;
use flowsift_live::Spool;
use flowsift_report::live::{Ends, Lines};
use serde::Serialize;
use tokio::sync::mpsc::UnboundedSender;

use crate::delivery::Delivery;
use crate::network::Order;
use crate::policy::{Deed, Enforcer, Measure, Outcome};

use crate::{Notice, Recording, Totals};

/// With this many bytes waiting for their reader, further lines are dropped.
const MOST_WAITING: usize = 64 << 20;

pub struct Analysis<'a, 'm> {
    pub monitor: &'a mut Monitor<'m>,
    pub enforcer: Enforcer<'a>,
    pub orders: UnboundedSender<Order>,
    /// These two become `None` when they fail, as the network must not fail with them.
    pub lines: Option<Lines<Spool>>,
    pub recording: Option<Recording>,
    pub tell: &'a dyn Fn(&Notice),
    pub totals: Totals,
}

impl Analysis<'_, '_> {
    pub fn run(mut self, deliveries: Receiver<Delivery>) -> Result<Totals, Error> {
        let mut time = 0;
        for mut delivery in deliveries {
            let further =
                (delivery.further_notices > 0).then_some(Notice::Further(delivery.further_notices));
            delivery.notices.drain(..).chain(further).for_each(|notice| (self.tell)(&notice));
            delivery.frames().for_each(|frame| self.monitor.see(frame));
            delivery.counted.iter().for_each(|counted| self.monitor.count(*counted));
            time = delivery.time;
            let events = self.monitor.advance_to(time)?;
            self.record(&delivery, &events);
            self.publish(&events, time, true);
        }
        let events = self.monitor.flush()?;
        self.record(&Delivery::default(), &events);
        self.publish(&events, time, false);
        if let Some(Lines { out, .. }) = &self.lines {
            out.wait(Duration::MAX);
            self.totals.unwritten += out.unwritten().lines().count() as u64;
            out.fault().inspect(|error| self.give_up_lines(error));
        }
        Ok(Totals { evicted: self.monitor.evicted(), ..self.totals })
    }

    fn record(&mut self, delivery: &Delivery, events: &[Event<'_>]) {
        if let Some(recording) = &mut self.recording
            && let Err(error) = recording.add(delivery.frames(), events)
        {
            let name = format!("the recording in {}", recording.folder.display());
            (self.tell)(&Notice::Unwritable { name, cause: error.to_string() });
            self.recording = None;
        }
    }

    fn publish(&mut self, events: &[Event<'_>], now: Nanos, can_act: bool) {
        let consider =
            |event| if can_act { self.enforcer.consider(event, now) } else { Vec::new() };
        let deeds: Vec<Vec<Deed<'_>>> = events.iter().map(consider).collect();
        // This fails only when the controller is stopping.
        self.enforcer.orders.drain(..).for_each(|order| _ = self.orders.send(order));

        let count =
            |is_meant: fn(&&Event<'_>) -> bool| events.iter().filter(is_meant).count() as u64;
        self.totals.flows += count(|event| matches!(event, Event::Ended(..)));
        self.totals.incidents += count(|event| {
            matches!(event, Event::Incident { telling: Telling { before: None, .. }, .. })
        });
        let applied = deeds.iter().flatten().filter(|deed| deed.outcome == Outcome::Applied);
        self.totals.actions += applied.count() as u64;

        let Some(lines) = &mut self.lines else { return };
        let written = events.iter().zip(&deeds).try_for_each(|(event, deeds)| {
            lines.event(event, now)?;
            deeds.iter().try_for_each(|deed| write_deed(lines, event, deed, now))
        });
        if lines.out.waiting() >= MOST_WAITING {
            self.totals.unwritten += lines.out.discard();
        }
        if let Some(error) = written.and_then(|()| lines.out.flush()).err().or(lines.out.fault()) {
            self.give_up_lines(&error);
        }
    }

    fn give_up_lines(&mut self, error: &io::Error) {
        (self.tell)(&Notice::Unwritable { name: "results".into(), cause: error.to_string() });
        self.lines = None;
    }
}

#[derive(Serialize)]
struct ActionFields<'a> {
    rule: &'a str,
    action: &'a str,
    /// The queue, the DSCP, or the limit in kilobits a second.
    value: Option<u32>,
    seconds: Option<u16>,
    outcome: &'a str,
    #[serde(flatten)]
    ends: Ends,
}

fn write_deed(
    lines: &mut Lines<impl Write>,
    event: &Event<'_>,
    &Deed { rule, measure, seconds, outcome }: &Deed<'_>,
    now: Nanos,
) -> io::Result<()> {
    let (action, value, what) = match measure {
        Measure::Queue(queue) => ("queue", Some(queue), format!("queue {queue}")),
        Measure::Dscp(dscp) => ("dscp", Some(dscp.into()), format!("DSCP {dscp}")),
        Measure::Limit(rate) => {
            ("limit", Some(rate), format!("limit of {} kbit/s", number(rate.into())))
        }
        Measure::Drop => ("drop", None, "drop".into()),
    };
    let (outcome, remark) = match outcome {
        Outcome::Applied => ("applied", ""),
        Outcome::DryRun => ("dry-run", " (not done: a dry run)"),
        Outcome::Spared => ("never-block", " (not done: on the never-block list)"),
        Outcome::NoSource => ("no-source", " (not done: it has many sources)"),
    };
    let lasts = seconds.map(|it| format!(" for {}", duration(it.into()))).unwrap_or_default();
    let ends = Ends::of(event);
    let text = format!("{what}{lasts}, as {rule}: {}{remark}", ends.text());
    lines.line("action", now, &text, ActionFields { rule, action, value, seconds, outcome, ends })
}
