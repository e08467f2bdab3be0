//! NATS JetStream, between sensors and workers.
//!
//! The stream `NAME` has a subject `NAME.flows.N` for each worker. A flow goes to the worker of its
//! client and to that of its victim. Workers tell each other their digests on `NAME.digests.N`, and
//! sensors show them open flows on `NAME.open.N`; no stream stores those.

mod consumer;
pub mod glimpses;
mod peers;
mod publisher;
mod wire;

use std::fmt::Display;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::stream::{Config, Stream};
use async_nats::{Client, ConnectOptions, ServerAddr, jetstream};
pub use consumer::{StreamPosition, consume};
use flowsift_detect::Share;
pub use peers::{Link, Peers};
pub use publisher::Publisher;

use crate::Error;

const RETRY: Duration = Duration::from_millis(500);
/// Of a stream that flowsift makes. One that is there already keeps its own.
const MOST_AGE: Duration = Duration::from_secs(24 * 3600);
const MOST_BYTES: i64 = 2 << 30;

#[derive(Clone)]
pub struct Broker {
    servers: Vec<ServerAddr>,
    stream: String,
}

impl Broker {
    /// `urls` are parted by commas. The first may hold `USER:PASSWORD@` or `TOKEN@`.
    pub fn new(urls: &str, stream: &str) -> Result<Self, Error> {
        let fault = |cause: String| Error::Broker { address: "the given address".into(), cause };
        if stream.is_empty()
            || !stream.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            return Err(fault(format!(
                "'{stream}' cannot name a stream; use letters, digits, - and _"
            )));
        }
        let servers =
            urls.split(',').map(|url| url.trim().parse()).collect::<Result<_, std::io::Error>>();
        Ok(Self {
            servers: servers.map_err(|error| fault(error.to_string()))?,
            stream: stream.into(),
        })
    }

    /// Without any password.
    fn address(&self) -> String {
        let addresses =
            self.servers.iter().map(|server| format!("{}:{}", server.host(), server.port()));
        addresses.collect::<Vec<_>>().join(",")
    }

    fn fault(&self, cause: impl Display) -> Error {
        Error::Broker { address: self.address(), cause: cause.to_string() }
    }

    fn subject(&self, kind: &str, worker: impl Display) -> String {
        format!("{}.{kind}.{worker}", self.stream)
    }

    /// Connects, and makes sure of the stream as [`Self::stream`] does.
    async fn open(&self, workers: Option<u8>) -> Result<(jetstream::Context, Share), Error> {
        let context = jetstream::new(self.connect().await?);
        self.stream(&context, workers).await.map(|(_, share)| (context, share))
    }

    async fn connect(&self) -> Result<Client, Error> {
        let options = ConnectOptions::new()
            .name("flowsift")
            .reconnect_delay_callback(|tries| RETRY * (tries.min(2) as u32) / 2);
        let decoded = |text: &str| {
            percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
        };
        let login = self
            .servers
            .first()
            .map(|server| (server.username().map(decoded), server.password().map(decoded)));
        let options = match login {
            Some((Some(user), Some(password))) => options.user_and_password(user, password),
            Some((Some(token), None)) => options.token(token),
            _ => options,
        };
        options.connect(&self.servers).await.map_err(|error| self.fault(error))
    }

    /// Without this, a request would wait for its timeout.
    fn check_connection(&self, context: &jetstream::Context) -> Result<(), Error> {
        let is_connected = context.client().connection_state() == State::Connected;
        is_connected.then_some(()).ok_or_else(|| self.fault("the connection is lost"))
    }

    /// Makes the stream if there is none. Gives it, and the number of workers that it is for.
    async fn stream(
        &self,
        context: &jetstream::Context,
        workers: Option<u8>,
    ) -> Result<(Stream, Share), Error> {
        let subjects =
            |count: u8| (1..=count).map(|worker| self.subject("flows", worker)).collect::<Vec<_>>();
        let config = Config {
            name: self.stream.clone(),
            subjects: subjects(workers.unwrap_or(1)),
            max_age: MOST_AGE,
            max_bytes: MOST_BYTES,
            ..Config::default()
        };
        let stream = context.get_or_create_stream(config).await;
        let stream =
            stream.map_err(|error| self.fault(format!("{error}; is JetStream on (-js)?")))?;
        let found = &stream.cached_info().config.subjects;
        let count = u8::try_from(found.len()).unwrap_or(0);
        let share =
            Share::new(0, count).filter(|_| subjects(count).iter().all(|it| found.contains(it)));
        match (share, workers.filter(|&workers| workers != count)) {
            (Some(share), None) => Ok((stream, share)),
            (Some(_), Some(workers)) => Err(self.fault(format!(
                "the stream {} is shared out among {count}, not {workers} workers; give that number, or another --stream",
                self.stream
            ))),
            (None, _) => Err(self.fault(format!("the stream {} has other subjects than flowsift's; give another --stream", self.stream))),
        }
    }
}

/// From 1; and 0 if the subject is no worker's.
fn worker_of(subject: &str) -> u8 {
    subject.rsplit('.').next().and_then(|worker| worker.parse().ok()).unwrap_or(0)
}
