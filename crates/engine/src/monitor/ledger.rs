//! What has been told of each incident, so that it is updated and not repeated.

use std::collections::BTreeMap;
use std::net::IpAddr;

use flowsift_detect::{Incident, Severity};
use flowsift_flow::{Nanos, SECOND};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::Event;

/// Between the updates of one incident. Each pause is three times the one before.
const PAUSES: [Nanos; 2] = [10 * SECOND, 3600 * SECOND];
/// Evidence comes and goes while flows are open, so an incident has to be gone for this long.
const ABSENCE: Nanos = 30 * SECOND;
/// Past this many incidents that are over, the older half are forgotten.
const MOST_GONE: usize = 100_000;

/// How an incident stands to what was told before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Telling {
    /// The highest severity that it, or one that it replaces, was told with.
    pub before: Option<Severity>,
    /// Ids are made from addresses and ports, so an incident that widens gets a new one.
    pub replaces: Vec<u64>,
    /// If not, it has only grown since an update that was recent.
    pub is_due: bool,
    /// It goes on after a lull of an hour or more.
    pub has_resumed: bool,
}

/// Enough of an incident to withdraw it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    pub id: u64,
    pub kind: String,
    /// The highest that it was told with.
    pub severity: Severity,
    pub src_ip: Option<IpAddr>,
    pub dst_ip: Option<IpAddr>,
    pub summary: String,
    start: Nanos,
}

/// A change in this is a change of the incident.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Extent {
    severity: Severity,
    flows: u64,
    end: Nanos,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Presence {
    Present,
    AbsentSince(Nanos),
    /// Withdrawn or replaced.
    Retracted,
    /// The detector has let go of its evidence.
    Lapsed,
}

#[derive(Serialize, Deserialize)]
struct Account {
    outline: Outline,
    told: Extent,
    latest: Extent,
    next_update: Nanos,
    pause: Nanos,
    presence: Presence,
}

/// The circumstances of one look at the incidents.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub now: Nanos,
    /// Nothing is put off.
    pub is_last: bool,
    /// A new incident has to last this long before it is told.
    pub probation: Nanos,
    /// Evidence from before this time has been forgotten.
    pub horizon: Nanos,
    /// Some was dropped since the last look, to save memory.
    pub has_evicted: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    accounts: BTreeMap<u64, Account>,
    /// When each incident on probation was first seen.
    #[serde(skip)]
    newcomers: HashMap<u64, Nanos>,
}

impl Outline {
    fn of(incident: &Incident, severity: Severity) -> Self {
        let Incident { id, src_ip, dst_ip, start, .. } = *incident;
        let (kind, summary) = (incident.kind_name().into(), incident.summary.clone());
        Self { id, kind, severity, src_ip, dst_ip, summary, start }
    }
}

impl Account {
    /// The lull has to be long for this incident too, or a slow beacon would resume with each call.
    fn is_resumed_by(&self, Extent { flows, end, .. }: Extent) -> bool {
        let usual_gap = self.latest.end.abs_diff(self.outline.start) / self.latest.flows.max(1);
        let expected = usual_gap.saturating_mul(flows.saturating_sub(self.latest.flows).max(1));
        let lull = end.saturating_sub(self.latest.end);
        lull >= PAUSES[1] && lull.unsigned_abs() / 3 > expected
    }
}

impl Ledger {
    /// `incidents` are all that there are now.
    pub fn enter(
        &mut self,
        incidents: Vec<Incident>,
        occasion: Occasion,
        events: &mut Vec<Event<'_>>,
    ) {
        let Occasion { now, is_last, probation, .. } = occasion;
        let present: HashSet<u64> = incidents.iter().map(|incident| incident.id).collect();
        self.newcomers.retain(|id, _| present.contains(id));
        let mut absent = HashMap::<IpAddr, Vec<u64>>::default();
        for (id, Account { outline, presence, .. }) in &self.accounts {
            if !present.contains(id) && *presence != Presence::Retracted {
                let ends = [outline.src_ip, outline.dst_ip].into_iter().flatten();
                ends.for_each(|end| absent.entry(end).or_default().push(*id));
            }
        }

        for incident in incidents {
            let Incident { id, severity, flows, end, .. } = incident;
            let extent = Extent { severity, flows, end };
            let is_known = self.accounts.contains_key(&id);
            if !is_known && !is_last && now - *self.newcomers.entry(id).or_insert(now) < probation {
                continue;
            }
            self.newcomers.remove(&id);
            let is_back =
                self.accounts.get(&id).is_none_or(|it| it.presence == Presence::Retracted);
            let replaces = if is_back { self.replace(&incident, &absent) } else { Vec::new() };
            let before = replaces.iter().chain([&id]).filter_map(|id| self.accounts.get(id));
            let before = before.map(|account| account.outline.severity).max();
            let outline = Outline::of(&incident, before.unwrap_or(severity).max(severity));

            let account = self.accounts.entry(id).or_insert_with(|| Account {
                outline: outline.clone(),
                told: extent,
                latest: extent,
                next_update: now,
                pause: PAUSES[0],
                presence: Presence::Present,
            });
            let has_resumed = account.is_resumed_by(extent);
            let is_due = is_back
                || has_resumed
                || before < Some(severity)
                || account.told != extent && (is_last || now >= account.next_update);
            if is_due {
                (account.told, account.next_update) = (extent, now + account.pause);
                account.pause = (account.pause * 3).min(PAUSES[1]);
            }
            if is_due || account.latest != extent {
                let telling = Telling { before, replaces, is_due, has_resumed };
                events.push(Event::Incident { incident: incident.into(), telling });
            }
            (account.outline, account.latest, account.presence) =
                (outline, extent, Presence::Present);
        }
        self.settle_absent(&present, occasion, events);
    }

    /// Whether something was put off that is due by `now`.
    pub fn has_business(&self, now: Nanos) -> bool {
        let is_due = |account: &Account| match account.presence {
            Presence::Present => account.told != account.latest && now >= account.next_update,
            Presence::AbsentSince(time) => now - time >= ABSENCE,
            Presence::Retracted | Presence::Lapsed => false,
        };
        !self.newcomers.is_empty() || self.accounts.values().any(is_due)
    }

    /// Retracts the absent incidents that `incident` has grown out of, and gives their ids.
    fn replace(&mut self, incident: &Incident, absent: &HashMap<IpAddr, Vec<u64>>) -> Vec<u64> {
        let agree = |one: Option<IpAddr>, other: Option<IpAddr>| {
            one.zip(other).is_none_or(|(one, other)| one == other)
        };
        let mut is_replaced = |id: &u64| {
            let Some(Account { outline, latest, presence, .. }) = self.accounts.get_mut(id) else {
                return false;
            };
            let is_forerunner = *presence != Presence::Retracted
                && outline.kind == incident.kind_name()
                && agree(outline.src_ip, incident.src_ip)
                && agree(outline.dst_ip, incident.dst_ip)
                && outline.start <= incident.end
                && incident.start <= latest.end;
            if is_forerunner {
                *presence = Presence::Retracted;
            }
            is_forerunner
        };
        let ends = [incident.src_ip, incident.dst_ip].into_iter().flatten();
        ends.filter_map(|end| absent.get(&end))
            .flatten()
            .copied()
            .filter(|id| is_replaced(id))
            .collect()
    }

    fn settle_absent(
        &mut self,
        present: &HashSet<u64>,
        occasion: Occasion,
        events: &mut Vec<Event<'_>>,
    ) {
        let Occasion { now, is_last, horizon, has_evicted, .. } = occasion;
        let mut ends = Vec::new();
        self.accounts.retain(|id, Account { outline, latest, presence, .. }| {
            if present.contains(id) {
                return true;
            }
            if *presence == Presence::Present {
                let is_forgotten = has_evicted || outline.start < horizon;
                *presence =
                    if is_forgotten { Presence::Lapsed } else { Presence::AbsentSince(now) };
            }
            if matches!(*presence, Presence::AbsentSince(time) if is_last || now - time >= ABSENCE)
            {
                *presence = Presence::Retracted;
                events.push(Event::Withdrawn(outline.clone().into()));
            }
            ends.push(latest.end);
            latest.end >= horizon
        });
        if ends.len() > MOST_GONE {
            let middle = *ends.select_nth_unstable(MOST_GONE / 2).1;
            self.accounts.retain(|id, account| present.contains(id) || account.latest.end > middle);
        }
    }
}
