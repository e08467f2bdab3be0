//! Sorted entries in, finished flows out: paired, named, and each told once.

use flowsift_flow::{Clock, Flow, FlowKey, Nanos, Pairer, Recent, SECOND};

use crate::Intake;
use crate::entry::{Contents, Entry, Origin};
use crate::names::Names;

/// How many conversations are remembered, for their names and against repeats.
pub const REMEMBERED: usize = 200_000;
/// Two records of one conversation may disagree on its times by this much.
pub const CLOCK_SLACK: Nanos = 2 * SECOND;

/// An origin, and whether the flow was paired: EVE can list a conversation both ways.
type Teller = (Origin, bool);

pub struct Assembler {
    /// One for each origin, so that two accounts of a conversation are not added up.
    pairers: Vec<(Origin, Pairer)>,
    unused_pairer: Pairer,
    paired: Vec<Flow>,
    contents: Contents,
    finisher: Finisher,
}

impl Assembler {
    pub fn new(unused_pairer: Pairer, contents: Contents, intake: Intake) -> Self {
        let finisher = Finisher { names: None, told: None, clock: Clock::default(), intake };
        let mut assembler =
            Self { pairers: Vec::new(), unused_pairer, paired: Vec::new(), contents, finisher };
        assembler.expect(contents);
        assembler
    }

    /// Gets ready for entries of these kinds.
    pub fn expect(&mut self, contents: Contents) {
        self.contents.merge(contents);
        if self.contents.has_names {
            self.finisher.names.get_or_insert_with(Names::new);
        }
        if self.contents.may_repeat() {
            self.finisher.told.get_or_insert_with(|| Recent::new(REMEMBERED));
        }
    }

    #[inline]
    pub fn push(&mut self, origin: Origin, entry: Entry, flows: &mut Vec<Flow>) {
        match entry {
            Entry::Flow(flow) => {
                self.pair(flows, |_, pairer, paired| pairer.advance_to(flow.end, paired));
                self.finisher.finish((origin, false), flow, flows);
            }
            Entry::Record(record, source) => {
                if self.pairers.iter().all(|(other, _)| *other != origin) {
                    self.pairers.push((origin, self.unused_pairer.clone()));
                }
                self.pair(flows, |other, pairer, paired| match other == origin {
                    true => pairer.push(&record, source, paired),
                    false => pairer.advance_to(record.end, paired),
                });
            }
            Entry::Name { time, name, sighting } => {
                if let Some(names) = &mut self.finisher.names {
                    names.learn(time, name, sighting);
                }
            }
        }
    }

    pub fn flush(mut self, flows: &mut Vec<Flow>) -> Intake {
        self.pair(flows, |_, pairer, paired| pairer.flush(paired));
        let evicted: u64 = self.pairers().map(Pairer::evicted).sum();
        let Finisher { clock, mut intake, .. } = self.finisher;
        intake.evicted += evicted;
        intake.timeline.observed = clock.timeline.observed;
        intake.timeline.jumps = clock.timeline.jumps;
        intake
    }

    /// What `flows` gives of each pairer's, less those that were told in another way.
    pub fn untold<'a, I: Iterator<Item = Flow>>(
        &'a self,
        flows: impl Fn(&'a Pairer) -> I,
    ) -> impl Iterator<Item = Flow> {
        self.pairers.iter().flat_map(move |(origin, pairer)| {
            flows(pairer).filter(|flow| !self.finisher.was_told((*origin, true), flow))
        })
    }

    pub fn pairers(&self) -> impl Iterator<Item = &Pairer> {
        self.pairers.iter().map(|(_, pairer)| pairer)
    }

    pub fn intake(&self) -> &Intake {
        &self.finisher.intake
    }

    #[inline]
    pub fn pair(
        &mut self,
        flows: &mut Vec<Flow>,
        step: impl Fn(Origin, &mut Pairer, &mut Vec<Flow>),
    ) {
        for (origin, pairer) in &mut self.pairers {
            step(*origin, pairer, &mut self.paired);
            for flow in self.paired.drain(..) {
                self.finisher.finish((*origin, true), flow, flows);
            }
        }
    }
}

struct Finisher {
    /// `None` where no input names servers.
    names: Option<Names>,
    /// The teller and the times of each conversation's latest flow; `None` with one teller.
    told: Option<Recent<FlowKey, (Teller, Nanos, Nanos)>>,
    clock: Clock,
    intake: Intake,
}

impl Finisher {
    #[inline]
    fn finish(&mut self, teller: Teller, mut flow: Flow, flows: &mut Vec<Flow>) {
        if self.was_told(teller, &flow) {
            self.intake.repeated += 1;
            return;
        }
        if let Some(told) = self.told.as_mut().filter(|_| flow.source.timing.has_start()) {
            told.insert(flow.key(), (teller, flow.start, flow.end));
        }
        if let Some(names) = &mut self.names {
            names.give_to(&mut flow);
        }
        if flow.source.timing.has_start() {
            // Paired flows come late, which is no step back of the clock.
            let (first, last) = self.intake.timeline.range.unwrap_or_else(|| {
                self.clock.advance_to(flow.start);
                (flow.start, flow.end)
            });
            self.intake.timeline.range = Some((first.min(flow.start), last.max(flow.end)));
            self.clock.advance_to(last.max(flow.end));
        }
        self.intake.gaps.add(&flow);
        self.intake.flows += 1;
        flows.push(flow);
    }

    #[inline]
    fn was_told(&self, teller: Teller, flow: &Flow) -> bool {
        let told = self.told.as_ref().filter(|_| flow.source.timing.has_start());
        told.and_then(|told| told.get(&flow.key())).is_some_and(|&(earlier, start, end)| {
            earlier != teller
                && start.max(flow.start).saturating_sub(end.min(flow.end)) <= CLOCK_SLACK
        })
    }
}
