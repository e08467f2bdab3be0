//! Hands each message to the decoder for its protocol, and keeps the counts.

use std::net::IpAddr;

use flowsift_flow::{Nanos, Record};

use crate::error::Malformed;
use crate::reader::Reader;
use crate::templated::Exporters;
use crate::{Cause, Counts, DecodeError, Fault, Protocol, message_length, sflow, v5};

/// Decodes the messages of any number of exporters, in bounded memory.
#[derive(Default)]
pub struct Collector {
    exporters: Exporters,
    counts: Counts,
}

/// Where decoders put what they find.
pub(crate) struct Output<'a> {
    records: &'a mut Vec<Record>,
    pub counts: &'a mut Counts,
}

impl Output<'_> {
    #[inline(always)]
    pub fn push(&mut self, record: Record) {
        self.counts.records += 1;
        self.records.push(record);
    }
}

impl Collector {
    /// Appends the records of a UDP payload or of a file's message, and any that were waiting for
    /// what it brought. Where the exporter is not known, give an unspecified address: messages
    /// that were exported days apart are then taken to come from different exporters.
    ///
    /// A malformed message is counted, and the records before the fault are kept.
    pub fn decode(
        &mut self,
        exporter: IpAddr,
        received: Option<Nanos>,
        message: &[u8],
        records: &mut Vec<Record>,
    ) -> Result<(), DecodeError> {
        let mut output = Output { records, counts: &mut self.counts };
        let mut payload = Reader::new(message);
        loop {
            let message = payload.at_most(message_length(payload.rest, true).unwrap_or(0));
            let protocol = Protocol::of(message.rest);
            if let Some(protocol) = protocol {
                output.counts.add_message(protocol);
            }
            let result = match protocol {
                Some(Protocol::NetflowV5) => v5::decode(message, received, &mut output),
                Some(Protocol::Sflow) => sflow::decode(message, received, &mut output),
                Some(protocol) => {
                    self.exporters.decode(exporter, protocol, message, received, &mut output)
                }
                None => Err(message.malformed(Fault::UnknownVersion)),
            };
            if let Err(Malformed { fault, offset, template }) = result {
                let error = DecodeError { exporter, protocol, template, offset, fault };
                self.counts.add(Cause::Malformed, 1);
                self.counts.first_error.get_or_insert(error);
                return Err(error);
            }
            // A payload may hold several messages. Anything else after one is a trailer.
            if Protocol::of(payload.rest).is_none() {
                return Ok(());
            }
        }
    }

    /// Stops waiting: appends the held records that can be had, and counts the rest as lost.
    /// Templates and sampling rates are kept, so decoding may go on.
    pub fn finish(&mut self, records: &mut Vec<Record>) {
        self.exporters.finish(&mut Output { records, counts: &mut self.counts });
    }

    /// Whether any data waits for a template, and whether any waits for a sampling rate.
    pub fn is_waiting(&self) -> [bool; 2] {
        self.exporters.is_waiting()
    }

    /// Appends the records that wait for a sampling rate, unscaled. For an exporter that has
    /// fallen silent, since the wait is otherwise timed by its messages.
    pub fn give_up_rates(&mut self, records: &mut Vec<Record>) {
        self.exporters.give_up_rates(&mut Output { records, counts: &mut self.counts });
    }

    pub fn counts(&self) -> &Counts {
        &self.counts
    }
}
