//! Gives a source's flows to the analyst, and sees to it that what is found is written and kept.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use flowsift_detect::Severity;
use flowsift_detect::model::Model;

use flowsift_engine::monitor::{Analyst, Brief, Event, Memory, check_live};
use flowsift_flow::{Flow, SECOND};
use flowsift_report::live::{Lines, Style};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::broker::Peers;
use crate::feed::Feed;
use crate::metrics::Metric;
use crate::results::Results;
use crate::state::{Change, Keeper, State};
use crate::status::Status;
use crate::voice::LastWord;
use crate::{Error, Settings, now, service};

/// Why [`Watch::run`] has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// SIGHUP. It is to be run again, with what the files now say.
    Reload,
    /// The source has ended or a signal has said to stop, and all is written and saved.
    End,
}

pub struct Watch {
    feed: Feed,
    status: Arc<Status>,
    /// The analyst has it while it runs.
    memory: Memory,
    keeper: Option<Keeper>,
    results: Results,
    peers: Peers,
    /// One of the source's flows, to try a model on.
    example: Option<Flow>,
    has_cautioned: bool,
    /// What earlier runs had to forget, which is not counted again.
    forgotten_before: Option<[u64; 2]>,
    /// While one thread keeps up, waking others would only cost.
    one_thread: Arc<ThreadPool>,
    _last_word: LastWord,
}

impl Watch {
    pub fn start(
        Settings { source, meter, state, metrics, tell }: Settings,
        model: Option<&Model>,
        lines: Lines<impl Write + Send + 'static>,
    ) -> Result<Self, Error> {
        let example = source.example();
        model
            .map(|model| check_live(model, example.as_ref()))
            .transpose()
            .map_err(flowsift_engine::Error::from)?;
        let (keeper, state) = Keeper::open(state.as_deref())?;
        let memory = state.memory.unwrap_or_else(|| Memory::of_share(source.share()));
        if let Some(keeper) = keeper.as_ref().filter(|_| memory.share() != source.share()) {
            let (number, count) = (memory.share().index() + 1, memory.share().count());
            let problem =
                format!("is the state of worker {number}/{count}; each worker needs its own");
            return Err(Error::OtherState { path: keeper.path.clone(), problem });
        }

        let (status, _last_word) = service::start(tell, metrics)?;
        let results = Results::new(lines, &state.unwritten, status.clone())?;

        let peers = Peers::new(
            source.share(),
            &state.digests,
            keeper.as_ref().map(|_| &state.bookmark.stream),
            model,
        );

        let feed = Feed::start(source, meter, state.bookmark, peers.link.clone(), status.clone())?;

        let mut watch = Self {
            feed,
            status,
            memory,
            keeper,
            results,
            peers,
            example,
            has_cautioned: false,
            forgotten_before: None,
            one_thread: ThreadPoolBuilder::new()
                .num_threads(1)
                .build()
                .map_err(io::Error::other)?
                .into(),
            _last_word,
        };

        watch.note(if state.unwritten.is_empty() { Change::Nothing } else { Change::News });
        Ok(watch)
    }

    /// Whether a model can take over from the one that runs.
    pub fn check(&self, model: &Model) -> Result<(), Error> {
        check_live(model, self.example.as_ref()).map_err(flowsift_engine::Error::from)?;
        self.peers.check(model)
    }

    /// With what the lines are to be like from now on, or why all stays as it was.
    pub fn reloaded(&mut self, outcome: Result<Style, impl Display>) {
        self.status.add(Metric::Reloads, "done", outcome.is_ok().into());
        self.status.add(Metric::Reloads, "failed", outcome.is_err().into());
        match outcome {
            Ok(style) => {
                (self.results.lines.style, self.has_cautioned) = (style, false);
                self.status.say("Reloaded.".into());
            }
            Err(error) => self
                .status
                .warn(format!("nothing was reloaded, and the old settings stay: {error}")),
        }
    }

    pub fn redirect(&self, out: impl Write + Send + 'static) {
        self.results.lines.out.redirect(out);
    }

    pub fn run(&mut self, brief: Brief<'_>) -> Result<Interruption, Error> {
        self.feed.meter.change(brief.meter)?;
        let mut analyst = Analyst::new(brief, std::mem::take(&mut self.memory));
        self.forgotten_before.get_or_insert(analyst.standing().forgotten);
        while self.feed.ending.is_none() {
            if self.status.wants_reload.swap(false, Relaxed) {
                self.memory = analyst.into_memory();
                return Ok(Interruption::Reload);
            }
            match self.feed.is_behind() {
                true => self.take_in(&mut analyst, brief.model),
                false => {
                    self.one_thread.clone().install(|| self.take_in(&mut analyst, brief.model))
                }
            }?;
            self.give_out(&mut analyst)?;
        }
        let finished = self.finish(&mut analyst, brief.model);
        self.status.say_totals();
        analyst
            .usage()
            .into_iter()
            .flat_map(flowsift_report::usage::lines)
            .for_each(|line| self.status.say(line));
        self.feed.ending.take().unwrap_or(Ok(())).and(finished).map(|()| Interruption::End)
    }

    fn take_in(&mut self, analyst: &mut Analyst<'_>, model: Option<&Model>) -> Result<(), Error> {
        let round = self.feed.next();
        let has_heard = self.peers.listen(&self.status);
        self.note(if round.has_traffic { Change::Traffic } else { Change::Nothing });
        if round.has_traffic || has_heard {
            analyst.stir(now());
        }
        self.peers.glimpses.remove(&round.flows);
        self.observe(analyst, model, round.flows)
    }

    fn give_out(&mut self, analyst: &mut Analyst<'_>) -> Result<(), Error> {
        let mut events = Vec::new();
        self.feed
            .time()
            .map(|time| analyst.name_open(&self.feed.meter, time, &mut events))
            .transpose()?;
        self.results.write_about_flows(events.drain(..))?;
        if self.results.has_room_for_incidents() {
            analyst.report_if_due(
                now(),
                &|take| self.preview(take),
                &self.peers.digests(),
                &mut events,
            )?;
            analyst
                .take_digest()
                .map(|digest| self.peers.tell(digest, &self.status))
                .transpose()?;
            if self.results.write_about_incidents(&events)? {
                self.note(Change::News);
            }
        }
        self.results.mind_reader();
        if self.keeper.as_ref().is_some_and(Keeper::is_due) {
            // A failure has been told, and it is tried again.
            drop(self.save(analyst));
        }
        self.count(analyst);
        self.status.end_round();
        Ok(())
    }

    fn finish(&mut self, analyst: &mut Analyst<'_>, model: Option<&Model>) -> Result<(), Error> {
        let (flows, mut events) = (self.feed.flush(), Vec::new());
        self.observe(analyst, model, flows)?;
        analyst.report_all(
            now(),
            &|take| self.preview(take),
            &self.peers.digests(),
            &mut events,
        )?;
        self.results.write_about_incidents(&events)?;
        self.count(analyst);
        self.results.lines.out.wait(Duration::MAX);
        self.save(analyst)?;
        self.peers.await_acknowledgement();
        self.results.account_for_rest(self.keeper.is_some())
    }

    fn observe(
        &mut self,
        analyst: &mut Analyst<'_>,
        model: Option<&Model>,
        flows: Vec<Flow>,
    ) -> Result<(), Error> {
        let Some(first) = flows.first() else { return Ok(()) };
        if self.example.is_none() {
            self.example = Some(first.clone());
            model.map(|model| self.check(model)).transpose()?;
        }
        self.note(Change::Traffic);
        let namings = analyst.observe(&flows, now())?;
        if !self.results.lines.style.lists_flows {
            return Ok(());
        }
        let share = self.peers.share;
        let is_own =
            |event: &Event<'_>| matches!(event, Event::Ended(flow, _) if share.has_client_of(flow));
        Ok(self.results.write_about_flows(Event::ended(flows, namings).filter(is_own))?)
    }

    fn preview(&self, take: &mut dyn FnMut(&[Flow])) {
        self.feed.preview(take);
        self.peers.glimpses.preview(take);
    }

    fn note(&mut self, change: Change) {
        self.keeper.iter_mut().for_each(|keeper| keeper.note(change));
    }

    fn save(&mut self, analyst: &mut Analyst<'_>) -> Result<(), Error> {
        let Some(keeper) = &mut self.keeper else { return Ok(()) };

        let (bookmark, unwritten) = (self.feed.bookmark(), self.results.unwritten());
        let is_behind = !unwritten.is_empty();
        analyst.with_memory(|memory| {
            let state =
                State { memory: Some(memory), bookmark, unwritten, digests: self.peers.to_save() };
            keeper.save(&state, &self.status)
        })?;
        keeper.note(if is_behind { Change::Traffic } else { Change::Nothing });
        self.peers.acknowledge(&self.feed.bookmark.stream);
        Ok(())
    }

    fn count(&mut self, analyst: &Analyst<'_>) {
        let (standing, status) = (analyst.standing(), &self.status);
        for (severity, count) in
            [Severity::Low, Severity::Medium, Severity::High].iter().zip(standing.incidents)
        {
            status.set(Metric::Incidents, severity.as_str(), count as f64);
        }
        let before = self.forgotten_before.unwrap_or_default();
        let [channels, suspects] =
            [0, 1].map(|of| standing.forgotten[of].saturating_sub(before[of]));
        status.set(Metric::Allowed, "", standing.allowed as f64);
        status.set(Metric::Late, "", standing.late_flows as f64);
        status.set(Metric::Evicted, "histories of a client with a server", channels as f64);
        status.set(Metric::Evicted, "suspects of the model", suspects as f64);
        status.set(Metric::Fullness, "history", standing.fullness);
        status.set(Metric::Seconds, "look", standing.effort as f64 / SECOND as f64);

        let cautions = if self.has_cautioned { Vec::new() } else { analyst.cautions() };
        if !cautions.is_empty()
            && (self.feed.ending.is_some() || status.figures().total(Metric::Flows) >= 10_000)
        {
            cautions.iter().for_each(|caution| status.warn(caution));
            self.has_cautioned = true;
        }
    }
}
