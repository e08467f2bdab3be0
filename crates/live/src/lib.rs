//! Watches a source without end: an interface, a flow collector, a growing log, a pipe or a broker.
//!
//! - Each of the `sources` has a thread, which fills the bounded `inbox`.
//! - The `feed` makes flows of what has come.
//! - A [`Watch`] gives them to the engine's analyst, writes what is new through a [`Spool`], and
//!   keeps the `state`. A [`Sensor`] publishes them to the `broker` instead, for workers to watch.
//! - All of them count into the `status`, which the `service` thread serves, beside taking signals.

mod broker;
mod feed;
mod inbox;
mod metrics;
mod results;
mod sensor;
mod service;
mod sources;
mod spool;
mod state;
mod status;
mod voice;
mod watch;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::SystemTime;

pub use broker::Broker;
use flowsift_detect::FileError;
use flowsift_flow::{MeterSettings, Nanos, SettingsError};
pub use sensor::Sensor;
pub use service::stop_signal;
pub use sources::{Interface, Source};
pub use spool::Spool;
pub use voice::{Notice, Tell};
pub use watch::{Interruption, Watch};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("cannot capture on {name}: {cause}")]
    Capture { name: String, cause: String },
    #[error("cannot read {0}: {1}")]
    Read(String, io::Error),
    #[error("NATS at {address}: {cause}")]
    Broker { address: String, cause: String },
    #[error("{}: {cause}", path.display())]
    State { path: PathBuf, cause: FileError },
    #[error("{}: {problem}", path.display())]
    OtherState { path: PathBuf, problem: String },
    #[error("cannot save the state in {}: {cause}", path.display())]
    Save { path: PathBuf, cause: io::Error },
    #[error("this model needs the flows of all workers, which takes a restart")]
    NeedsRestart,
    #[error("{0} could not be delivered")]
    Undelivered(String),
    #[error(transparent)]
    System(#[from] io::Error),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Input(#[from] flowsift_ingest::Error),
    #[error(transparent)]
    Analysis(#[from] flowsift_engine::Error),
}

/// What a [`Watch`] and a [`Sensor`] have in common.
pub struct Settings {
    pub source: Source,
    pub meter: MeterSettings,
    /// The file that holds what has been learned, told and read.
    pub state: Option<PathBuf>,
    /// Where to serve `/metrics` and `/health`.
    pub metrics: Option<SocketAddr>,
    pub tell: Tell,
}

fn now() -> Nanos {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as Nanos)
}

/// No thread panics while it holds a lock, and the counts would be of use even so.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
