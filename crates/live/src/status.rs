//! What all threads share: the counts, what is wrong at the moment, and what signals have asked for.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use flowsift_detect::words::{count, counted, list};

use crate::lock;
use crate::metrics::{Figures, Metric};
use crate::voice::{Notice, Voice};

/// So many warnings about the input are told in a minute, and losses once.
const WARNINGS_A_MINUTE: u32 = 10;
const MINUTE: Duration = Duration::from_secs(60);

/// What can be wrong for a while.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    Source,
    Output,
    State,
    Broker,
    Workers,
}

impl Concern {
    fn recovery(self) -> &'static str {
        match self {
            Self::Source => "The source is being read again.",
            Self::Output => "Results are being written again.",
            Self::State => "The state is being saved again.",
            Self::Broker => "The broker answers again.",
            Self::Workers => "All the other workers are heard from again.",
        }
    }
}

pub struct Status {
    voice: Voice,
    pub is_stopping: AtomicBool,
    pub wants_reload: AtomicBool,
    record: Mutex<Record>,
}

struct Record {
    figures: Figures,
    troubles: BTreeMap<Concern, String>,
    last_round: Instant,
    /// When the minute began, and the warnings in it.
    warnings: (Instant, u32),
    /// When losses were last told, and how many there were.
    losses: Option<(Instant, u64)>,
}

impl Status {
    pub fn new(voice: Voice) -> Self {
        let (figures, troubles, is_stopping, wants_reload) = Default::default();
        let now = Instant::now();
        let record =
            Record { figures, troubles, last_round: now, warnings: (now, 0), losses: None };
        Self { voice, is_stopping, wants_reload, record: Mutex::new(record) }
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    pub fn say(&self, text: String) {
        self.voice.tell(Notice::Progress(text));
    }

    pub fn warn(&self, text: impl Display) {
        self.voice.tell(Notice::Warning(text.to_string()));
    }

    /// For what may happen very often, and is counted anyway.
    pub fn warn_sparingly(&self, text: impl Display) {
        let told = {
            let (since, told) = &mut lock(&self.record).warnings;
            if since.elapsed() >= MINUTE {
                (*since, *told) = (Instant::now(), 0);
            }
            *told = told.saturating_add(1);
            *told
        };
        if told <= WARNINGS_A_MINUTE {
            self.warn(text);
        }
    }

    /// Tells when a trouble begins, and when it ends.
    pub fn set_trouble(&self, concern: Concern, trouble: Option<String>) {
        let before = match &trouble {
            Some(text) => lock(&self.record).troubles.insert(concern, text.clone()),
            None => lock(&self.record).troubles.remove(&concern),
        };
        match (before, trouble) {
            (None, Some(text)) => self.warn(text),
            (Some(_), None) => self.say(concern.recovery().into()),
            _ => {}
        }
    }

    /// Empty if all is well.
    pub fn troubles(&self) -> Vec<String> {
        let record = lock(&self.record);
        let is_stuck = record.last_round.elapsed() >= MINUTE;
        let stuck = is_stuck.then(|| "nothing has been worked on for a minute".to_owned());
        record.troubles.values().cloned().chain(stuck).collect()
    }

    pub fn set(&self, metric: Metric, label: impl Into<Cow<'static, str>>, value: f64) {
        lock(&self.record).figures.0.insert((metric, label.into()), value);
    }

    pub fn add(&self, metric: Metric, label: impl Into<Cow<'static, str>>, count: u64) {
        *lock(&self.record).figures.0.entry((metric, label.into())).or_default() += count as f64;
    }

    pub fn figures(&self) -> Figures {
        self.set(Metric::Healthy, "", self.troubles().is_empty().into());
        lock(&self.record).figures.clone()
    }

    /// Shows that the work goes on, and warns of any new losses.
    pub fn end_round(&self) {
        let mut record = lock(&self.record);
        record.last_round = Instant::now();
        let all = record
            .figures
            .total(Metric::Dropped)
            .saturating_add(record.figures.total(Metric::Evicted));
        if record.losses.map_or(all > 0, |(time, told)| all > told && time.elapsed() >= MINUTE) {
            record.losses = Some((Instant::now(), all));
            let lines = [
                (Metric::Dropped, "lost so far"),
                (Metric::Evicted, "let go early so far, to bound memory"),
            ];
            let lines = lines.map(|(metric, heading)| listed(&record.figures, metric, heading));
            drop(record);
            lines.into_iter().flatten().for_each(|line| self.warn(line));
        }
    }

    pub fn say_totals(&self) {
        let figures = self.figures();
        let received = figures.of(Metric::Received).map(|(unit, number)| counted(number, unit));
        let read =
            Some(list(received, 0)).filter(|read| !read.is_empty()).unwrap_or("nothing".into());
        let [packets, bytes] = [(Metric::FlowPackets, "packet"), (Metric::FlowBytes, "byte")]
            .map(|(metric, unit)| counted(figures.total(metric), unit));
        self.say(format!(
            "Read {read}: {} of {packets} and {bytes}.",
            counted(figures.total(Metric::Flows), "flow")
        ));
        let lines = [
            (Metric::Skipped, "Passed over"),
            (Metric::Dropped, "Lost"),
            (Metric::Evicted, "Let go early, to bound memory"),
            (Metric::Late, "Flows that came over 10 min out of order"),
            (Metric::Published, "Flows published, once for each worker that needs them"),
            (Metric::Allowed, "Incidents hidden by the allow-list"),
        ];
        let lines =
            lines.into_iter().filter_map(|(metric, heading)| listed(&figures, metric, heading));
        lines.for_each(|line| self.say(format!("{line}.")));
        let told: Vec<_> =
            figures.of(Metric::Lines).map(|(news, number)| counted(number, news)).collect();
        if !told.is_empty() {
            self.say(format!("Reported {}.", list(told, 0)));
        }
    }
}

fn listed(figures: &Figures, metric: Metric, heading: &str) -> Option<String> {
    let occurred = figures.of(metric).filter(|(_, number)| *number > 0);
    let parts: Vec<_> =
        occurred.map(|(what, number)| format!("{} {what}", count(number))).collect();
    (!parts.is_empty()).then(|| format!("{heading}: {}", parts.join(", ").trim_end()))
}
