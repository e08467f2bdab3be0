//! A switch's meters: one for each rate limit, and those that shed a flood of new flows.
//!
//! Meters have no cookie. Ours are numbered down from the switch's highest, as others count up.

use super::Settings;
use super::switch::catch_misses;
use crate::openflow::{MeterFeatures, Outbox, Rate};

/// And no more than half of what the switch has.
const MOST_METERS: u32 = 256;
/// A trunk may bring as many new flows as this many ports.
const PORTS_PER_TRUNK: u32 = 16;
const HIGHEST_ID: u32 = 0xffff_0000;
/// A limit lets through a burst of what it allows in this part of a second, or about ten packets.
const BURST_PARTS: u32 = 4;
const LEAST_BURST_KILOBITS: u32 = 128;

#[derive(Default)]
pub struct Meters {
    /// The xid of the request for features, while that is out.
    asked: Option<u32>,
    highest: u32,
    room: u32,
    used: u32,
    /// For each of the settings' limits that there was room for.
    limits: Vec<u32>,
    shedders: Vec<Shedder>,
}

struct Shedder {
    meter: u32,
    /// `None` for the ports that have none of their own.
    port: Option<u32>,
    is_trunk: bool,
    dropped: u64,
}

impl Meters {
    pub fn ask_features(&mut self, outbox: &mut Outbox) {
        self.asked = Some(outbox.ask_meter_features());
    }

    pub fn is_asked(&self, xid: u32) -> bool {
        self.asked == Some(xid)
    }

    /// Whether the switch has all the meters that the settings call for.
    pub fn set_up(
        &mut self,
        features: MeterFeatures,
        settings: &Settings,
        outbox: &mut Outbox,
    ) -> bool {
        self.asked = None;
        self.highest = features.meters.min(HIGHEST_ID);
        self.room = (features.meters / 2).min(MOST_METERS);
        if features.counts_packets {
            self.add_shedder(None, false, settings, outbox);
        }
        for &rate in settings.limits.iter().filter(|_| features.counts_bits) {
            let Some(meter) = self.next_meter() else { break };
            replace_meter(
                meter,
                Rate::Kilobits(rate),
                (rate / BURST_PARTS).max(LEAST_BURST_KILOBITS),
                outbox,
            );
            self.limits.push(meter);
        }
        !self.shedders.is_empty() && self.limits.len() == settings.limits.len()
    }

    /// Gives the port a meter of its own, so that a flood there leaves the other ports' new flows
    /// alone. A trunk brings those of a whole switch, which has shed its floods already.
    pub fn shed_at(&mut self, port: u32, is_trunk: bool, settings: &Settings, outbox: &mut Outbox) {
        let has_shedders = !self.shedders.is_empty();
        match self.shedders.iter_mut().find(|it| it.port == Some(port)) {
            None if has_shedders => self.add_shedder(Some(port), is_trunk, settings, outbox),
            Some(shedder) if is_trunk && !shedder.is_trunk => {
                (shedder.is_trunk, shedder.dropped) = (true, 0);
                shedder.install(settings, outbox);
            }
            _ => {}
        }
    }

    pub fn of_limit(&self, limit: Option<usize>) -> Option<u32> {
        self.limits.get(limit?).copied()
    }

    pub fn ask_counts(&self, outbox: &mut Outbox) {
        if !self.shedders.is_empty() {
            outbox.ask_meters();
        }
    }

    /// If it sheds: its port, and the packets that it has dropped since last told.
    pub fn newly_shed(&mut self, meter: u32, dropped: u64) -> Option<(Option<u32>, u64)> {
        let shedder = self.shedders.iter_mut().find(|shedder| shedder.meter == meter)?;
        let new = dropped.saturating_sub(std::mem::replace(&mut shedder.dropped, dropped));
        (new > 0).then_some((shedder.port, new))
    }

    pub fn delete_all(&mut self, outbox: &mut Outbox) {
        (0..self.used).for_each(|place| outbox.delete_meter(self.highest - place));
        *self = Self::default();
    }

    fn add_shedder(
        &mut self,
        port: Option<u32>,
        is_trunk: bool,
        settings: &Settings,
        outbox: &mut Outbox,
    ) {
        if let Some(meter) = self.next_meter() {
            let shedder = Shedder { meter, port, is_trunk, dropped: 0 };
            shedder.install(settings, outbox);
            self.shedders.push(shedder);
        }
    }

    fn next_meter(&mut self) -> Option<u32> {
        let meter = (self.used < self.room).then(|| self.highest - self.used)?;
        self.used += 1;
        Some(meter)
    }
}

impl Shedder {
    fn install(&self, settings: &Settings, outbox: &mut Outbox) {
        let rate =
            settings.new_flows.saturating_mul(if self.is_trunk { PORTS_PER_TRUNK } else { 1 });
        replace_meter(self.meter, Rate::Packets(rate), rate, outbox);
        catch_misses(outbox, self.port, Some(self.meter));
    }
}

/// An earlier run may have left one, and a switch refuses to add what it has, or to change what it lacks.
fn replace_meter(meter: u32, rate: Rate, burst: u32, outbox: &mut Outbox) {
    outbox.delete_meter(meter);
    outbox.barrier();
    outbox.add_meter(meter, rate, burst);
    outbox.barrier();
}
