//! What is usual here: DES-HBOS over the busiest windows of a sample of hosts, or of channels.

use flowsift_learn::{DesHbos, DesHbosParams, Matrix};
use serde::{Deserialize, Serialize};

use crate::Reason;
use crate::context::Context;
use crate::endpoint::Address;
use crate::finding::{clue, ramp};
use crate::state::channel::Entry;
use crate::state::host::Host;
use crate::state::window::Window;
use crate::words::{bytes, count, counted, percent};

const SAMPLE_SIZE: usize = 1024;
/// With fewer rows from other hosts, there is no telling what is usual.
const FEWEST_OTHERS: usize = 8;
/// DES-HBOS scores, in standard deviations, from not unusual to wholly so.
const UNUSUAL_SCORES: [f64; 2] = [0.25, 1.5];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Hosts,
    Ports,
    Flows,
    Failures,
    BytesOut,
    BytesIn,
    /// Outside hosts without a name, reached on ports that no other host here uses.
    OddHosts,
    UploadShare,
    Regularity,
    Rarity,
}

const FEATURES: [Feature; 10] = {
    use Feature::*;
    [Hosts, Ports, Flows, Failures, BytesOut, BytesIn, OddHosts, UploadShare, Regularity, Rarity]
};

impl Feature {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hosts => "hosts",
            Self::Ports => "ports",
            Self::Flows => "flows",
            Self::Failures => "failures",
            Self::BytesOut => "bytes_out",
            Self::BytesIn => "bytes_in",
            Self::OddHosts => "odd_hosts",
            Self::UploadShare => "upload_share",
            Self::Regularity => "regularity",
            Self::Rarity => "rarity",
        }
    }

    pub fn is_amount(self) -> bool {
        !matches!(self, Self::UploadShare | Self::Regularity | Self::Rarity)
    }

    fn show(self, value: f64) -> String {
        match self {
            Self::BytesOut | Self::BytesIn => bytes(value),
            Self::Rarity => count((1.0 / value).round() as u64),
            _ if self.is_amount() => count(value as u64),
            _ => percent(value),
        }
    }

    pub fn observation(self, value: f64) -> String {
        let shown = self.show(value);
        match self {
            Self::Hosts => format!("contacted {}", counted(value as u64, "host")),
            Self::Ports => format!("contacted {}", counted(value as u64, "port")),
            Self::Flows => format!("made {}", counted(value as u64, "connection")),
            Self::Failures => format!("had {} fail", counted(value as u64, "connection")),
            Self::BytesOut => format!("sent {shown}"),
            Self::BytesIn => format!("received {shown}"),
            Self::OddHosts => format!(
                "talked to {} on ports that no other host here uses",
                counted(value as u64, "unnamed outside host")
            ),
            Self::UploadShare => format!("{shown} of the bytes went out"),
            Self::Regularity => format!("the timing is {shown} regular"),
            Self::Rarity => {
                format!("the service has {} here", counted((1.0 / value).round() as u64, "client"))
            }
        }
    }

    fn norm(self, [low, high]: [f64; 2], per: &str) -> String {
        let mut ends = [self.show(low), self.show(high)];
        if self == Self::Rarity {
            ends.reverse();
        }
        let range = if ends[0] == ends[1] { ends[0].clone() } else { ends.join(" to ") };
        let verb = match self {
            Self::Hosts | Self::Ports => "contact",
            Self::Flows => "make",
            Self::Failures => "have",
            Self::BytesOut => "send",
            Self::BytesIn => "receive",
            _ => return format!("usually {range} here"),
        };
        format!("hosts here usually {verb} {range}{per} in 5 min")
    }
}

/// The behaviour of a host or a channel: amounts in its busiest window, and regularity and rarity
/// overall. What does not apply is NaN.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub client: Address,
    values: [f64; FEATURES.len()],
    seconds: f64,
}

impl Profile {
    fn of_window<Extra>(client: Address, window: &Window<Extra>) -> Self {
        let (sent, received) = (window.bytes_out as f64, window.bytes_in as f64);
        Self { client, values: [f64::NAN; FEATURES.len()], seconds: window.span.seconds() }
            .with(Feature::Flows, window.flows.into())
            .with(Feature::Failures, window.failures.into())
            .with(Feature::BytesOut, sent)
            .with(Feature::BytesIn, received)
            .with(Feature::UploadShare, sent / (sent + received))
    }

    /// `channels` are all of the host's own, in order.
    pub fn of_host(
        address: Address,
        host: &Host,
        channels: &[Entry<'_>],
        context: &Context<'_>,
    ) -> Self {
        let window = host.windows.busiest();
        let by_server = channels.chunk_by(|one, other| one.0.server == other.0.server);
        let odd_hosts =
            by_server.filter(|entries| entries.iter().any(|&entry| context.is_odd(entry)));
        Self::of_window(address, window)
            .with(Feature::OddHosts, odd_hosts.count() as f64)
            .with(Feature::Hosts, window.extra.servers.count() as f64)
            .with(Feature::Ports, window.extra.services.count() as f64)
    }

    pub fn of_channel((triple, channel): Entry<'_>, context: &Context<'_>) -> Self {
        Self::of_window(triple.client, channel.windows.busiest())
            .with(
                Feature::Regularity,
                channel.history.pattern().map_or(0.0, |pattern| pattern.regularity()),
            )
            .with(Feature::Rarity, 1.0 / f64::from(context.audience(triple)))
    }

    fn with(mut self, feature: Feature, value: f64) -> Self {
        self.values[feature as usize] = value;
        self
    }

    /// Amounts span many orders of magnitude.
    fn row(&self) -> [f32; FEATURES.len()] {
        FEATURES.map(|feature| {
            let value = self.values[feature as usize];
            (if feature.is_amount() { value.ln_1p() } else { value }) as f32
        })
    }
}

/// A feature that is above its usual range.
pub struct Deviation {
    pub feature: Feature,
    /// Its contribution is its part of how unusual the whole profile is, from 0 to 1.
    pub reason: Reason,
}

pub struct Population {
    /// Each feature's values in order, with the client that had them.
    columns: [Vec<(f64, Address)>; FEATURES.len()],
    model: Option<DesHbos>,
    /// Completes "hosts usually send 1 MB".
    per: &'static str,
}

/// Those with the smallest fingerprints, so that the sample changes little as more arrive.
pub fn sample<T>(mut members: Vec<(u64, T)>) -> impl Iterator<Item = (u64, T)> {
    if members.len() > SAMPLE_SIZE {
        members.select_nth_unstable_by_key(SAMPLE_SIZE, |(fingerprint, _)| *fingerprint);
        members.truncate(SAMPLE_SIZE);
    }
    members.sort_by_key(|(fingerprint, _)| *fingerprint);
    members.into_iter()
}

impl Population {
    pub fn new(members: Vec<(u64, Profile)>, per: &'static str) -> Self {
        let sample: Vec<Profile> = sample(members).map(|(_, profile)| profile).collect();
        let columns = FEATURES.map(|feature| {
            let values =
                sample.iter().map(|profile| (profile.values[feature as usize], profile.client));
            let mut column: Vec<_> = values.filter(|(value, _)| !value.is_nan()).collect();
            column.sort_by(|one, other| one.0.total_cmp(&other.0));
            column
        });
        let rows = Matrix::new(FEATURES.len(), sample.iter().flat_map(Profile::row).collect());
        let model = rows.and_then(|rows| DesHbosParams::default().fit(&rows)).ok();
        Self { columns, model: model.filter(|_| sample.len() > FEWEST_OTHERS), per }
    }

    pub fn is_large_enough(&self) -> bool {
        self.model.is_some()
    }

    /// From the 5th to the 95th percentile, among other hosts than `client`.
    fn usual(&self, feature: Feature, client: Address) -> Option<[f64; 2]> {
        let others = || self.columns[feature as usize].iter().filter(|(_, owner)| *owner != client);
        let count = others().count();
        let tail = count / 20;
        (count >= FEWEST_OTHERS).then_some([others().nth(tail)?.0, others().nth_back(tail)?.0])
    }

    /// States `observed` beside what is usual here or, failing that, the `ordinary` limit.
    pub fn compare(
        &self,
        feature: Feature,
        client: Address,
        value: f64,
        observed: String,
        ordinary: f64,
    ) -> Reason {
        let (usual, norm) = match self.usual(feature, client) {
            Some(usual) => (usual, feature.norm(usual, self.per)),
            None => (
                [0.0, ordinary],
                format!("ordinary traffic stays under {}", feature.show(ordinary)),
            ),
        };
        clue(feature.name(), value, usual, format!("{observed}; {norm}"))
    }

    /// What DES-HBOS finds unusual, strongest first. Doing less than others is never held
    /// against a host.
    pub fn deviations(&self, profile: &Profile) -> Vec<Deviation> {
        let Some(Ok(explanation)) = self.model.as_ref().map(|model| model.explain(&profile.row()))
        else {
            return Vec::new();
        };
        let mut deviations = Vec::new();
        for (feature, contribution) in FEATURES.into_iter().zip(explanation.contributions) {
            let value = profile.values[feature as usize];
            let is_clearly_above = |high: f64| {
                if feature.is_amount() { value >= 3.0 * high.max(1.0) } else { value >= high + 0.5 }
            };
            if contribution > 0.0
                && let Some(usual) =
                    self.usual(feature, profile.client).filter(|&[_, high]| is_clearly_above(high))
            {
                let time = if feature.is_amount() && feature != Feature::OddHosts {
                    format!(" in {}", crate::words::duration(profile.seconds))
                } else {
                    String::new()
                };
                let text = format!(
                    "{}{time}; {}",
                    feature.observation(value),
                    feature.norm(usual, self.per)
                );
                deviations.push(Deviation {
                    feature,
                    reason: Reason { contribution, ..clue(feature.name(), value, usual, text) },
                });
            }
        }
        let unusualness = ramp(
            deviations.iter().map(|one| one.reason.contribution).sum(),
            UNUSUAL_SCORES[0],
            UNUSUAL_SCORES[1],
        );
        deviations
            .sort_by(|one, other| other.reason.contribution.total_cmp(&one.reason.contribution));
        deviations.truncate(if unusualness > 0.0 { 3 } else { 0 });
        let shown: f64 = deviations.iter().map(|one| one.reason.contribution).sum();
        deviations.iter_mut().for_each(|one| one.reason.contribution *= unusualness / shown);
        deviations
    }
}
