//! Beacons: a client that calls one server again and again, on a timer, with little to say.

use flowsift_flow::protocol::{TCP, UDP};

use super::{Surroundings, shared_service_doubt};
use crate::Kind;
use crate::context::Direction;
use crate::endpoint::Service;
use crate::finding::{Finding, clue, ramp, strength};
use crate::population::Feature;
use crate::state::channel::Entry;
use crate::state::pattern::Pattern;
use crate::state::runs::{Belonging, Fit, Run};
use crate::words::{bytes, count, duration, percent};

/// Software that calls a bare address on a timer is rare; software that calls a name is not.
const TO_ADDRESS: [f64; 2] = [15.0, 200.0];
const TO_NAME: [f64; 2] = [40.0, 1000.0];
/// Connectivity and update checks run every few minutes, as do outside monitors.
const LIKE_A_CHECK: [f64; 2] = [100.0, 3000.0];
const RECONNECTIONS: [f64; 2] = [150.0, 5000.0];
const CHECK_PERIOD_SECONDS: f64 = 240.0;
/// Regular calls that send more are an upload in parts.
const LARGEST_CALL_BYTES: f64 = 100_000.0;

/// Nothing but its name tells a long-running connectivity check from a beacon.
const CHECK_WORDS: [&str; 6] =
    ["connectivity", "connecttest", "captive", "detectportal", "ncsi", "nmcheck"];

/// DNS, DHCP, NTP, NetBIOS, SSDP, mDNS and LLMNR repeat by design.
const PERIODIC_UDP_PORTS: [u16; 11] = [53, 67, 68, 123, 137, 138, 546, 547, 1900, 5353, 5355];

/// IKE, OpenVPN, STUN, Teredo, SIP, Tailscale and WireGuard keep a way through NAT open.
const KEEP_ALIVE_PORTS: [u16; 10] = [500, 1194, 3478, 3479, 3544, 4500, 5060, 19302, 41641, 51820];

fn punctuality(pattern: &Pattern) -> f64 {
    ramp(pattern.jitter, 0.5, 0.3)
}

/// Never zero: some beacons pad their messages, and should at least be listed.
fn likeness(pattern: &Pattern) -> f64 {
    0.45 + 0.55 * ramp(pattern.size_spread, 0.15, 0.05)
}

pub fn fit(service: Service, pattern: Pattern) -> Option<Fit> {
    let can_beacon =
        service.proto == TCP || service.proto == UDP && !PERIODIC_UDP_PORTS.contains(&service.port);
    let fit = Fit {
        quality: punctuality(&pattern) * likeness(&pattern),
        members: Belonging::Each(pattern.check_ins_per_session),
        pattern,
    };
    (can_beacon && pattern.bytes[0] < LARGEST_CALL_BYTES && punctuality(&pattern) >= 0.5)
        .then_some(fit)
}

pub fn judge(
    entry: Entry<'_>,
    run: &Run,
    siblings: &Siblings,
    surroundings: &Surroundings<'_>,
) -> Finding {
    let (triple, channel) = entry;
    let (pattern, repeats, time) = (&run.pattern, run.members(), run.span.words());
    let direction = surroundings.context.direction(triple);
    let (is_named, is_dead) = (channel.is_named(triple.service), is_dead(run));
    let amounts = match direction {
        _ if pattern.is_within_flow => {
            if is_named {
                LIKE_A_CHECK
            } else {
                TO_NAME
            }
        }
        Direction::Outbound if !is_named || is_dead => TO_ADDRESS,
        Direction::Inbound => LIKE_A_CHECK,
        _ if pattern.period >= CHECK_PERIOD_SECONDS => LIKE_A_CHECK,
        _ => TO_NAME,
    };

    let mut finding = Finding::on_channel(Kind::Beacon, entry, run.span, run.flows);
    let period = duration(pattern.period);
    finding.summary = format!(
        "{} called {} every {period}, {} times",
        triple.client,
        finding.server(),
        count(repeats)
    );
    finding.has_failed = is_dead || !channel.was_served;
    finding.outcome = if is_dead {
        format!(
            "the server seems to be down: {} of the calls failed",
            percent(pattern.failed_share)
        )
    } else {
        answered(pattern)
    };

    // A burst of retries is regular too, but is soon over.
    let persistence = ramp(run.span.seconds(), 20.0, 90.0);
    let text = format!(
        "called {} times in {time}; ordinary software of this kind stays under {}",
        count(repeats),
        amounts[0]
    );
    finding.support(
        strength(repeats as f64, amounts) * persistence,
        clue("repeats", repeats as f64, [0.0, amounts[0]], text),
    );
    let text = format!(
        "the calls came every {period}, give or take {}; people's traffic varies by 100% or more",
        percent(2.0 * pattern.jitter)
    );
    finding.support(
        punctuality(pattern),
        clue(Feature::Regularity.name(), pattern.regularity(), [0.0, 0.25], text),
    );
    if !is_dead {
        let text = format!(
            "their sizes vary by {}; polling for real data varies by 15% or more",
            percent(pattern.size_spread)
        );
        finding.support(
            likeness(pattern),
            clue("size_spread", pattern.size_spread, [0.15, 1.0], text),
        );
    }

    let clients = surroundings.context.audience(triple);
    let is_shared = match direction {
        Direction::Outbound if is_named => clients >= 3,
        Direction::Outbound => clients >= 10 && matches!(triple.service.port, 80 | 443),
        Direction::Internal => clients >= 2,
        Direction::Inbound => false,
    };
    if is_shared {
        finding.doubt(shared_service_doubt(clients));
    }
    let is_keep_alive = direction != Direction::Outbound
        || pattern.bytes[0] <= 32.0
        || KEEP_ALIVE_PORTS.contains(&triple.service.port);
    if pattern.is_within_flow && is_keep_alive {
        let text = "but they all use one socket, as keep-alives and telemetry do".into();
        finding.doubt(clue("sockets", 1.0, [1.0, 1.0], text));
    }
    if direction != Direction::Outbound && pattern.jitter < 0.04 {
        let text = "but it calls a local server like clockwork, as monitoring does".into();
        finding.doubt(clue("jitter", pattern.jitter, [0.04, 1.0], text));
    }
    if channel
        .server_name
        .as_ref()
        .is_some_and(|name| CHECK_WORDS.iter().any(|word| name.contains(word)))
        && pattern.period >= 25.0
    {
        let text = "but the server's name suggests a connectivity check".into();
        finding.doubt(clue("period", pattern.period, [25.0, 3600.0], text));
    }
    if direction == Direction::Internal && siblings.internal > 1 {
        let text = format!("but it polls {} local services, as monitoring does", siblings.internal);
        finding.doubt(clue("polled_services", siblings.internal as f64, [0.0, 1.0], text));
    }
    if is_dead && is_named && siblings.dead_and_named > 2 {
        let text = format!(
            "but it keeps failing to reach {} named servers, as a host that is offline does",
            siblings.dead_and_named
        );
        finding.doubt(clue(
            "unreachable_servers",
            siblings.dead_and_named as f64,
            [0.0, 2.0],
            text,
        ));
    }
    finding
}

/// An implant that loses its controller calls again at once, and keeps no steady time. `run` is
/// of like-sized sessions.
pub fn of_reconnections(
    entry: Entry<'_>,
    run: &Run,
    surroundings: &Surroundings<'_>,
) -> Option<Finding> {
    let ((triple, channel), repeats) = (entry, run.members());
    let context = &surroundings.context;
    if channel.is_named(triple.service)
        || context.direction(triple) != Direction::Outbound
        || context.audience(triple) > 2
    {
        return None;
    }
    let mut finding = Finding::on_channel(Kind::Beacon, entry, run.span, run.flows);
    finding.summary = format!(
        "{} kept reconnecting to {}, {} times",
        triple.client,
        finding.server(),
        count(repeats)
    );
    finding.outcome = answered(&run.pattern);
    let text = format!(
        "opened {} near-identical sessions in {}; ordinary software stays under {}",
        count(repeats),
        run.span.words(),
        RECONNECTIONS[0]
    );
    finding.support_amount("repeats", repeats as f64, RECONNECTIONS, text);
    Some(finding)
}

fn answered(pattern: &Pattern) -> String {
    if pattern.bytes[1] <= 1.0 {
        return format!(
            "a typical call sent {}, and no data was seen to come back",
            bytes(pattern.bytes[0])
        );
    }
    format!(
        "the server answered; a typical call sent {} and received {}",
        bytes(pattern.bytes[0]),
        bytes(pattern.bytes[1])
    )
}

fn is_dead(run: &Run) -> bool {
    run.pattern.failed_share >= 0.8
}

/// What else a client keeps calling.
pub struct Siblings {
    internal: usize,
    dead_and_named: usize,
}

impl Siblings {
    /// `beacons` are those of the client's `channels` that have a regular run.
    pub fn new<'a>(
        channels: &[Entry<'_>],
        beacons: impl Iterator<Item = Entry<'a>>,
        surroundings: &Surroundings<'_>,
    ) -> Self {
        let is_internal =
            |(triple, _): &Entry<'_>| surroundings.context.direction(triple) == Direction::Internal;
        let is_unreachable = |(triple, channel): &&Entry<'_>| {
            channel.is_named(triple.service) && channel.probes >= 4 && !channel.was_answered
        };
        Self {
            internal: beacons.filter(is_internal).count(),
            dead_and_named: channels.iter().filter(is_unreachable).count(),
        }
    }
}
