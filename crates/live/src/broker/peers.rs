//! What a worker has to do with the broker besides reading: digests, open flows and acknowledgements.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_nats::Client;
use async_nats::connection::State;
use flowsift_detect::model::Model;
use flowsift_detect::words::list;
use flowsift_detect::{Digest, Share};
use futures_util::StreamExt;

use super::glimpses::Glimpses;
use super::{Broker, StreamPosition, wire, worker_of};
use crate::metrics::Metric;
use crate::status::{Concern, Status};
use crate::{Error, lock};

/// A digest that has not changed is sent this often, for workers that have just started.
const REPEAT: Duration = Duration::from_secs(2);
const MOST_GLIMPSES: usize = 64;
const SILENCE: Duration = Duration::from_secs(20);

/// Between the analysis and the thread that talks to the broker.
#[derive(Default)]
pub struct Link {
    /// A model's windows count every flow of a server, whoever its client is.
    pub(super) reads_all: bool,
    /// The stream's position in the saved state, if a state is kept.
    pub(super) saved: Mutex<Option<(i64, u64)>>,
    pub(super) acknowledged: Mutex<(i64, u64)>,
    most_bytes: AtomicUsize,
    own: Mutex<Vec<u8>>,
    /// By worker, what has come since the analysis last looked.
    heard: Mutex<Vec<Option<Vec<u8>>>>,
    /// From sensors, likewise.
    glimpses: Mutex<Vec<Vec<u8>>>,
}

struct Peer {
    message: Vec<u8>,
    digest: Option<Digest>,
    last_heard: Instant,
}

/// Without a broker, there are none.
pub struct Peers {
    pub share: Share,
    pub link: Arc<Link>,
    pub glimpses: Glimpses,
    peers: Vec<Peer>,
}

fn has_windows(model: &Model) -> bool {
    model.needs().windows
}

impl Peers {
    /// `saved` are the digests in the state, and `position` is its place in the stream.
    pub fn new(
        share: Share,
        saved: &[Vec<u8>],
        position: Option<&StreamPosition>,
        model: Option<&Model>,
    ) -> Self {
        let mark = position.map(StreamPosition::mark);
        let link = Link {
            reads_all: !share.is_whole() && model.is_some_and(has_windows),
            saved: mark.into(),
            acknowledged: mark.unwrap_or_default().into(),
            most_bytes: (1 << 20).into(),
            heard: vec![None; share.count().into()].into(),
            ..Link::default()
        };
        let peer = |index: usize| {
            let message = saved.get(index).cloned().unwrap_or_default();
            Peer { digest: wire::read(&message), message, last_heard: Instant::now() }
        };
        Self {
            share,
            link: link.into(),
            glimpses: Glimpses::default(),
            peers: (0..share.count().into()).map(peer).collect(),
        }
    }

    pub fn check(&self, model: &Model) -> Result<(), Error> {
        let is_fit = self.share.is_whole() || self.link.reads_all || !has_windows(model);
        is_fit.then_some(()).ok_or(Error::NeedsRestart)
    }

    /// Takes in the digests and open flows that have come, and tells whether any is new.
    pub fn listen(&mut self, status: &Status) -> bool {
        let heard: Vec<_> = lock(&self.link.heard).iter_mut().map(Option::take).collect();
        let mut has_news = false;
        let glimpses = std::mem::take(&mut *lock(&self.link.glimpses));
        for (label, flows) in glimpses.iter().filter_map(|message| wire::read_flows(message)) {
            has_news |= self.glimpses.replace(label.sensor, flows);
        }
        for (peer, message) in self.peers.iter_mut().zip(heard) {
            let Some(message) = message else { continue };
            if message != peer.message {
                (peer.digest, peer.message, has_news) = (wire::read(&message), message, true);
            }
            if peer.digest.is_some() {
                peer.last_heard = Instant::now();
            }
        }
        let others =
            self.peers.iter().zip(1..).filter(|(_, number)| *number != self.share.index() + 1);
        let silent = others.filter(|(peer, _)| peer.last_heard.elapsed() >= SILENCE);
        let silent = list(silent.map(|(_, number)| format!("worker {number}")), 0);
        let trouble =
            format!("nothing is heard from {silent}, whose hosts' incidents wait until it is back");
        status.set_trouble(Concern::Workers, (!silent.is_empty()).then_some(trouble));
        has_news
    }

    pub fn digests(&self) -> Vec<&Digest> {
        self.peers.iter().filter_map(|peer| peer.digest.as_ref()).collect()
    }

    pub fn to_save(&self) -> Vec<Vec<u8>> {
        self.peers.iter().map(|peer| peer.message.clone()).collect()
    }

    pub fn tell(&self, mut digest: Digest, status: &Status) -> std::io::Result<()> {
        let mut is_shortened = false;
        *lock(&self.link.own) = loop {
            let mut plain = Vec::new();
            wire::append(&digest, &mut plain)?;
            let message = wire::seal(&plain)?;
            let fits = message.len() <= self.link.most_bytes.load(Relaxed)
                && (plain.len() as u64) < wire::MOST_BYTES;
            if fits || !digest.shorten() {
                break message;
            }
            is_shortened = true;
        };
        status.add(Metric::Evicted, "digests cut to the broker's max_payload", is_shortened.into());
        Ok(())
    }

    /// All before this position is in the saved state.
    pub fn acknowledge(&self, position: &StreamPosition) {
        *lock(&self.link.saved) = Some(position.mark());
    }

    /// For a moment only, since the saved position is what counts.
    pub fn await_acknowledgement(&self) {
        let start = Instant::now();
        let is_due =
            || lock(&self.link.saved).is_some_and(|saved| saved != *lock(&self.link.acknowledged));
        while is_due() && start.elapsed() < Duration::from_secs(1) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// The client subscribes again by itself after the broker was away.
pub async fn exchange(broker: Broker, client: Client, share: Share, link: Arc<Link>) {
    link.most_bytes.store(client.max_payload(), Relaxed);
    let Ok(mut digests) = client.subscribe(broker.subject("digests", "*")).await else { return };
    let Ok(mut glimpses) = client.subscribe(broker.subject("open", share.index() + 1)).await else {
        return;
    };
    let (mut ticks, mut last_sent) =
        (tokio::time::interval(Duration::from_millis(100)), (Vec::new(), Instant::now()));
    loop {
        tokio::select! {
            Some(message) = digests.next() => {
                let index = worker_of(&message.subject).checked_sub(1).filter(|&index| index != share.index());
                if let Some(index) = index.filter(|&index| index < share.count()) {
                    lock(&link.heard)[usize::from(index)] = Some(message.payload.into());
                }
            }
            Some(message) = glimpses.next() => {
                let mut waiting = lock(&link.glimpses);
                if waiting.len() < MOST_GLIMPSES {
                    waiting.push(message.payload.into());
                }
            }
            _ = ticks.tick() => {
                let is_due = |own: &Vec<u8>| !own.is_empty() && (*own != last_sent.0 || last_sent.1.elapsed() >= REPEAT);
                if is_due(&lock(&link.own)) && client.connection_state() == State::Connected {
                    last_sent = (lock(&link.own).clone(), Instant::now());
                    // One that is lost is soon sent again.
                    drop(client.publish(broker.subject("digests", share.index() + 1), last_sent.0.clone().into()).await);
                }
            }
        }
    }
}
