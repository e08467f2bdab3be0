//! Sends flows to the broker in order, each message until it is confirmed.

use std::io;
use std::sync::{Arc, Mutex};

use async_nats::jetstream;
use flowsift_detect::Share;
use flowsift_detect::words::counted;
use flowsift_flow::Flow;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::wire::{self, Label};
use super::{Broker, RETRY};
use crate::metrics::Metric;
use crate::status::{Concern, Status};
use crate::{Error, lock, now, runtime, spawn};

/// Before it is compressed.
const FULL_MESSAGE: usize = 256 << 10;
const DROPPED: &str = "flows in messages too large for the broker";

/// What the broker has not confirmed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Waiting {
    pub bytes: usize,
    pub flows: u64,
}

struct Message {
    worker: u8,
    /// None, if it only shows open ones.
    flows: u64,
    body: Vec<u8>,
}

pub struct Publisher {
    share: Share,
    label: Label,
    full_message: usize,
    messages: UnboundedSender<Message>,
    waiting: Arc<Mutex<Waiting>>,
}

impl Publisher {
    pub fn start(broker: Broker, workers: Option<u8>, status: Arc<Status>) -> Result<Self, Error> {
        let runtime = runtime()?;
        let (context, share) = runtime.block_on(broker.open(workers))?;
        let (address, workers) = (broker.address(), counted(share.count().into(), "worker"));
        status.say(format!(
            "Publishing to the stream {} at {address}, for {workers}.",
            broker.stream
        ));
        status.add(Metric::Dropped, DROPPED, 0);
        let full_message = FULL_MESSAGE.min(context.client().max_payload() / 2);
        let ((messages, queue), waiting) = (unbounded_channel(), Arc::<Mutex<Waiting>>::default());
        let sender = Sender { broker, context, share, waiting: waiting.clone(), status };
        spawn("publisher", move || runtime.block_on(sender.send_all(queue)))?;
        let sensor = now().unsigned_abs() ^ u64::from(std::process::id());
        Ok(Self { share, label: Label { sensor, number: 0 }, full_message, messages, waiting })
    }

    pub fn waiting(&self) -> Waiting {
        *lock(&self.waiting)
    }

    pub fn publish(&mut self, flows: &[Flow]) -> io::Result<()> {
        for (worker, own) in (0..).zip(self.share_out(flows)) {
            let mut rest = &own[..];
            while !rest.is_empty() {
                let (body, count) = self.pack(rest, self.full_message)?;
                self.queue(Message { worker, flows: count as u64, body })?;
                rest = &rest[count..];
            }
        }
        Ok(())
    }

    /// As many of the open flows as fit in one message for each worker, the latest first.
    pub fn show(&mut self, flows: &[Flow]) -> io::Result<()> {
        for (worker, mut own) in (0..).zip(self.share_out(flows)) {
            own.reverse();
            let (body, _) = self.pack(&own, 3 * self.full_message)?;
            self.queue(Message { worker, flows: 0, body })?;
        }
        Ok(())
    }

    fn share_out<'a>(&self, flows: &'a [Flow]) -> Vec<Vec<&'a Flow>> {
        let mut shares = vec![Vec::new(); self.share.count().into()];
        for flow in flows {
            let [client, victim] = self.share.owners(flow).map(usize::from);
            shares[client].push(flow);
            shares[victim].extend((victim != client).then_some(flow));
        }
        shares
    }

    /// A message of about `size` bytes before it is compressed, and how many flows it took.
    fn pack(&mut self, flows: &[&Flow], size: usize) -> io::Result<(Vec<u8>, usize)> {
        let (mut plain, mut count) = (Vec::new(), 0);
        self.label.number += 1;
        wire::append(&self.label, &mut plain)?;
        while let Some(flow) = flows.get(count).filter(|_| count == 0 || plain.len() < size) {
            wire::append(flow, &mut plain)?;
            count += 1;
        }
        Ok((wire::seal(&plain)?, count))
    }

    fn queue(&self, message: Message) -> io::Result<()> {
        let mut waiting = lock(&self.waiting);
        waiting.bytes += message.body.len();
        waiting.flows += message.flows;
        self.messages.send(message).map_err(|_| io::Error::other("the publisher has ended"))
    }
}

struct Sender {
    broker: Broker,
    context: jetstream::Context,
    share: Share,
    waiting: Arc<Mutex<Waiting>>,
    status: Arc<Status>,
}

impl Sender {
    async fn send_all(self, mut queue: UnboundedReceiver<Message>) {
        let Self { broker, context, share, status, .. } = &self;
        while let Some(message) = queue.recv().await {
            if message.body.len() > context.client().max_payload() {
                status.add(Metric::Dropped, DROPPED, message.flows);
            } else if message.flows == 0 {
                // One that is lost is soon followed by another.
                if broker.check_connection(context).is_ok() {
                    let subject = broker.subject("open", message.worker + 1);
                    drop(context.client().publish(subject, message.body.clone().into()).await);
                }
            } else {
                while let Err(error) = self.send(&message).await {
                    status.set_trouble(
                        Concern::Broker,
                        Some(format!("{error}; flows are held back")),
                    );
                    tokio::time::sleep(RETRY).await;
                    // A broker that has lost its store needs the stream again.
                    if broker.check_connection(context).is_ok() {
                        drop(broker.stream(context, Some(share.count())).await);
                    }
                }
                status.set_trouble(Concern::Broker, None);
                status.add(Metric::Published, "", message.flows);
            }
            let mut waiting = lock(&self.waiting);
            *waiting = Waiting {
                bytes: waiting.bytes - message.body.len(),
                flows: waiting.flows - message.flows,
            };
        }
    }

    async fn send(&self, message: &Message) -> Result<(), Error> {
        self.broker.check_connection(&self.context)?;
        let subject = self.broker.subject("flows", message.worker + 1);
        let confirmed =
            async { self.context.publish(subject, message.body.clone().into()).await?.await };
        confirmed.await.map(drop).map_err(|error| self.broker.fault(error))
    }
}
