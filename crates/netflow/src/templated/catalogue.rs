//! The templates that exporters have defined and not withdrawn.

use std::sync::Arc;

use super::MEBIBYTE;
use super::memory::Memory;
use super::message::Subject;
use super::origin::{Origin, Stream};
use super::template::Template;
use crate::{Cause, Counts};

#[derive(Default)]
pub struct Catalogue {
    templates: Memory<(u16, Stream), Defined, { 64 * MEBIBYTE }>,
    /// When all of a stream's templates were last withdrawn. Marking that costs the same however
    /// many there are.
    withdrawals: Memory<(Subject, Stream), u64, MEBIBYTE>,
    next_serial: u64,
}

#[derive(Clone)]
struct Defined {
    template: Arc<Template>,
    serial: u64,
}

impl Catalogue {
    pub fn define(
        &mut self,
        origin: Origin,
        id: u16,
        template: Arc<Template>,
        counts: &mut Counts,
    ) {
        let (bytes, defined) = (template.memory(), Defined { template, serial: self.next_serial });
        self.next_serial += 1;
        let evicted = self.templates.insert((id, origin.stream), origin.day(), defined, bytes);
        counts.add(Cause::EvictedDefinition, evicted);
    }

    pub fn withdraw(&mut self, origin: Origin, id: u16) {
        self.templates.remove((id, origin.stream), origin.day());
    }

    pub fn withdraw_all(&mut self, origin: Origin, subject: Subject, counts: &mut Counts) {
        let key = (subject, origin.stream);
        let evicted = self.withdrawals.insert(key, origin.day(), self.next_serial, 0);
        counts.add(Cause::EvictedDefinition, evicted);
    }

    pub fn current(&mut self, origin: Origin, id: u16) -> Option<Arc<Template>> {
        let defined = self.templates.current((id, origin.stream), origin.day())?;
        self.unless_withdrawn(origin, defined)
    }

    /// The definition closest in time, which may be another exporter's or out of date.
    pub fn nearest(&self, origin: Origin, id: u16) -> Option<Arc<Template>> {
        self.unless_withdrawn(origin, self.templates.nearest((id, origin.stream), origin.day())?)
    }

    fn unless_withdrawn(&self, origin: Origin, defined: Defined) -> Option<Arc<Template>> {
        let key = (defined.template.subject, origin.stream);
        let withdrawal = self.withdrawals.nearest(key, origin.day());
        withdrawal.is_none_or(|serial| serial <= defined.serial).then_some(defined.template)
    }
}
