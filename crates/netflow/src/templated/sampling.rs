//! Sampling rates: reading them, remembering them, and finding the one for each record.

use flowsift_flow::Record;

use super::field::Field::{self, *};
use super::memory::Memory;
use super::template::Values;
use super::waiting::Waiting;
use super::{MEBIBYTE, Origin, Stream};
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

#[derive(Default)]
pub struct Sampling {
    /// `None` for a sampler that we have stopped waiting for.
    rates: Memory<Key, Option<Rate>, { 16 * MEBIBYTE }>,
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

#[derive(Clone, Copy)]
enum Finding {
    Known(Option<Rate>),
    Awaited(u64),
    GivenUp,
}

impl Sampling {
    /// Takes note of the rate in an options record, if it has one.
    pub fn learn(&mut self, origin: Origin, values: &Values<'_>, output: &mut Output<'_>) {
        let Some(rate) = stated_rate(values) else { return };
        let mut remember = |key, counts: &mut Counts| {
            let evicted = self.rates.insert(key, origin.day(), Some(rate), 0);
            counts.add(Cause::EvictedDefinition, evicted);
        };
        let samplers = samplers(values);
        for id in samplers.into_iter().flatten() {
            remember((Scope::Sampler(id), origin.stream), output.counts);
            remember(shared(id, origin.stream), output.counts);
            while let Some((record, _)) = self.unscaled.pop(shared(id, origin.stream)) {
                output.push(scaled(record, Some(rate)));
            }
        }
        if samplers != [None; 2] {
            return;
        }
        if let Some(id) = values.number(TemplateId) {
            return remember((Scope::Template(id), origin.stream), output.counts);
        }
        if let Some(index) = values.number(Interface) {
            remember((Scope::Interface(index), origin.stream), output.counts);
            self.has_interface_rates = true;
        }
        // Also after an interface: softflowd names one, and means all that it exports.
        remember((Scope::Domain, origin.stream), output.counts);
    }

    /// Scales a record and hands it on, or holds it while its sampler's rate may yet come.
    #[inline]
    pub fn emit(
        &mut self,
        (origin, template_id): (Origin, u16),
        (record, values): (Record, &Values<'_>),
        last: &mut LastRate,
        output: &mut Output<'_>,
    ) {
        if let Some(rate) = stated_rate(values) {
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
            Finding::Awaited(id) => {
                self.hold(shared(id, origin.stream), record, origin, output);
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

    fn find(&mut self, origin: Origin, template_id: u16, selection: Selection) -> Finding {
        let stream = origin.stream;
        let samplers = selection.samplers.into_iter().flatten();
        let by_sampler =
            samplers.clone().flat_map(|id| [(Scope::Sampler(id), stream), shared(id, stream)]);
        let keys = by_sampler
            .chain([(Scope::Template(template_id.into()), stream)])
            .chain(selection.interface.map(|index| (Scope::Interface(index), stream)))
            .chain([(Scope::Domain, stream), (Scope::Domain, stream.whole_exporter())]);

        let mut finding = { samplers }.next().map_or(Finding::Known(None), Finding::Awaited);
        for key in keys {
            match origin.recall(&mut self.rates, key) {
                Some(None) => finding = Finding::GivenUp,
                Some(rate) => return Finding::Known(rate),
                None => {}
            }
        }
        finding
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
        let evicted = latest.map_or(0, |origin| self.rates.insert(key, origin.day(), None, 0));
        output.counts.add(Cause::EvictedDefinition, evicted);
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
#[inline]
fn samplers(values: &Values<'_>) -> [Option<u64>; 2] {
    let id = |field| values.number(field).filter(|&id| id != 0);
    [id(SamplerId), id(SelectorId)]
}

#[inline]
fn stated_rate(values: &Values<'_>) -> Option<Rate> {
    let one_in = |field| Rate::one_in(values.number(field)?);
    let then_skip = |interval: Field, space: Field| {
        let interval = values.number(interval)?;
        Rate::new(interval, interval.checked_add(values.number(space)?)?)
    };
    one_in(SamplerInterval)
        .or_else(|| one_in(SamplingInterval))
        .or_else(|| Rate::new(values.number(SampleSize)?, values.number(Population)?))
        .or_else(|| then_skip(PacketInterval, PacketSpace))
        .or_else(|| then_skip(TimeInterval, TimeSpace))
        // With no space given, exporters mean one packet in so many.
        .or_else(|| one_in(PacketInterval))
        .or_else(|| rate_of_probability(values.bytes(Probability)?))
}

fn rate_of_probability(bytes: &[u8]) -> Option<Rate> {
    // Fine enough for any rate, and coarse enough to round away the error of a short float.
    const PRECISION: u64 = 1000;
    let short = || bytes.as_array().map(|&bytes| f32::from_be_bytes(bytes).into());
    let probability = bytes.as_array().map(|&bytes| f64::from_be_bytes(bytes)).or_else(short)?;
    let seen = (PRECISION as f64 / probability).round();
    Rate::new(PRECISION, seen as u64).filter(|_| probability > 0.0)
}
