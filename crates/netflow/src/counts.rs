//! What a collector has seen, and what it had to leave out.

use std::fmt;
use std::net::IpAddr;

use crate::error::FromExporter;
use crate::{DecodeError, Protocol};

/// Why something gave no record, or a record that says less than it should.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Messages, or sets that turned out to be malformed when their template came.
    Malformed,
    /// Data sets.
    NoTemplate,
    /// Data sets that were dropped to make room for later ones.
    EvictedSet,
    /// Sampled packets whose headers could not be decoded.
    UnreadableSample,
    /// Records of other things than IP traffic, and sampled frames such as ARP.
    NoAddresses,
    /// sFlow's counter samples, and its other samples that are not of traffic.
    CounterSample,
    /// Templates, sampling rates and boot times that were dropped to make room.
    EvictedDefinition,
    /// Records of a sampler whose rate did not come in time. They are kept, unscaled.
    UnknownRate,
    /// sFlow samples with no time of receipt. They are kept, dated 1970 plus the agent's uptime.
    NoClock,
}

impl Cause {
    pub const ALL: [Self; 9] = [
        Self::Malformed,
        Self::NoTemplate,
        Self::EvictedSet,
        Self::UnreadableSample,
        Self::NoAddresses,
        Self::CounterSample,
        Self::EvictedDefinition,
        Self::UnknownRate,
        Self::NoClock,
    ];

    /// Whether there may have been traffic that the records now lack.
    pub fn is_loss(self) -> bool {
        matches!(
            self,
            Self::Malformed | Self::NoTemplate | Self::EvictedSet | Self::UnreadableSample
        )
    }

    /// What is counted, in the plural, and what befell it.
    pub fn describe(self) -> String {
        let (noun, fate) = self.words();
        format!("{noun}s{fate}")
    }

    /// What is counted, in the singular, and what befell it.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Malformed => ("malformed message", ""),
            Self::NoTemplate => ("data set", " whose template never came"),
            Self::EvictedSet => ("data set", " dropped while waiting for a template"),
            Self::UnreadableSample => ("sampled packet", " with unreadable headers"),
            Self::NoAddresses => ("record", " without IP addresses"),
            Self::CounterSample => ("sFlow sample", " of counters or events"),
            Self::EvictedDefinition => {
                ("template", " or exporter options forgotten to save memory")
            }
            Self::UnknownRate => ("record", " left unscaled for want of a sampling rate"),
            Self::NoClock => ("sFlow sample", " with no time of day"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissingTemplate {
    pub exporter: IpAddr,
    pub protocol: Protocol,
    pub domain: u32,
    pub id: u16,
}

impl fmt::Display for MissingTemplate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} template {}{}", self.protocol, self.id, FromExporter(self.exporter))
    }
}

/// One cause in words, such as "3 records without IP addresses".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub cause: Cause,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Those handed out so far.
    pub records: u64,
    pub first_error: Option<DecodeError>,
    pub first_missing_template: Option<MissingTemplate>,
    messages: [u64; Protocol::ALL.len()],
    causes: [u64; Cause::ALL.len()],
}

impl Counts {
    /// The protocols that occurred, with their numbers of messages.
    pub fn messages(&self) -> impl Iterator<Item = (Protocol, u64)> {
        Protocol::ALL.into_iter().zip(self.messages).filter(|&(_, count)| count > 0)
    }

    pub fn of(&self, cause: Cause) -> u64 {
        self.causes[cause as usize]
    }

    /// The causes that occurred, losses first.
    pub fn notes(&self) -> impl Iterator<Item = Note> {
        let occurred = Cause::ALL.into_iter().filter(|&cause| self.of(cause) > 0);
        occurred.map(|cause| Note { cause, text: self.phrase(cause) })
    }

    fn phrase(&self, cause: Cause) -> String {
        let (count, (noun, fate)) = (self.of(cause), cause.words());
        let plural = if count == 1 { "" } else { "s" };
        let example = match cause {
            Cause::Malformed => self.first_error.map(|error| error.to_string()),
            Cause::NoTemplate => self.first_missing_template.map(|missing| missing.to_string()),
            _ => None,
        };
        let example = example.map(|example| format!(" (first: {example})")).unwrap_or_default();
        format!("{count} {noun}{plural}{fate}{example}")
    }

    pub(crate) fn add(&mut self, cause: Cause, count: usize) {
        self.causes[cause as usize] += count as u64;
    }

    pub(crate) fn add_message(&mut self, protocol: Protocol) {
        self.messages[protocol as usize] += 1;
    }
}
