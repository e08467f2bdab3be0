//! Remembers sampling rates, and finds the one for each record.

use flowsift_flow::Record;

use super::MEBIBYTE;
use super::field::Field::{Interface, SamplerId, SelectorId, TemplateId};
use super::memory::Memory;
use super::message::Subject;
use super::origin::{Origin, Stream};
use super::rate::{can_state_rate, stated_rate};
use super::template::{Template, Values};
use super::waiting::Waiting;
use crate::collector::Output;
use crate::normalise::{Rate, scaled};
use crate::{Cause, Counts};

/// What a rate was announced for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Sampler(u64),
    /// A sampler of any of the exporter's domains: line cards export the flows, and the route
    /// processor may export the options.
    SharedSampler(u64),
    Template(u64),
    Interface(u64),
    Domain,
}

type Key = (Scope, Stream);

#[derive(Clone, Copy)]
enum Finding {
    /// `None` where the exporter does not sample.
    Known(Option<Rate>),
    Awaited(Key),
    GivenUp,
}

#[derive(Default)]
pub struct Sampling {
    rates: Memory<Key, Finding, { 16 * MEBIBYTE }>,
    unscaled: Waiting<Key, (Record, Origin), { 16 * MEBIBYTE }>,
    has_interface_rates: bool,
}

/// The records of a set mostly share a rate, so the last one found is tried first.
#[derive(Default)]
pub struct LastRate(Option<(Selection, Finding)>);

/// What a record says about how it was sampled.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Selection {
    samplers: [Option<u64>; 2],
    interface: Option<u64>,
}

impl Sampling {
    /// An options template for the rate of a whole domain says that the rate is on its way.
    pub fn expect(&mut self, origin: Origin, template: &Template, counts: &mut Counts) {
        let key = (Scope::Domain, origin.stream);
        if template.subject == Subject::Options
            && can_state_rate(template)
            && ![SamplerId, SelectorId, TemplateId].into_iter().any(|field| template.has(field))
            && origin.recall(&mut self.rates, key).is_none()
        {
            self.remember(key, origin, Finding::Awaited(key), counts);
        }
    }

    /// Takes note of the rate in an options record, and releases the records that waited for it.
    pub fn learn(&mut self, origin: Origin, values: &Values<'_>, output: &mut Output<'_>) {
        if !can_state_rate(values.template) {
            return;
        }
        let (rate, stream) = (stated_rate(values), origin.stream);
        let mut announce = |key| {
            self.remember(key, origin, Finding::Known(rate), output.counts);
            while let Some((record, _)) = self.unscaled.pop(key) {
                output.push(scaled(record, rate));
            }
        };
        match (samplers(values), values.number(TemplateId), values.number(Interface)) {
            ([None, None], Some(id), _) => announce((Scope::Template(id), stream)),
            ([None, None], None, None) => announce((Scope::Domain, stream)),
            ([None, None], None, Some(index)) => {
                announce((Scope::Interface(index), stream));
                // softflowd names one interface, and means all that it exports.
                announce((Scope::Domain, stream));
                self.has_interface_rates = true;
            }
            (samplers, ..) => {
                for id in samplers.into_iter().flatten() {
                    announce((Scope::Sampler(id), stream));
                    announce(shared(id, stream));
                }
            }
        }
    }

    /// Scales a record and hands it on, or holds it while its rate may yet come.
    #[inline(always)]
    pub fn emit(
        &mut self,
        (origin, template_id): (Origin, u16),
        (record, values): (Record, &Values<'_>),
        last: &mut LastRate,
        output: &mut Output<'_>,
    ) {
        if can_state_rate(values.template)
            && let Some(rate) = stated_rate(values)
        {
            return output.push(scaled(record, Some(rate)));
        }
        let interface = self.has_interface_rates.then(|| values.number(Interface)).flatten();
        let selection = Selection { samplers: samplers(values), interface };
        let finding = match last.0 {
            Some((previous, finding)) if previous == selection => finding,
            _ => last.0.insert((selection, self.find(origin, template_id, selection))).1,
        };
        match finding {
            Finding::Known(rate) => output.push(scaled(record, rate)),
            Finding::GivenUp => emit_unscaled(record, output),
            Finding::Awaited(key) => {
                self.hold(key, record, origin, output);
                last.0 = None;
            }
        }
    }

    pub fn finish(&mut self, output: &mut Output<'_>) {
        while let Some((record, _)) = self.unscaled.oldest().and_then(|key| self.unscaled.pop(key))
        {
            emit_unscaled(record, output);
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.unscaled.oldest().is_some()
    }

    /// And waits for none of these rates again.
    pub fn give_up_all(&mut self, output: &mut Output<'_>) {
        while let Some(oldest) = self.unscaled.oldest() {
            self.give_up(oldest, output);
        }
    }

    fn find(&mut self, origin: Origin, template_id: u16, selection: Selection) -> Finding {
        let stream = origin.stream;
        let samplers = selection.samplers.into_iter().flatten();
        let by_sampler =
            samplers.clone().flat_map(|id| [(Scope::Sampler(id), stream), shared(id, stream)]);
        let keys = by_sampler
            .chain([(Scope::Template(template_id.into()), stream)])
            .chain(selection.interface.map(|index| (Scope::Interface(index), stream)))
            .chain([(Scope::Domain, stream), (Scope::Domain, stream.whole_exporter())]);

        let mut pending = None;
        for key in keys {
            match origin.recall(&mut self.rates, key) {
                Some(known @ Finding::Known(_)) => return known,
                finding => pending = pending.or(finding),
            }
        }
        let named = { samplers }.next().map(|id| Finding::Awaited(shared(id, stream)));
        pending.or(named).unwrap_or(Finding::Known(None))
    }

    fn remember(&mut self, key: Key, origin: Origin, finding: Finding, counts: &mut Counts) {
        counts.add(Cause::EvictedDefinition, self.rates.insert(key, origin.day(), finding, 0));
    }

    fn hold(&mut self, key: Key, record: Record, origin: Origin, output: &mut Output<'_>) {
        self.unscaled.push(key, origin.clock.exported, (record, origin), 0);
        if self.unscaled.is_overdue(key, origin.clock.exported) {
            self.give_up(key, output);
        }
        while self.unscaled.is_overfull()
            && let Some(oldest) = self.unscaled.oldest()
        {
            self.give_up(oldest, output);
        }
    }

    fn give_up(&mut self, key: Key, output: &mut Output<'_>) {
        let mut latest = None;
        while let Some((record, origin)) = self.unscaled.pop(key) {
            emit_unscaled(record, output);
            latest = Some(origin);
        }
        if let Some(origin) = latest {
            self.remember(key, origin, Finding::GivenUp, output.counts);
        }
    }
}

fn shared(sampler: u64, stream: Stream) -> Key {
    (Scope::SharedSampler(sampler), stream.whole_exporter())
}

fn emit_unscaled(record: Record, output: &mut Output<'_>) {
    output.counts.add(Cause::UnknownRate, 1);
    output.push(record);
}

/// Id 0 stands for no sampler in particular.
#[inline(always)]
fn samplers(values: &Values<'_>) -> [Option<u64>; 2] {
    let id = |field| values.number(field).filter(|&id| id != 0);
    [id(SamplerId), id(SelectorId)]
}
