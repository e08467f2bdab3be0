//! Floods: more packets, attempts or open connections than any conversation needs.

use flowsift_flow::protocol::{TCP, is_icmp};

use crate::context::Context;
use crate::endpoint::{Address, Service};
use crate::filter::{Members, Scope};
use crate::finding::{Finding, Subject, clue, strength};
use crate::state::channel::Entry;
use crate::state::pattern::Pattern;
use crate::state::runs::{Belonging, Fit, Run};
use crate::state::target::Burst;
use crate::words::{bytes, count, counted, duration, percent};
use crate::{Kind, Seen};

/// In connection attempts, or the packets that count for as much.
const PRESSURE: [f64; 2] = [500.0, 5000.0];
const PRESSURE_PER_SECOND: [f64; 2] = [40.0, 300.0];
const REQUESTS: [f64; 2] = [800.0, 8000.0];
const REQUESTS_PER_SECOND: f64 = 20.0;
const CROWD_REQUESTS_PER_SECOND: f64 = 100.0;
const SMALLEST_CROWD: usize = 5;
const HELD_CONNECTIONS: [f64; 2] = [100.0, 1000.0];

/// Traffic that got no service.
pub fn of_packets(victim: Address, burst: &Burst, seen: &Seen) -> Finding {
    let (source, service) = (burst.sole_source(), burst.sole_service());

    let scope = Scope {
        clients: Members::one_or_any(source),
        servers: Members::one(victim),
        protos: Members::one(burst.proto()),
        // Fragments have no ports to match.
        ports: Members::one_or_any(service.map(|service| service.port).filter(|&port| port != 0)),
        span: burst.span,
    };
    let mut finding = Finding::new(Kind::Flood, scope, burst.flows, burst.example);
    finding.subject = source.map(Subject::Host);

    let who = source
        .map_or_else(|| burst.sources.counted("source", burst.flows), |source| source.to_string());
    let aim = match (service, burst.sole_source_port()) {
        (Some(service), _) if is_icmp(service.proto) => " by ping".into(),
        (Some(service), _) => format!(" on {service}"),
        (None, Some(port)) if burst.is_reflected() => {
            format!(" with unasked replies from port {port}")
        }
        (None, _) => " on many ports".into(),
    };
    let (packets, time) = (counted(burst.packets, "packet"), burst.span.words());
    finding.summary = format!("{who} flooded {victim}{aim}: {packets} in {time}");
    let answered_share = burst.answered_flows as f64 / burst.flows as f64;
    finding.outcome = match burst.answered_flows {
        0 if burst.bytes == 0 => "none of it was seen to be accepted".into(),
        0 => format!(
            "{} was aimed at it, and none was seen to be accepted",
            bytes(burst.bytes as f64)
        ),
        _ => format!(
            "{} was aimed at it, and it answered {} of the flows",
            bytes(burst.bytes as f64),
            percent(answered_share)
        ),
    };

    let amount =
        strength(burst.pressure, PRESSURE).min(strength(burst.rate(), PRESSURE_PER_SECOND));
    let packets_per_attempt = burst.packets as f64 / burst.pressure;
    let (rate, limit) = (
        burst.rate() * packets_per_attempt,
        (PRESSURE_PER_SECOND[0] * packets_per_attempt).round(),
    );
    let text = format!(
        "up to {} packets a second that held no conversation; ordinary traffic of this kind stays under {}",
        count(rate as u64),
        count(limit as u64),
    );
    finding.support(amount, clue("packets_per_second", rate, [0.0, limit], text));
    let is_few_streams = burst.packets / 100 > burst.flows;
    if let Some(share) =
        seen.one_sided_share().filter(|_| is_few_streams && seen.conversations > 2 * burst.flows)
    {
        let text =
            "but the capture is one-sided, so this may be half of an ordinary transfer".into();
        finding.doubt(clue("one_sided_share", share, [0.0, 0.5], text));
    }
    finding
}

/// Near-identical requests, faster than guessing usually runs.
pub fn of_requests(entry: Entry<'_>, run: &Run, context: &Context<'_>) -> Option<Finding> {
    let requests = run.members() as f64;
    let rate = requests / run.span.seconds().max(1.0);
    if rate < REQUESTS_PER_SECOND
        || requests < REQUESTS[0]
        || super::brute_force::is_login(entry.0.service)
    {
        return None;
    }
    let mut finding = Finding::on_channel(Kind::Flood, entry, run.span, run.flows);
    finding.summary = format!(
        "{} flooded {}: {} in {}",
        entry.0.client,
        finding.server(),
        counted(run.flows, "request"),
        run.span.words()
    );
    finding.outcome =
        format!("the server answered, typically within {}", duration(run.pattern.duration));
    let text = format!(
        "made {} near-identical requests a second; ordinary clients stay under {REQUESTS_PER_SECOND}",
        count(rate as u64)
    );
    finding.support(
        strength(requests, REQUESTS),
        clue("requests_per_second", rate, [0.0, REQUESTS_PER_SECOND], text),
    );
    if context.is_habit(entry.0.client, &entry.1.windows) {
        finding.doubt(super::habit_doubt(entry.1.windows.count()));
    }
    Some(finding)
}

/// Many connections held open at once by requests that never finish.
pub fn holding_fit(service: Service, pattern: Pattern) -> Option<Fit> {
    let is_unfinished = (1.0..4000.0).contains(&pattern.bytes[0]) && pattern.bytes[1] < 1000.0;
    let is_holding = pattern.duration >= 15.0 && pattern.concurrency() >= HELD_CONNECTIONS[0] / 2.0;
    (service.proto == TCP && is_unfinished && is_holding && pattern.failed_share < 0.5)
        .then_some(Fit { quality: 1.0, pattern, members: Belonging::Each(1.0) })
}

pub fn of_held_connections(entry: Entry<'_>, run: &Run) -> Finding {
    let held = run.pattern.concurrency().min(run.flows as f64).round();
    let mut finding = Finding::on_channel(Kind::Flood, entry, run.span, run.flows);
    finding.summary = format!(
        "{} tied up {} with {}",
        entry.0.client,
        finding.server(),
        counted(run.flows, "idle connection")
    );
    finding.outcome =
        format!("the server kept each open for about {}", duration(run.pattern.duration));
    let text = format!(
        "held about {} connections open at once while sending next to nothing; ordinary clients stay under {}",
        count(held as u64),
        HELD_CONNECTIONS[0]
    );
    finding.support_amount("open_connections", held, HELD_CONNECTIONS, text);
    finding
}

/// Many clients that each repeat one request, and together are too fast for anything but a flood.
/// `members` all concern one service of one server.
pub fn of_crowd(members: &[&Finding]) -> Option<Finding> {
    let first = members.first().filter(|first| {
        members.len() >= SMALLEST_CROWD && !super::brute_force::is_login(first.example.0.service)
    })?;
    let requests: u64 = members.iter().map(|member| member.flows).sum();
    let mut finding = Finding::joining(Kind::Flood, members, requests);
    let rate = requests as f64 / finding.scope.span.seconds().max(1.0);
    if rate < CROWD_REQUESTS_PER_SECOND || (requests as f64) < REQUESTS[0] {
        return None;
    }
    finding.has_failed = false;
    finding.server_name.clone_from(&first.server_name);
    let sources = counted(members.len() as u64, "source");
    finding.summary = format!(
        "{sources} flooded {}: {} in {}",
        finding.server(),
        counted(requests, "request"),
        finding.scope.span.words()
    );
    finding.outcome = "the server answered".into();
    let text = format!(
        "{sources} each repeated one request, {} times a second in all; ordinary repetition stays under {CROWD_REQUESTS_PER_SECOND}",
        count(rate as u64)
    );
    finding.support(
        strength(requests as f64, REQUESTS),
        clue("requests_per_second", rate, [0.0, CROWD_REQUESTS_PER_SECOND], text),
    );
    Some(finding)
}
