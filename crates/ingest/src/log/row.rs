//! One row of a log, read field by field.

use std::net::IpAddr;
use std::num::NonZeroU64;

use flowsift_flow::protocol::tcp_flags::SYN;
use flowsift_flow::protocol::{ICMP, ICMPV6, TCP, has_ports, is_icmp};
use flowsift_flow::{Flow, Leg, Nanos, Ports, Record, Source, State, Volume, host_name};
use flowsift_table::{Cell, Spelling, Unreadable};

use super::mapping::{Column, Mapping};
use super::values::{self, Protocol};
use super::{Field, times};
use crate::Unused;
use crate::entry::Entry;

/// Why a row gives nothing.
pub enum Rejection {
    Unused(Unused),
    Bad(String),
}

pub type Read<T> = Result<T, Rejection>;

pub struct Row<'a> {
    pub mapping: &'a Mapping,
    pub cells: &'a [Cell<'a>],
    pub line: u64,
}

/// A cell with a value, and its column.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub cell: Cell<'a>,
    column: &'a Column,
}

impl<'a> Value<'a> {
    #[cold]
    pub fn is_not(self, what: &str) -> Rejection {
        let shown: String = self.cell.to_string().chars().take(40).collect();
        Rejection::Bad(format!("'{shown}' in column '{}' is not {what}", self.column.name))
    }

    #[inline]
    fn read<T>(
        self,
        read: impl Fn(&Spelling, Cell<'a>) -> Result<Option<T>, Unreadable>,
        what: &str,
    ) -> Read<Option<T>> {
        read(&self.column.spelling, self.cell).map_err(|_| self.is_not(what))
    }

    pub fn number(self) -> Read<Option<f64>> {
        self.read(Spelling::number, "a number")
    }

    #[inline(always)]
    pub fn count(self) -> Read<Option<u64>> {
        match self.column.spelling.count(self.cell) {
            Ok(count) => Ok(count),
            Err(_) => self.scaled_count().map(Some).ok_or_else(|| self.is_not("a count")),
        }
    }

    /// With spaces or commas between the numbers, or as JSON.
    pub fn list(self) -> Read<Vec<f64>> {
        let text = self.cell.to_string();
        let items = text
            .split(|c: char| c.is_whitespace() || ",;|[]()".contains(c))
            .filter(|item| !item.is_empty());
        items.map(|item| item.parse().map_err(|_| self.is_not("a list of numbers"))).collect()
    }

    #[inline]
    pub fn protocol(self) -> Protocol {
        let by_number = || Some(Protocol::Ip(self.count().ok()??.try_into().ok()?));
        let by_name = self.text().map(values::protocol).filter(|it| *it != Protocol::Unknown);
        by_name.or_else(by_number).unwrap_or(Protocol::Unknown)
    }

    /// nfdump shortens large counts, as in `1.2 M`.
    #[cold]
    fn scaled_count(self) -> Option<u64> {
        let (unit, digits) = self.text()?.split_last()?;
        let power = b"KMGT".iter().position(|known| known == unit)?;
        let number = self.column.spelling.number(Cell::Text(digits.trim_ascii())).ok()??;
        (number >= 0.0).then(|| (number * 1000f64.powi(power as i32 + 1)).round() as u64)
    }

    #[inline]
    pub fn text(self) -> Option<&'a [u8]> {
        if let Cell::Text(text) = self.cell { Some(text) } else { None }
    }
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn at(&self, index: usize) -> Option<Value<'a>> {
        match *self.cells.get(index)? {
            // Zeek's marks outlive conversion to other formats.
            Cell::Missing | Cell::Text(b"-" | b"(empty)") => None,
            cell => Some(Value { cell, column: self.mapping.columns.get(index)? }),
        }
    }

    #[inline(always)]
    pub fn get(&self, field: Field) -> Option<Value<'a>> {
        self.mapping.places[field as usize].clone().find_map(|index| self.at(index))
    }

    #[inline]
    pub fn text(&self, field: Field) -> Option<&'a [u8]> {
        self.get(field)?.text()
    }

    #[inline(always)]
    pub fn count(&self, field: Field) -> Read<Option<u64>> {
        let Some(value) = self.get(field) else { return Ok(None) };
        value.count()
    }

    #[inline]
    pub fn time(&self, field: Field) -> Read<Option<Nanos>> {
        self.get(field).map_or(Ok(None), |value| value.read(Spelling::time, "a time"))
    }

    /// A port, or an ICMP type or code.
    #[inline(always)]
    pub fn port(&self, field: Field) -> Read<Option<u16>> {
        let Some(value) = self.get(field) else { return Ok(None) };
        let port = value.count().ok().and_then(|count| count.map(u16::try_from).transpose().ok());
        port.or_else(|| values::service_port(value.text()?).map(Some))
            .ok_or_else(|| value.is_not("a port number"))
    }

    /// As a number, or as letters.
    pub fn flags(&self, field: Field) -> Read<Option<u8>> {
        let Some(value) = self.get(field) else { return Ok(None) };
        let as_number = || value.count().map(|flags| flags.map(|flags| flags as u8));
        match value.text().and_then(values::flags_from_letters) {
            Some(flags) => Ok(Some(flags)),
            None => as_number().map_err(|_| value.is_not("a set of TCP flags")),
        }
    }

    #[inline]
    pub fn protocol_cell(&self) -> Option<Value<'a>> {
        self.get(Field::ProtoNumber).or_else(|| self.get(Field::Proto))
    }

    /// The addresses, the protocol and the ports. ICMP's type and code are each format's own affair.
    #[inline(always)]
    pub fn ends(&self) -> Read<Flow> {
        let proto = self.protocol_cell().map_or(Protocol::Unknown, Value::protocol);
        if proto == Protocol::NotIp {
            return Err(Rejection::Unused(Unused::NotIp));
        }
        let (src_ip, src_port) = self.endpoint(Field::SrcIp, Field::DstIp)?;
        let (dst_ip, dst_port) = self.endpoint(Field::DstIp, Field::SrcIp)?;
        let mut flow = Flow::between(src_ip, dst_ip, 0, 0);
        flow.source = Source { row: NonZeroU64::new(self.line), ..self.mapping.source };
        flow.proto = match proto {
            // Zeek has one name for both.
            Protocol::Ip(ICMP) if src_ip.is_ipv6() => Some(ICMPV6),
            Protocol::Ip(number) => Some(number),
            _ => None,
        };
        if flow.proto.is_none_or(has_ports) {
            let (src, dst) =
                (self.port(Field::SrcPort)?.or(src_port), self.port(Field::DstPort)?.or(dst_port));
            // Many tables give the server's port only.
            flow.ports = dst.map(|dst| Ports { src: src.unwrap_or(0), dst });
            flow.source.lacks_client_port = src.is_none();
            flow.ports.take_if(|ports| flow.proto.is_none() && ports.dst == 0);
        }
        Ok(flow)
    }

    #[inline(always)]
    fn endpoint(&self, field: Field, other: Field) -> Read<(IpAddr, Option<u16>)> {
        let Some(value) = self.get(field) else {
            return Err(match self.get(other) {
                Some(_) => Rejection::Bad("one of the addresses is missing".into()),
                None => Rejection::Unused(Unused::NoAddresses),
            });
        };
        // Tables with a column for each address family fill the unused one with zeros.
        let others = || {
            self.mapping.places[field as usize]
                .clone()
                .filter_map(|index| values::endpoint(self.at(index)?.cell))
        };
        let found = values::endpoint(value.cell).map(|first| match first.0.is_unspecified() {
            true => others().find(|(ip, _)| !ip.is_unspecified()).unwrap_or(first),
            false => first,
        });
        found.ok_or_else(|| match value.text() {
            Some(text) if values::is_mac_address(text) => Rejection::Unused(Unused::NotIp),
            _ => value.is_not("an IP address"),
        })
    }

    /// The ends, the times, the counts and the name.
    #[inline]
    pub fn flow(&self) -> Read<Flow> {
        let mut flow = self.ends()?;
        times::add_to(&mut flow, self)?;
        flow.outbound = self.volume([Field::PacketsOut, Field::BytesOut, Field::PayloadOut])?;
        flow.inbound = self.volume([Field::PacketsIn, Field::BytesIn, Field::PayloadIn])?;
        flow.server_name = self.text(Field::ServerName).map(host_name);
        Ok(flow)
    }

    #[inline(always)]
    fn volume(&self, [packets, bytes, payload]: [Field; 3]) -> Read<Volume> {
        Ok(Volume {
            packets: self.count(packets)?.into(),
            bytes: self.count(bytes)?.into(),
            payload_bytes: self.count(payload)?.into(),
        })
    }

    /// Gives an ICMP flow the type and code in these fields.
    pub fn add_icmp(&self, flow: &mut Flow, icmp_type: Field, code: Field) -> Read<()> {
        if let Some(proto) = flow.proto.filter(|&proto| is_icmp(proto)) {
            let code = self.port(code)?.unwrap_or(0);
            let icmp_type = self.port(icmp_type)?.filter(|&icmp_type| icmp_type < 256);
            flow.ports = icmp_type.map(|icmp_type| Ports::of_icmp(proto, icmp_type, code));
        }
        Ok(())
    }

    /// A flow of both directions, or a record of one that is still to be paired.
    pub fn entry(&self, mut flow: Flow) -> Read<Entry> {
        let flags = [self.flags(Field::FlagsOut)?, self.flags(Field::FlagsIn)?];
        if !self.mapping.is_one_way {
            settle_state(&mut flow, flags);
            return Ok(Entry::Flow(flow));
        }
        Ok(one_way(&flow, flags))
    }
}

pub fn one_way(flow: &Flow, [forward, reverse]: [Option<u8>; 2]) -> Entry {
    let Flow { start, end, src_ip, dst_ip, ports, proto, outbound, inbound, source, .. } = *flow;
    let leg = |volume: Volume, tcp_flags| Leg {
        packets: volume.packets.get(),
        bytes: volume.bytes.get(),
        tcp_flags,
    };
    let (forward, reverse) = (leg(outbound, forward), Some(leg(inbound, reverse)));
    Entry::Record(
        Record {
            start,
            end,
            src_ip,
            dst_ip,
            ports,
            proto,
            forward,
            reverse,
            is_sampled: source.is_sampled,
        },
        source,
    )
}

/// Works out a missing state from each side's flags, or for datagrams from who sent any.
pub fn settle_state(flow: &mut Flow, [by_client, by_server]: [Option<u8>; 2]) {
    let has_sent = |volume: Volume| Some(volume.packets.get().or(volume.bytes.get())? > 0);
    let state = match flow.proto {
        Some(TCP) => {
            // Zero flags throughout mean that none were tracked.
            let known = by_client.zip(by_server).filter(|&(client, server)| client | server != 0);
            flow.saw_syn = flow.saw_syn.or(known.map(|(client, _)| client & SYN != 0));
            known.map(|(client, server)| State::of_flags(client, server))
        }
        Some(proto) => has_sent(flow.outbound)
            .zip(has_sent(flow.inbound))
            .map(|(client, server)| State::of_datagrams(proto, client, server)),
        None => None,
    };
    flow.state = flow.state.or(state);
}
