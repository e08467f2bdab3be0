//! Reads one worker's flows from the broker, and acknowledges them once they are in a saved state.
//!
//! The saved position decides what is read. The durable consumer is made anew from it whenever
//! anything may have gone astray, since the broker would send that again only later, out of order.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull};
use async_nats::{Subject, jetstream};
use flowsift_detect::Share;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::wire::{self, Label};
use super::{Broker, Link, MOST_AGE, RETRY, peers, worker_of};
use crate::inbox::Inbox;
use crate::metrics::Metric;
use crate::sources::Reading;
use crate::state::Bookmark;
use crate::status::{Concern, Status};
use crate::{Error, lock, runtime};

const MESSAGES_AT_ONCE: usize = 32;
const POLL: Duration = Duration::from_millis(400);
/// Pairs of a sensor and a subject. Each start of a sensor counts as another.
const MOST_SENDERS: usize = 4096;
const UNREADABLE: &str = "messages of another version of flowsift, or of none";
const EXPIRED: &str = "messages that the broker discarded unread, for any worker";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StreamPosition {
    /// When the stream was made. One that is made again counts from 1 again.
    made: i64,
    pub sequence: u64,
    /// The number of each sensor's last message on each subject.
    numbers: BTreeMap<(u64, u8), u64>,
}

impl StreamPosition {
    pub fn mark(&self) -> (i64, u64) {
        (self.made, self.sequence)
    }

    fn is_repeat(&mut self, Label { sensor, number }: Label, worker: u8) -> bool {
        if self.numbers.len() > MOST_SENDERS {
            self.numbers.pop_first();
        }
        let last = self.numbers.entry((sensor, worker)).or_default();
        number <= std::mem::replace(last, number.max(*last))
    }
}

struct Consumer {
    broker: Broker,
    context: jetstream::Context,
    share: Share,
    position: StreamPosition,
    link: Arc<Link>,
    status: Arc<Status>,
    /// By sequence, where to acknowledge each message.
    unacknowledged: VecDeque<(u64, Subject)>,
}

pub fn consume(
    broker: Broker,
    share: Share,
    position: StreamPosition,
    link: Arc<Link>,
    status: Arc<Status>,
) -> Result<Reading, Error> {
    let runtime = runtime()?;
    let (context, _) = runtime.block_on(broker.open(Some(share.count())))?;
    runtime.spawn(peers::exchange(broker.clone(), context.client(), share, link.clone()));
    let (number, count) = (share.index() + 1, share.count());
    status.say(format!(
        "Watching the stream {} at {}, as worker {number}/{count}.",
        broker.stream,
        broker.address()
    ));
    [UNREADABLE, EXPIRED].into_iter().for_each(|what| status.add(Metric::Dropped, what, 0));
    let consumer = Consumer {
        broker,
        context,
        share,
        position,
        link,
        status,
        unacknowledged: VecDeque::new(),
    };
    Ok(Box::new(move |inbox, _| runtime.block_on(consumer.run(inbox))))
}

impl Consumer {
    /// Ends the inbox itself, as the last acknowledgement follows the last save.
    async fn run(mut self, inbox: &Inbox) -> Result<(), Error> {
        while !self.status.is_stopping() {
            if let Err(error) = self.read(inbox).await {
                self.status
                    .set_trouble(Concern::Broker, Some(format!("{error}; it is tried again")));
                sleep(RETRY).await;
            }
        }
        inbox.end(Ok(()));
        while *lock(&self.link.acknowledged) != self.position.mark() {
            sleep(Duration::from_millis(5)).await;
            drop(self.acknowledge().await);
        }
        Ok(())
    }

    async fn read(&mut self, inbox: &Inbox) -> Result<(), Error> {
        let (consumer, mut delivered) = (self.subscribe().await?, 0);
        self.status.set_trouble(Concern::Broker, None);
        while !self.status.is_stopping() {
            self.broker.check_connection(&self.context)?;
            let batch = consumer.batch().max_messages(MESSAGES_AT_ONCE).expires(POLL).messages();
            let mut batch = batch.await.map_err(|error| self.broker.fault(error))?;
            while let Some(message) =
                timeout(6 * POLL, batch.next()).await.map_err(|_| self.broker.fault("no answer"))?
            {
                let message = message.map_err(|error| self.broker.fault(error))?;
                let info = message.info().map_err(|error| self.broker.fault(error))?;
                delivered += 1;
                if info.consumer_sequence != delivered {
                    return Err(self.broker.fault("a message went astray"));
                }
                let sequence = info.stream_sequence;
                if sequence > self.position.sequence {
                    if sequence - self.position.sequence > u64::from(self.share.count()) {
                        self.count_expired().await?;
                    }
                    self.take(&message, sequence, inbox);
                }
                self.status.set(Metric::Backlog, "", info.pending as f64);
                let reply = message.reply.clone().filter(|_| lock(&self.link.saved).is_some());
                self.unacknowledged.extend(reply.map(|reply| (sequence, reply)));
            }
            self.acknowledge().await?;
        }
        Ok(())
    }

    async fn subscribe(&mut self) -> Result<PullConsumer, Error> {
        self.broker.check_connection(&self.context)?;
        let (stream, _) = self.broker.stream(&self.context, Some(self.share.count())).await?;
        let info = stream.cached_info();
        let made = info.created.unix_timestamp_nanos() as i64;
        if made != self.position.made {
            self.position =
                StreamPosition { made, sequence: 0, ..std::mem::take(&mut self.position) };
        }
        self.count_expired().await?;
        let safe =
            lock(&self.link.saved).map(|(of, sequence)| if of == made { sequence } else { 0 });

        let worker = self.share.index() + 1;
        let name = format!("worker-{worker}");
        // There is none the first time, and any other fault shows in the next step.
        drop(stream.delete_consumer(&name).await);
        self.unacknowledged.clear();
        let config = pull::Config {
            durable_name: Some(name),
            deliver_policy: DeliverPolicy::ByStartSequence {
                start_sequence: safe.unwrap_or(self.position.sequence) + 1,
            },
            ack_policy: AckPolicy::All,
            ack_wait: 2 * MOST_AGE,
            max_ack_pending: -1,
            filter_subject: if self.link.reads_all {
                String::new()
            } else {
                self.broker.subject("flows", worker)
            },
            ..pull::Config::default()
        };
        stream.create_consumer(config).await.map_err(|error| self.broker.fault(error))
    }

    /// A gap is mostly other workers' messages, unless the stream now begins after it.
    async fn count_expired(&mut self) -> Result<(), Error> {
        let stream = self
            .context
            .get_stream(&self.broker.stream)
            .await
            .map_err(|error| self.broker.fault(error))?;
        let before_first = stream.cached_info().state.first_sequence.saturating_sub(1);
        if (1..before_first).contains(&self.position.sequence) {
            self.status.add(Metric::Dropped, EXPIRED, before_first - self.position.sequence);
            self.position.sequence = before_first;
        }
        Ok(())
    }

    fn take(&mut self, message: &jetstream::Message, sequence: u64, inbox: &Inbox) {
        let worker = worker_of(&message.subject);
        let read = wire::read_flows(&message.payload);
        self.status.add(Metric::Received, "message", 1);
        self.status.add(Metric::Dropped, UNREADABLE, read.is_none().into());
        let mut flows = Vec::new();
        if let Some((label, read)) = read {
            let is_repeat = self.position.is_repeat(label, worker);
            self.status.add(Metric::Skipped, "messages that a sensor sent twice", is_repeat.into());
            flows = if is_repeat { Vec::new() } else { read };
        }
        if self.link.reads_all {
            // The others are copies.
            flows.retain(|flow| self.share.owners(flow)[0] + 1 == worker);
        }
        self.position.sequence = sequence;
        inbox.fill(|load| {
            load.flows.append(&mut flows);
            load.bookmark = Some(Bookmark { stream: self.position.clone(), ..Bookmark::default() });
        });
    }

    /// One acknowledgement stands for all messages before it.
    async fn acknowledge(&mut self) -> Result<(), Error> {
        let Some(mark @ (_, saved)) =
            lock(&self.link.saved).filter(|(of, _)| *of == self.position.made)
        else {
            return Ok(());
        };
        let safe = self.unacknowledged.partition_point(|(sequence, _)| *sequence <= saved);
        if let Some((_, reply)) = self.unacknowledged.drain(..safe).next_back() {
            let client = self.context.client();
            let confirmed = timeout(POLL, client.request(reply, "+ACK".into())).await;
            confirmed
                .map_err(|_| self.broker.fault("no answer"))?
                .map_err(|error| self.broker.fault(error))?;
        }
        *lock(&self.link.acknowledged) = mark;
        Ok(())
    }
}
