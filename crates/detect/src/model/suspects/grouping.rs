//! Groups suspect channels by class and host.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::Hearing;
use super::acquaintances::Newness;
use super::member::{Member, outline};
use crate::endpoint::{Address, Triple};
use crate::{Incident, Kind, Severity};

/// With this many clients of one class on one server, the story is the server's.
const CROWD: usize = 10;
/// A channel with less than this share of the first one's weight goes into another incident.
const LEAST_SHARE: f64 = 0.1;

impl<T> Hearing<'_, T> {
    /// Each with its class, and its weightiest member first.
    pub(super) fn groups(&self, known: &[Incident]) -> Vec<(u32, Vec<Member<'_, T>>)> {
        let stranger = self.model.classes.stranger_index();
        let mut explained = HashMap::<_, Vec<&Incident>>::default();
        for incident in known.iter().filter(|incident| incident.severity >= Severity::Medium) {
            explained.entry(incident.src_ip.or(incident.dst_ip)).or_default().push(incident);
        }
        let mut new_services = HashMap::<_, usize>::default();
        self.suspects
            .new_in(Newness::Service)
            .for_each(|triple| *new_services.entry(triple.client).or_default() += 1);
        let mut members = Vec::new();
        for (triple, channel) in &self.suspects.channels {
            let alarms = channel
                .by_class
                .iter()
                .map(Some)
                .chain(channel.by_class.is_empty().then_some(None));
            for alarms in alarms {
                let class = alarms.map_or(stranger, |alarms| alarms.strongest.0.class);
                let new_services = new_services.get(&triple.client).copied().unwrap_or(0);
                let member =
                    Member::new((triple, channel), alarms, class != stranger, new_services);
                let near =
                    [triple.client, triple.server].map(|host| explained.get(&Some(host.ip())));
                // That a scan is also unusual is no news.
                if class != stranger
                    || !near.into_iter().flatten().flatten().any(|it| member.is_part_of(it))
                {
                    members.push((class, member));
                }
            }
        }

        let mut crowds = HashMap::<_, BTreeSet<Address>>::default();
        for (class, Member { triple, .. }) in
            members.iter().filter(|(_, member)| member.alarms.is_some())
        {
            crowds.entry((*class, triple.server)).or_default().insert(triple.client);
        }
        let mut by_host = BTreeMap::<_, Vec<_>>::new();
        for (class, member) in members {
            let Triple { client, server, .. } = *member.triple;
            let is_crowd =
                crowds.get(&(class, server)).is_some_and(|clients| clients.len() >= CROWD);
            // Apart, since the allow-list hides only an incident that it covers whole.
            let is_allowed =
                self.policy.allowed.allows(&outline(Kind::Anomaly, std::slice::from_ref(&member)));
            by_host
                .entry((class, is_crowd, if is_crowd { server } else { client }, is_allowed))
                .or_default()
                .push(member);
        }
        let mut groups = Vec::new();
        for ((class, ..), mut members) in by_host {
            members.sort_by(|one, other| other.weight.total_cmp(&one.weight));
            while let Some(least) = members.first().map(|first| first.weight * LEAST_SHARE) {
                let rest =
                    members.split_off(members.partition_point(|member| member.weight >= least));
                groups.push((class, std::mem::replace(&mut members, rest)));
            }
        }
        groups
    }
}
