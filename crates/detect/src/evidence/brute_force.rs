//! Brute force: many short sessions with one service, all about the same size.

use flowsift_flow::SECOND;
use flowsift_flow::protocol::TCP;

use super::Surroundings;
use crate::context::Direction;
use crate::endpoint::Service;
use crate::finding::{Finding, clue, strength};
use crate::span::{HOUR, seconds_between};
use crate::state::channel::Entry;
use crate::state::pattern::{Pattern, Session};
use crate::state::runs::{Belonging, Fit, Run};
use crate::words::{bytes, count, counted, duration, list, percent};
use crate::{Kind, Reason};

/// FTP, SSH, Telnet, RDP and VNC, where people type passwords.
const LOGIN_PORTS: [u16; 9] = [21, 22, 23, 2222, 2323, 3389, 5900, 5901, 5902];
/// Mail, directories, file shares and databases, where programs send them.
const AUTHENTICATING_PORTS: [u16; 17] =
    [25, 110, 139, 143, 389, 445, 465, 587, 636, 993, 995, 1433, 1521, 3306, 5432, 5985, 5986];
const WEB_PORTS: [u16; 6] = [80, 443, 3128, 8000, 8080, 8443];

/// Servers pause after a wrong password, so such sessions last seconds.
const STALLED_SECONDS: f64 = 1.5;

pub fn is_login(service: Service) -> bool {
    LOGIN_PORTS.contains(&service.port)
}

#[derive(Clone, Copy, PartialEq)]
enum Manner {
    /// On a login port, with the server's pause.
    StalledLogin,
    QuickLogin,
    /// On any other port, one after another and with the server's pause.
    Stalled,
    /// As with a web form. Much ordinary software does this too, so it takes many.
    Rapid,
}

impl Manner {
    fn of(service: Service, pattern: &Pattern) -> Option<Self> {
        let is_login = is_login(service);
        let is_stalled =
            (STALLED_SECONDS..if is_login { 120.0 } else { 30.0 }).contains(&pattern.duration);
        let is_exchange = pattern.bytes[0] + pattern.bytes[1] < 50_000.0 && pattern.bytes[1] > 0.0;
        let is_web = WEB_PORTS.contains(&service.port);
        // Passwords of different lengths, and the same refusal.
        let is_varied = (1.0..32.0).contains(&pattern.request_range);
        if service.proto != TCP || !is_exchange {
            None
        } else if is_login && is_stalled {
            (pattern.gap <= 600.0).then_some(Self::StalledLogin)
        } else if is_login {
            // Scripts make quick SSH sessions all day.
            let longest_gap = if service.port == 22 { 30.0 } else { 600.0 };
            (pattern.duration < STALLED_SECONDS && pattern.gap <= longest_gap)
                .then_some(Self::QuickLogin)
        } else if is_stalled && !is_web {
            (pattern.concurrency() >= 0.1).then_some(Self::Stalled)
        } else {
            // Calls that never vary, and pause in between, are a beacon's.
            let may_be_guess = is_varied || AUTHENTICATING_PORTS.contains(&service.port);
            let is_rapid = if may_be_guess {
                pattern.gap <= 5.0
            } else {
                pattern.gap < 0.4 || pattern.gap < 1.0 && pattern.jitter > 0.1
            };
            (is_rapid && pattern.duration < 30.0).then_some(Self::Rapid)
        }
    }

    fn amounts(self) -> [f64; 2] {
        match self {
            Self::StalledLogin => [8.0, 60.0],
            Self::Stalled => [12.0, 100.0],
            Self::QuickLogin => [15.0, 150.0],
            Self::Rapid => [50.0, 1000.0],
        }
    }

    /// A login session holds one to several guesses; a web request holds one.
    fn tolerance(self) -> f64 {
        if self == Self::Rapid { 0.03 } else { 0.15 }
    }
}

fn is_back_to_back(pattern: &Pattern) -> bool {
    pattern.gap < 1.0 || pattern.concurrency() >= 0.4
}

/// `served` are the sessions that carried data.
pub fn fit(service: Service, served: &[Session]) -> Option<Fit> {
    let pattern = Pattern::of(served);
    let tolerance = Manner::of(service, &pattern)?.tolerance();
    let alike =
        served.iter().filter(|session| pattern.resembles(session, tolerance)).count() as f64;
    let quality = alike / served.len() as f64;
    (quality >= 0.5).then_some(Fit { quality, pattern, members: Belonging::Alike(tolerance) })
}

/// A session, during the guessing or soon after, that went much further than a guess.
pub fn breakthrough(service: Service, run: &Run, sessions: &[Session]) -> Option<Session> {
    // A web server has other uses, so there only what comes at once says anything.
    let is_rapid = Manner::of(service, &run.pattern)? == Manner::Rapid;
    let grace = if is_rapid { 10 * SECOND } else { HOUR };
    let Pattern { bytes: [sent, received], duration, .. } = run.pattern;
    sessions.iter().copied().find(|session| {
        // Where the client said no more than usual, the server may only have retransmitted.
        let factor = if is_rapid || f64::from(session.bytes[0]) > sent { 2.0 } else { 5.0 };
        let is_larger = session.total_bytes() >= factor * (sent + received) + 200.0;
        let is_longer = session.span.seconds() >= (10.0 * duration).max(150.0)
            && session.total_bytes() > sent + received;
        session.span.start > run.span.start
            && session.span.is_near(run.span, grace)
            && (is_larger || is_longer)
    })
}

pub fn judge(
    entry: Entry<'_>,
    run: &Run,
    breakthrough: Option<Session>,
    surroundings: &Surroundings<'_>,
) -> Option<Finding> {
    let (triple, pattern, guesses) = (entry.0, &run.pattern, run.members());
    let manner = Manner::of(triple.service, pattern)?;
    let direction = surroundings.context.direction(triple);
    // Calls to an outside server that come with pauses, or in spells, are judged as a beacon.
    let is_unbroken =
        run.span.seconds() <= 3.0 * guesses as f64 * pattern.gap.max(pattern.duration).max(1.0);
    let is_unhurried_call = manner == Manner::QuickLogin
        && pattern.gap > 10.0
        && surroundings.context.is_local(triple.client);
    let asks_for_password = is_login(triple.service) && !is_unhurried_call
        || AUTHENTICATING_PORTS.contains(&triple.service.port);
    if direction == Direction::Outbound
        && !asks_for_password
        && !(is_back_to_back(pattern) && is_unbroken)
    {
        return None;
    }
    // Tools such as git open many sessions, to servers that they know by name.
    let is_known_server = direction == Direction::Outbound
        && entry.1.server_name.is_some()
        && manner != Manner::Rapid;
    let amounts =
        manner.amounts().map(|amount| if is_known_server { 4.0 * amount } else { amount });
    let span = breakthrough.map_or(run.span, |session| run.span.join(session.span));
    let mut finding = Finding::on_channel(Kind::BruteForce, entry, span, run.flows);
    finding.summary = format!(
        "{} made {} login-like attempts on {} in {}",
        triple.client,
        count(guesses),
        finding.server(),
        run.span.words()
    );
    finding.has_failed = breakthrough.is_none();
    finding.outcome = match breakthrough {
        None => "no login seems to have worked: no session went further than the rest".into(),
        Some(session) => format!(
            "a login seems to have worked: {} after the first attempt, a session lasted {} and carried {}",
            duration(seconds_between(run.span.start, session.span.start)),
            session.span.words(),
            bytes(session.total_bytes()),
        ),
    };

    let mut amount = strength(guesses as f64, amounts);
    if breakthrough.is_some() && amount >= crate::incident::MEDIUM {
        amount += (1.0 - amount) * 0.6;
    }
    let text = format!(
        "opened {} near-identical sessions in {}; ordinary clients stay under {}",
        count(guesses),
        run.span.words(),
        amounts[0]
    );
    finding.support(amount, clue("attempts", guesses as f64, [0.0, amounts[0]], text));
    let alike_share = (guesses as f64 / run.flows as f64).min(1.0);
    let text = format!(
        "{} of its sessions carried about {}, as refused logins do; real use varies in size",
        percent(alike_share),
        bytes(pattern.bytes[0] + pattern.bytes[1]),
    );
    finding.support(1.0, clue("alike_share", alike_share, [0.0, 0.5], text));
    if matches!(manner, Manner::StalledLogin | Manner::Stalled) {
        let text = format!(
            "each lasted about {}, as when a server pauses after a wrong password",
            duration(pattern.duration)
        );
        finding.support(1.0, clue("duration", pattern.duration, [0.0, STALLED_SECONDS], text));
    }

    let minutes = pattern.period / 60.0;
    if pattern.jitter < 0.02 && minutes > 0.9 && (minutes - minutes.round()).abs() < 0.02 {
        let text = format!(
            "but they come exactly every {}, as a scheduled job does",
            duration(pattern.period)
        );
        finding.doubt(clue("jitter", pattern.jitter, [0.02, 1.0], text));
    }
    if manner == Manner::Rapid
        && direction == Direction::Internal
        && surroundings.context.is_habit(triple.client, &entry.1.windows)
        && run.span.seconds() > 3.0 * 3600.0
    {
        finding.doubt(super::habit_doubt(entry.1.windows.count()));
    }
    Some(finding)
}

/// One client's failed guessing on several servers, the strongest first.
pub fn of_spraying(members: &[&Finding]) -> Option<Finding> {
    let strongest = members.first().filter(|_| members.len() >= 3)?;
    let mut finding = Finding::joining(
        Kind::BruteForce,
        members,
        members.iter().map(|member| member.flows).sum(),
    );
    let (client, targets) = (strongest.example.0.client, members.len() as u64);
    finding.summary = format!(
        "{client} guessed at logins on {} in {}",
        counted(targets, "server"),
        finding.scope.span.words()
    );
    finding.outcome = "no login seems to have worked".into();
    let text = format!(
        "the servers were {}",
        list(members.iter().take(5).map(|member| member.server()), targets)
    );
    let breadth = Reason { contribution: 0.5, ..clue("servers", targets as f64, [0.0, 1.0], text) };
    let score = strongest.score() + (1.0 - strongest.score()) * 0.3;
    finding.rest_on(score, [breadth].into_iter().chain(strongest.reasons()));
    Some(finding)
}
