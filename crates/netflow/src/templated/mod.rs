//! NetFlow v9 and IPFIX, whose records can be read only with what their exporter said before.

mod catalogue;
mod field;
mod memory;
mod message;
mod record;
mod sampling;
mod template;
mod times;
mod waiting;

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;

use flowsift_flow::{Nanos, SECOND};
use smallvec::SmallVec;

use crate::collector::Output;
use crate::error::Malformed;
use crate::reader::Reader;
use crate::{Cause, MissingTemplate, Protocol, normalise};
use catalogue::Catalogue;
use field::Field;
use memory::{Memory, days_around};
use message::{Content, Message, Subject};
pub use message::{is_plausible, length};
use sampling::{LastRate, Sampling};
use template::{Announcement, Template};
use times::ExportClock;
use waiting::Waiting;

const MEBIBYTE: usize = 1 << 20;

/// What the ids of templates and samplers are unique within.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Stream {
    domain: u32,
    protocol: Protocol,
    exporter: IpAddr,
}

impl Stream {
    /// Domain 0 speaks for all of an exporter's domains. Without an address, nothing says that two
    /// domains belong to one exporter.
    fn whole_exporter(self) -> Self {
        if self.exporter.is_unspecified() { self } else { Self { domain: 0, ..self } }
    }
}

/// What a set needs to know of its message.
#[derive(Clone, Copy, Debug)]
struct Origin {
    stream: Stream,
    clock: ExportClock,
}

impl Origin {
    fn day(&self) -> i32 {
        (self.clock.exported / (86_400 * SECOND)) as i32
    }

    /// An option holds until it is changed, if we can tell that the same exporter announced it.
    fn recall<K: Ord + Copy, V: Clone, const N: usize>(
        &self,
        memory: &mut Memory<K, V, N>,
        key: K,
    ) -> Option<V> {
        if self.stream.exporter.is_unspecified() {
            memory.current(key, self.day())
        } else {
            memory.nearest(key, self.day())
        }
    }
}

struct DataSet<'a> {
    origin: Origin,
    template_id: u16,
    /// Owned once the set has had to wait, and so outlived its message.
    body: Cow<'a, [u8]>,
    offset: usize,
}

impl DataSet<'_> {
    fn reader(&self) -> Reader<'_> {
        Reader { rest: &self.body, offset: self.offset }
    }
}

/// A template id in a stream, and the day on which it was needed.
type Awaited = (u16, Stream, i32);

/// The sets that a message brought or made readable.
type Readable<'a> = SmallVec<[(DataSet<'a>, Arc<Template>); 4]>;

#[derive(Default)]
pub struct Exporters {
    catalogue: Catalogue,
    sampling: Sampling,
    boot_times: Memory<Stream, Nanos, { 4 * MEBIBYTE }>,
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
        let read = self.read_sets(&readable, output);
        while self.unread.is_overfull() {
            self.give_up_oldest(Cause::EvictedSet, output);
        }
        sorted.and(read)
    }

    pub fn finish(&mut self, output: &mut Output<'_>) {
        while self.unread.oldest().is_some() {
            self.give_up_oldest(Cause::NoTemplate, output);
        }
        self.sampling.finish(output);
    }

    /// Learns a message's templates, and finds the template that was in force for each data set.
    fn sort_sets<'a>(
        &mut self,
        origin: Origin,
        mut message: Message<'a>,
        readable: &mut Readable<'a>,
        output: &mut Output<'_>,
    ) -> Result<(), Malformed> {
        while let Some(mut set) = message.next_set()? {
            let mut template = None;
            match set.content {
                Content::Templates(subject) => {
                    let protocol = origin.stream.protocol;
                    while let Some(news) = Announcement::read(protocol, subject, &mut set.body)? {
                        match news {
                            Announcement::Define(id, template) => {
                                self.define(origin, id, template.into(), readable, output);
                            }
                            Announcement::Withdraw(id) => self.catalogue.withdraw(origin, id),
                            Announcement::WithdrawAll => {
                                self.catalogue.withdraw_all(origin, subject, output.counts);
                            }
                        }
                    }
                }
                Content::Data(template_id) => {
                    template = Some(template_id);
                    let (body, offset) = (set.body.rest.into(), set.body.offset);
                    self.admit(DataSet { origin, template_id, body, offset }, readable, output);
                }
                Content::Reserved => {}
            }
            if set.missing > 0 {
                return Err(Malformed { template, ..message.cut_short() });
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
        if self.stand_in(&set).is_none_or(|template| self.read(&set, &template, output).is_err()) {
            output.counts.add(cause, 1);
            output.counts.first_missing_template.get_or_insert(missing);
        }
    }

    /// Options go first, so that they apply to all the flows that came with them.
    fn read_sets(&mut self, sets: &Readable<'_>, output: &mut Output<'_>) -> Result<(), Malformed> {
        let mut result = Ok(());
        for subject in [Subject::Options, Subject::Flows] {
            for (set, template) in sets.iter().filter(|(_, template)| template.subject == subject) {
                match (self.read(set, template, output), &set.body) {
                    (Ok(()), _) => {}
                    (Err(_), Cow::Owned(_)) => output.counts.add(Cause::Malformed, 1),
                    (fault, Cow::Borrowed(_)) => result = result.and(fault),
                }
            }
        }
        result
    }

    fn read(
        &mut self,
        set: &DataSet<'_>,
        template: &Template,
        output: &mut Output<'_>,
    ) -> Result<(), Malformed> {
        let DataSet { origin, template_id, .. } = *set;
        let Origin { stream, mut clock } = origin;
        let result = if template.subject == Subject::Options {
            template.for_each_record(set.reader(), |values| {
                self.sampling.learn(origin, values, output);
                if let Some(boot_time) = times::time(values, Field::BootTime, clock.exported) {
                    let evicted = self.boot_times.insert(stream, origin.day(), boot_time, 0);
                    output.counts.add(Cause::EvictedDefinition, evicted);
                }
            })
        } else {
            if template.has(Field::StartUptime) || template.has(Field::EndUptime) {
                clock = clock.or_booted_at(|| origin.recall(&mut self.boot_times, stream));
            }
            let mut last = LastRate::default();
            template.for_each_record(set.reader(), |values| {
                match record::build(values, stream.protocol, clock) {
                    Ok(record) => {
                        self.sampling.emit(
                            (origin, template_id),
                            (record, values),
                            &mut last,
                            output,
                        );
                    }
                    Err(cause) => output.counts.add(cause, 1),
                }
            })
        };
        result.map(drop).map_err(|malformed| malformed.in_template(template_id))
    }
}
