//! A channel's runs are one behaviour, and get the one name that fits best.

use super::{Surroundings, beacon, brute_force, flood};
use crate::finding::Finding;
use crate::incident::MEDIUM;
use crate::state::channel::Entry;

/// `channels` are all of one client's.
pub fn find(channels: &[Entry<'_>], surroundings: &Surroundings<'_>) -> Vec<Finding> {
    let runs: Vec<_> = channels
        .iter()
        .filter_map(|&entry| Some((entry, entry.1.history.runs(entry.0.service)?)))
        .collect();
    if runs.is_empty() {
        return Vec::new();
    }
    let beacons = runs.iter().filter(|(_, runs)| runs.beacon.is_some()).map(|(entry, _)| *entry);
    let siblings = beacon::Siblings::new(channels, beacons, surroundings);
    let judged = runs.iter().filter_map(|&(entry, ref runs)| {
        let guessing = runs.guessing.as_ref().and_then(|run| {
            flood::of_requests(entry, run, &surroundings.context)
                .or_else(|| brute_force::judge(entry, run, runs.breakthrough, surroundings))
        });
        let holding = runs.holding.as_ref().map(|run| flood::of_held_connections(entry, run));
        let beacon =
            runs.beacon.as_ref().map(|run| beacon::judge(entry, run, &siblings, surroundings));
        let reconnections = runs
            .guessing
            .as_ref()
            .and_then(|run| beacon::of_reconnections(entry, run, surroundings));
        // Tools guess at a steady pace, so clear guessing is no beacon, however regular.
        let is_clear = |finding: &Finding| finding.evidence() >= MEDIUM;
        let candidates = [holding, guessing, beacon, reconnections].into_iter().flatten();
        candidates.reduce(|best, next| {
            if is_clear(&best) || best.evidence() >= next.evidence() { best } else { next }
        })
    });
    judged.collect()
}
