//! Anomalies: behaviour far outside what is usual here, that is of no known kind.

use super::{Surroundings, habit_doubt, swarm_doubt, swarm_size};
use crate::Kind;
use crate::filter::Scope;
use crate::finding::{Finding, strength, strongest};
use crate::population::{Deviation, Feature, Profile};
use crate::span::Span;
use crate::state::channel::Entry;
use crate::state::host::Host;
use crate::state::window::Window;
use crate::words::{bytes, count, counted, list};

/// How many times the usual amount.
const EXCESS: [f64; 2] = [30.0, 1000.0];
const EXCESS_OF_ODD_HOSTS: [f64; 2] = [8.0, 200.0];
const FEWEST_ODD_CHANNELS: usize = 6;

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
    strongest(on_channels.chain(on_host(host, channels, surroundings)))
}

fn on_host(
    host: &Host,
    channels: &[Entry<'_>],
    surroundings: &Surroundings<'_>,
) -> Option<Finding> {
    let (window, context) = (host.windows.busiest(), &surroundings.context);
    let is_odd = |entry: &&Entry<'_>| context.is_odd(**entry);
    if !has_substance(window)
        && channels.iter().filter(is_odd).nth(FEWEST_ODD_CHANNELS - 1).is_none()
    {
        return None;
    }
    let client = channels.first()?.0.client;
    let deviations =
        surroundings.hosts.deviations(&Profile::of_host(client, host, channels, context));
    let amount = amount(&deviations)?;
    let is_about_odd_hosts =
        deviations.iter().any(|deviation| deviation.feature == Feature::OddHosts);
    let active = channels.iter().filter(|entry| {
        if is_about_odd_hosts { is_odd(entry) } else { entry.1.span.is_near(window.span, 0) }
    });
    let (span, flows) = if is_about_odd_hosts {
        (
            active.clone().map(|(_, channel)| channel.span).reduce(Span::join)?,
            active.clone().map(|(_, channel)| channel.flows).sum(),
        )
    } else {
        (window.span, window.flows.into())
    };
    let (triple, channel) = active.clone().max_by_key(|(_, channel)| channel.flows)?;
    let scope = Scope::new(active.map(|(triple, _)| *triple), span);
    let mut finding =
        Finding::new(Kind::Anomaly, scope, flows, (**triple, channel.first_client_port));
    describe(
        &mut finding,
        &format!("{client} behaved unlike the other hosts"),
        window,
        deviations,
        amount,
    );
    if context.is_habit(client, &host.windows) && !is_about_odd_hosts {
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
    if surroundings.context.is_habit(triple.client, &channel.windows) {
        finding.doubt(habit_doubt(channel.windows.count()));
    }
    let clients = surroundings.context.audience(triple);
    if clients >= 3 {
        finding.doubt(super::shared_service_doubt(clients));
    }
    Some(finding)
}

/// One large amount is a download or a backup, so it takes two, or else contacts that are odd
/// in themselves.
fn amount(deviations: &[Deviation]) -> Option<f64> {
    let excess_in = |features: &[Feature], least_usual: f64| {
        let matching = deviations.iter().filter(|deviation| features.contains(&deviation.feature));
        matching
            .map(|Deviation { reason, .. }| reason.value / reason.usual[1].max(least_usual))
            .fold(0.0, f64::max)
    };
    // Where most hosts are idle, ordinary use must not stand out, so the usual amounts have floors.
    // Features that rise together count once: acknowledgements make any transfer large both ways.
    let mut excesses = [
        excess_in(&[Feature::BytesOut, Feature::BytesIn], 500_000.0),
        excess_in(&[Feature::Hosts, Feature::Ports], 10.0),
        excess_in(&[Feature::Flows, Feature::Failures], 15.0),
    ];
    excesses.sort_by(f64::total_cmp);
    let alone = strength(excesses[2], EXCESS).min(0.4);
    let together = strength(excesses[1], EXCESS);
    let odd = strength(excess_in(&[Feature::OddHosts], 2.0), EXCESS_OF_ODD_HOSTS);
    let unusualness: f64 = deviations.iter().map(|deviation| deviation.reason.contribution).sum();
    Some(alone.max(together).max(odd) * (0.75 + 0.25 * unusualness))
        .filter(|&amount| amount >= 0.25)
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
    finding.summary = format!("{who}: {}", list(traits, 0));
    finding.outcome = format!(
        "in its busiest 5 min, {} of {} failed; it sent {} and received {}",
        count(window.failures.into()),
        counted(window.flows.into(), "connection"),
        bytes(window.bytes_out as f64),
        bytes(window.bytes_in as f64),
    );
    finding.rest_on(amount, deviations.into_iter().map(|deviation| deviation.reason));
}
