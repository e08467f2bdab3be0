//! Anomalies: behaviour far outside what is usual here, that is of no known kind.

use super::{Surroundings, habit_doubt, swarm_doubt, swarm_size};
use crate::Kind;
use crate::filter::Scope;
use crate::finding::{Finding, strength};
use crate::population::{Deviation, Feature, Profile};
use crate::span::Span;
use crate::state::channel::Entry;
use crate::state::host::Host;
use crate::state::window::Window;

/// How many times the usual amount.
const EXCESS: [f64; 2] = [8.0, 200.0];

/// A handful of small flows is never worth an analyst's time, however rare.
fn has_substance<Extra>(window: &Window<Extra>) -> bool {
    window.flows >= 50 || window.bytes_out >= 5_000_000
}

/// The host's own anomaly, or else that of its oddest channel. `channels` are all of its own.
pub fn find(
    host: &Host,
    channels: &[Entry<'_>],
    surroundings: &Surroundings<'_>,
) -> Option<Finding> {
    let on_channels = channels.iter().filter_map(|&entry| on_channel(entry, surroundings));
    on_channels
        .chain(on_host(host, channels, surroundings))
        .max_by(|one, other| one.score().total_cmp(&other.score()))
}

fn on_host(
    host: &Host,
    channels: &[Entry<'_>],
    surroundings: &Surroundings<'_>,
) -> Option<Finding> {
    let window = Some(host.windows.busiest()).filter(|window| has_substance(window))?;
    let client = channels.first()?.0.client;
    let deviations = surroundings.hosts.deviations(&Profile::of_host(client, host));
    let amount = amount(&deviations)?;
    let active = channels.iter().filter(|(_, channel)| channel.span.is_near(window.span, 0));
    let (triple, channel) = active.clone().max_by_key(|(_, channel)| channel.flows)?;
    let scope = Scope::new(active.map(|(triple, _)| *triple), window.span);
    let mut finding = Finding::new(
        Kind::Anomaly,
        scope,
        window.flows.into(),
        (**triple, channel.first_client_port),
    );
    describe(
        &mut finding,
        &format!("{client} behaved unlike the other hosts"),
        window,
        deviations,
        amount,
    );
    if host.windows.is_habit() {
        finding.doubt(habit_doubt(host.windows.count()));
    }
    if let Some(doubt) = swarm_doubt(swarm_size(channels)) {
        finding.doubt(doubt);
    }
    Some(finding)
}

fn on_channel(entry: Entry<'_>, surroundings: &Surroundings<'_>) -> Option<Finding> {
    let (triple, channel) = entry;
    let window = Some(channel.windows.busiest()).filter(|window| has_substance(window))?;
    let deviations =
        surroundings.channels.deviations(&Profile::of_channel(entry, &surroundings.context));
    let amount = amount(&deviations)?;
    let mut finding = Finding::on_channel(Kind::Anomaly, entry, window.span, window.flows.into());
    // Its evidence is DES-HBOS already.
    finding.subject = None;
    let who = format!("{} used {} unlike any other service", triple.client, finding.server());
    describe(&mut finding, &who, window, deviations, amount);
    if channel.windows.is_habit() {
        finding.doubt(habit_doubt(channel.windows.count()));
    }
    let clients = surroundings.context.audience(triple);
    if clients >= 3 {
        finding.doubt(super::shared_service_doubt(clients));
    }
    Some(finding)
}

/// One large amount is a download or a backup, so the second largest excess counts.
fn amount(deviations: &[Deviation]) -> Option<f64> {
    let excess =
        |deviation: &Deviation| deviation.reason.value / deviation.reason.usual[1].max(5.0);
    let is_volume =
        |deviation: &&Deviation| matches!(deviation.feature, Feature::BytesOut | Feature::BytesIn);
    let amounts = || deviations.iter().filter(|deviation| deviation.feature.is_amount());
    // Acknowledgements make any large transfer large both ways, so volume counts once.
    let volume = amounts().filter(is_volume).map(excess).reduce(f64::max);
    let mut excesses: Vec<f64> =
        amounts().filter(|deviation| !is_volume(deviation)).map(excess).chain(volume).collect();
    excesses.sort_by(|one, other| other.total_cmp(one));
    let alone = strength(*excesses.first()?, EXCESS).min(0.4);
    let together = excesses.get(1).map_or(0.0, |&second| strength(second, EXCESS));
    let unusualness: f64 = deviations.iter().map(|deviation| deviation.reason.contribution).sum();
    Some(alone.max(together) * unusualness).filter(|&amount| amount >= 0.25)
}

fn describe<Extra>(
    finding: &mut Finding,
    who: &str,
    window: &Window<Extra>,
    deviations: Vec<Deviation>,
    amount: f64,
) {
    let traits =
        deviations.iter().map(|deviation| deviation.feature.observation(deviation.reason.value));
    finding.summary =
        format!("{who}: {}, in {}", crate::words::list(traits, 0), Span::words(window.span));
    finding.outcome = format!(
        "{} of {} failed; it sent {} and received {}",
        crate::words::count(window.failures.into()),
        crate::words::counted(window.flows.into(), "connection"),
        crate::words::bytes(window.bytes_out as f64),
        crate::words::bytes(window.bytes_in as f64),
    );
    finding.rest_on(amount, deviations.into_iter().map(|deviation| deviation.reason));
}
