//! NetFlow v9 and IPFIX, whose records can be read only with what their exporter said before.

mod catalogue;
mod data;
mod field;
mod memory;
mod message;
mod origin;
mod rate;
mod record;
mod sampling;
mod template;
mod times;
mod waiting;

use std::net::IpAddr;
use std::sync::Arc;

use flowsift_flow::Nanos;
use smallvec::SmallVec;

use crate::collector::Output;
use crate::error::Malformed;
use crate::reader::Reader;
use crate::{Cause, MissingTemplate, Protocol, normalise};
use catalogue::Catalogue;
use data::DataReader;
use memory::days_around;
use message::{Content, Message, Subject};
pub use message::{is_plausible, length};
use origin::{DataSet, Origin, Stream};
use template::{Announcement, Template};
use times::ExportClock;
use waiting::Waiting;

const MEBIBYTE: usize = 1 << 20;

/// A template id in a stream, and the day on which it was needed.
type Awaited = (u16, Stream, i32);

/// The sets that a message brought or made readable.
type Readable<'a> = SmallVec<[(DataSet<'a>, Arc<Template>); 4]>;

#[derive(Default)]
pub struct Exporters {
    catalogue: Catalogue,
    data: DataReader,
    unread: Waiting<Awaited, DataSet<'static>, { 64 * MEBIBYTE }>,
}

impl Exporters {
    pub fn decode(
        &mut self,
        exporter: IpAddr,
        protocol: Protocol,
        message: Reader<'_>,
        received: Option<Nanos>,
        output: &mut Output<'_>,
    ) -> Result<(), Malformed> {
        let message = Message::read(protocol, message)?;
        let exported = normalise::export_time(message.seconds, received);
        let origin = Origin {
            stream: Stream { domain: message.domain, protocol, exporter },
            clock: ExportClock { exported, uptime: message.uptime },
        };
        let mut readable = Readable::new();
        let sorted = self.sort_sets(origin, message, &mut readable, output);
        let read = self.data.read_sets(&readable, output);
        while self.unread.is_overfull() {
            self.give_up_oldest(Cause::EvictedSet, output);
        }
        sorted.and(read)
    }

    pub fn finish(&mut self, output: &mut Output<'_>) {
        while self.unread.oldest().is_some() {
            self.give_up_oldest(Cause::NoTemplate, output);
        }
        self.data.sampling.finish(output);
    }

    /// For a template, and for a sampling rate.
    pub fn is_waiting(&self) -> [bool; 2] {
        [self.unread.oldest().is_some(), self.data.sampling.is_waiting()]
    }

    pub fn give_up_rates(&mut self, output: &mut Output<'_>) {
        self.data.sampling.give_up_all(output);
    }

    /// Learns a message's templates, and finds the template that was in force for each data set.
    fn sort_sets<'a>(
        &mut self,
        origin: Origin,
        mut message: Message<'a>,
        readable: &mut Readable<'a>,
        output: &mut Output<'_>,
    ) -> Result<(), Malformed> {
        // Each set has its own length, so a fault in one need not spoil the next.
        let mut result = Ok(());
        while let Some(set) = message.next_set().map_err(|fault| result.err().unwrap_or(fault))? {
            let mut template = None;
            match set.content {
                Content::Templates(subject) => {
                    result = result.and(self.learn(origin, subject, set.body, readable, output));
                }
                Content::Data(template_id) => {
                    template = Some(template_id);
                    let (body, offset) = (set.body.rest.into(), set.body.offset);
                    self.admit(DataSet { origin, template_id, body, offset }, readable, output);
                }
                Content::Reserved => {}
            }
            if set.missing > 0 {
                return result.and(Err(Malformed { template, ..message.cut_short() }));
            }
        }
        result
    }

    fn learn(
        &mut self,
        origin: Origin,
        subject: Subject,
        mut set: Reader<'_>,
        readable: &mut Readable<'_>,
        output: &mut Output<'_>,
    ) -> Result<(), Malformed> {
        while let Some(entry) = Announcement::read(origin.stream.protocol, subject, &mut set)? {
            match entry {
                Announcement::Define(id, template) => {
                    self.data.sampling.expect(origin, &template, output.counts);
                    self.define(origin, id, template.into(), readable, output);
                }
                Announcement::Withdraw(id) => self.catalogue.withdraw(origin, id),
                Announcement::WithdrawAll => {
                    self.catalogue.withdraw_all(origin, subject, output.counts);
                }
            }
        }
        Ok(())
    }

    fn define(
        &mut self,
        origin: Origin,
        id: u16,
        template: Arc<Template>,
        readable: &mut Readable<'_>,
        output: &mut Output<'_>,
    ) {
        for day in days_around(origin.day()) {
            while let Some(set) = self.unread.pop((id, origin.stream, day)) {
                readable.push((set, template.clone()));
            }
        }
        self.catalogue.define(origin, id, template, output.counts);
    }

    fn admit<'a>(
        &mut self,
        set: DataSet<'a>,
        readable: &mut Readable<'a>,
        output: &mut Output<'_>,
    ) {
        let (origin, id) = (set.origin, set.template_id);
        let awaited = (id, origin.stream, origin.day());
        let mut template = self.catalogue.current(origin, id);
        if template.is_none() && self.unread.is_overdue(awaited, origin.clock.exported) {
            template = self.stand_in(&set);
            if let Some(template) = &template {
                self.define(origin, id, template.clone(), readable, output);
            }
        }
        match template {
            Some(template) => readable.push((set, template)),
            None if set.body.is_empty() => {}
            None => {
                let (bytes, body) = (set.body.len(), set.body.into_owned().into());
                self.unread.push(awaited, origin.clock.exported, DataSet { body, ..set }, bytes);
            }
        }
    }

    /// A template from another day, for a set whose own has not come. It has to fit exactly.
    fn stand_in(&self, set: &DataSet<'_>) -> Option<Arc<Template>> {
        let template = self.catalogue.nearest(set.origin, set.template_id)?;
        let left_over = template.for_each_record(set.reader(), |_| {}).ok()?;
        (left_over < set.body.len().min(4)).then_some(template)
    }

    fn give_up_oldest(&mut self, cause: Cause, output: &mut Output<'_>) {
        let Some(set) = self.unread.oldest().and_then(|awaited| self.unread.pop(awaited)) else {
            return;
        };
        let Stream { domain, protocol, exporter } = set.origin.stream;
        let missing = MissingTemplate { exporter, protocol, domain, id: set.template_id };
        if self
            .stand_in(&set)
            .is_none_or(|template| self.data.read(&set, &template, output).is_err())
        {
            output.counts.add(cause, 1);
            output.counts.first_missing_template.get_or_insert(missing);
        }
    }
}
