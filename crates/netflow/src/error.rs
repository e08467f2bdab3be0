//! What can be wrong with a message, and where.

use std::fmt;
use std::net::IpAddr;

use crate::Protocol;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("not NetFlow v5, NetFlow v9, IPFIX or sFlow v5")]
    UnknownVersion,
    #[error("cut short")]
    CutShort,
    #[error("impossible length {0}")]
    BadLength(u16),
    #[error("reserved template id")]
    ReservedTemplateId,
    #[error("template of records with no bytes")]
    EmptyTemplate,
    #[error("unknown type of agent address {0}")]
    UnknownAddressType(u32),
}

/// The first fault in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub struct DecodeError {
    pub exporter: IpAddr,
    pub protocol: Option<Protocol>,
    pub template: Option<u16>,
    /// From the start of the bytes given to the collector.
    pub offset: usize,
    pub fault: Fault,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(protocol) = self.protocol {
            write!(out, "{protocol} ")?;
        }
        write!(out, "message{}", FromExporter(self.exporter))?;
        if let Some(template) = self.template {
            write!(out, ", template {template}")?;
        }
        write!(out, ", byte {}: {}", self.offset, self.fault)
    }
}

/// Shows " from ADDRESS", or nothing where the exporter is not known.
pub(crate) struct FromExporter(pub IpAddr);

impl fmt::Display for FromExporter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_unspecified() { Ok(()) } else { write!(out, " from {}", self.0) }
    }
}

/// A fault as a decoder sees it, without knowing who sent the message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Malformed {
    pub fault: Fault,
    pub offset: usize,
    pub template: Option<u16>,
}

impl Malformed {
    pub fn in_template(self, id: u16) -> Self {
        Self { template: Some(id), ..self }
    }
}
