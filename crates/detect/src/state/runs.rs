//! Runs of similar sessions on a channel, of any length, kept in constant space.
//!
//! The latest sessions are judged again and again as new ones push old ones out. Whatever fits
//! a kind of run is added to that run's totals, so a burst of guessing or an hour of beaconing
//! is still known after a day of ordinary use.

use flowsift_flow::Nanos;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::pattern::{Pattern, Session};
use crate::contact::{Contact, Outcome};
use crate::endpoint::Service;
use crate::evidence::{beacon, brute_force, flood};
use crate::span::Span;

const KEPT: usize = 64;
const FEWEST_TO_JUDGE: usize = 5;

/// How well recent sessions fit a kind of run.
pub struct Fit {
    /// From 0 to 1.
    pub quality: f64,
    pub pattern: Pattern,
    pub members: Belonging,
}

/// Which sessions belong to a run.
#[derive(Clone, Copy)]
pub enum Belonging {
    /// All of them, each counting for this much.
    Each(f64),
    /// Those with the usual sizes, within this tolerance.
    Alike(f64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub span: Span,
    /// All the sessions during the run, members or not.
    pub flows: u64,
    members: f64,
    /// From the stretch that fitted best.
    pub pattern: Pattern,
    best_quality: f64,
}

impl Run {
    pub fn members(&self) -> u64 {
        self.members.round() as u64
    }

    fn extend(run: &mut Option<Self>, fit: Option<Fit>, fresh: &[Session]) {
        let Some(Fit { quality, pattern, members }) = fit else { return };
        let weight = |session: &Session| match members {
            Belonging::Each(weight) => weight,
            Belonging::Alike(tolerance) => {
                f64::from(u8::from(pattern.resembles(session, tolerance)))
            }
        };
        let spans =
            fresh.iter().filter(|session| weight(session) > 0.0).map(|session| session.span);
        let Some(span) = spans.reduce(Span::join) else { return };
        let run = run.get_or_insert(Self {
            span,
            flows: 0,
            members: 0.0,
            pattern,
            best_quality: quality,
        });
        run.span = run.span.join(span);
        run.flows +=
            fresh.iter().filter(|session| session.span.is_near(run.span, 0)).count() as u64;
        run.members += fresh.iter().map(weight).sum::<f64>();
        if quality > run.best_quality {
            (run.pattern, run.best_quality) = (pattern, quality);
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Runs {
    pub beacon: Option<Run>,
    pub guessing: Option<Run>,
    pub holding: Option<Run>,
    /// A session that went much further than the guesses around it.
    pub breakthrough: Option<Session>,
}

impl Runs {
    fn is_empty(&self) -> bool {
        self.beacon.is_none() && self.guessing.is_none() && self.holding.is_none()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    recent: SmallVec<[Session; 1]>,
    /// How many of the recent sessions are already counted in `runs`.
    judged: u8,
    runs: Option<Box<Runs>>,
}

impl History {
    pub fn add(&mut self, contact: &Contact<'_>) {
        if let Some(fit) = Pattern::within(contact)
            .and_then(|pattern| beacon::fit(contact.triple.service, pattern))
        {
            Run::extend(
                &mut self.runs.get_or_insert_default().beacon,
                Some(fit),
                &[Session::new(contact)],
            );
            return;
        }
        if contact.is_continued() || !contact.outcome.is_new_connection() {
            return;
        }
        if self.recent.len() == KEPT {
            self.runs = self.runs(contact.triple.service).map(Box::new);
            self.recent.drain(..KEPT / 2);
            self.judged = (KEPT / 2) as u8;
        }
        self.recent.push(Session::new(contact));
    }

    pub fn forget_before(&mut self, time: Nanos) {
        let stale = self.recent.iter().take_while(|session| session.span.end < time).count();
        self.recent.drain(..stale);
        self.judged = self.judged.saturating_sub(stale as u8);
        let Some(Runs { beacon, guessing, holding, breakthrough }) = self.runs.as_deref_mut()
        else {
            return;
        };
        for run in [&mut *beacon, guessing, holding] {
            run.take_if(|run| run.span.end < time);
        }
        breakthrough.take_if(|_| guessing.is_none());
        self.runs.take_if(|runs| runs.is_empty());
    }

    pub fn len(&self) -> usize {
        self.recent.len()
    }

    pub fn has_runs(&self) -> bool {
        self.runs.is_some()
    }

    pub fn pattern(&self) -> Option<Pattern> {
        (self.recent.len() >= FEWEST_TO_JUDGE).then(|| Pattern::of(&self.in_order()))
    }

    /// The runs so far, the latest sessions included.
    pub fn runs(&self, service: Service) -> Option<Runs> {
        if self.recent.len() < FEWEST_TO_JUDGE {
            return self.runs.as_deref().cloned();
        }
        let mut runs = self.runs.as_deref().cloned().unwrap_or_default();
        let fresh = self.recent.get(self.judged.into()..).unwrap_or_default();
        let mut sessions = self.in_order();
        let pattern = Pattern::of(&sessions);
        Run::extend(&mut runs.beacon, beacon::fit(service, pattern), fresh);
        Run::extend(&mut runs.holding, flood::holding_fit(service, pattern), fresh);

        sessions.retain(|session| session.outcome == Outcome::Served);
        if sessions.len() >= FEWEST_TO_JUDGE {
            Run::extend(&mut runs.guessing, brute_force::fit(service, &sessions), fresh);
        }
        if let Some(guessing) = &runs.guessing {
            runs.breakthrough =
                runs.breakthrough.or_else(|| brute_force::breakthrough(service, guessing, fresh));
        }
        (!runs.is_empty()).then_some(runs)
    }

    fn in_order(&self) -> SmallVec<[Session; KEPT]> {
        let mut sessions = SmallVec::from_slice(&self.recent);
        sessions.sort_by_key(|session: &Session| session.span.start);
        sessions
    }
}
