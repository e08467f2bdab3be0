//! Reads data sets: options into what we know of the exporter, and flows in the light of that.

use std::borrow::Cow;
use std::sync::Arc;

use flowsift_flow::Nanos;

use super::field::Field;
use super::memory::Memory;
use super::message::Subject;
use super::origin::{DataSet, Origin, Stream};
use super::sampling::{LastRate, Sampling};
use super::template::Template;
use super::{MEBIBYTE, record, times};
use crate::Cause;
use crate::collector::Output;
use crate::error::Malformed;

#[derive(Default)]
pub struct DataReader {
    pub sampling: Sampling,
    boot_times: Memory<Stream, Nanos, { 4 * MEBIBYTE }>,
}

impl DataReader {
    /// Options go first, so that they apply to all the flows that came with them.
    pub fn read_sets(
        &mut self,
        sets: &[(DataSet<'_>, Arc<Template>)],
        output: &mut Output<'_>,
    ) -> Result<(), Malformed> {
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

    pub fn read(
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
