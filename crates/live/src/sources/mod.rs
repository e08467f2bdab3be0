//! Where traffic comes from. Each source is opened by the caller, so that a fault shows at once,
//! and is then read by a thread of its own.

mod collector;
mod follow;
#[cfg(target_os = "linux")]
mod interface;
mod pipe;
mod rotation;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use flowsift_detect::Share;
use flowsift_flow::{Decoder, Flow};
pub use rotation::LogPosition;

use crate::broker::{self, Link};
use crate::inbox::Inbox;
use crate::metrics::Metric;
use crate::state::Bookmark;
use crate::status::Status;
use crate::{Broker, Error, spawn};

pub enum Source {
    Interface(Interface),
    /// NetFlow, IPFIX and sFlow.
    Udp(SocketAddr),
    /// A log, or a folder of Zeek's or Suricata's.
    Follow(PathBuf),
    Stdin,
    /// The flows that sensors publish, for one worker.
    Broker(Broker, Share),
}

#[derive(Clone, Debug)]
pub struct Interface {
    pub name: String,
    /// The kernel shares flows out among them.
    pub rings: usize,
    /// Of each ring.
    pub megabytes: usize,
    pub is_promiscuous: bool,
}

/// What a source's thread does. It returns when the source ends, or the status says to stop.
pub type Reading = Box<dyn FnOnce(&Inbox, &Status) -> Result<(), Error> + Send>;

impl Source {
    pub(crate) fn share(&self) -> Share {
        if let Self::Broker(_, share) = self { *share } else { Share::default() }
    }

    /// A flow with as much as this source gives, where that is known beforehand.
    pub(crate) fn example(&self) -> Option<Flow> {
        let nowhere = Ipv4Addr::UNSPECIFIED.into();
        matches!(self, Self::Udp(_)).then(|| Flow::between(nowhere, nowhere, 0, 0))
    }

    pub(crate) fn start(
        self,
        bookmark: &Bookmark,
        link: Arc<Link>,
        inbox: &Arc<Inbox>,
        status: &Arc<Status>,
    ) -> Result<(), Error> {
        let reading = match self {
            #[cfg(target_os = "linux")]
            Self::Interface(interface) => interface::open(interface, status)?,
            #[cfg(not(target_os = "linux"))]
            Self::Interface(Interface { name, .. }) => {
                let cause = format!(
                    "that takes Linux; here, run `tcpdump -i {name} -U -w - | flowsift watch -`"
                );
                return Err(Error::Capture { name, cause });
            }
            Self::Udp(address) => collector::open(address, status)?,
            Self::Follow(path) => follow::open(&path, &bookmark.logs, status)?,
            Self::Stdin => pipe::open(status),
            Self::Broker(broker, share) => {
                broker::consume(broker, share, bookmark.stream.clone(), link, status.clone())?
            }
        };
        let (inbox, status) = (inbox.clone(), status.clone());
        Ok(spawn("source", move || inbox.end(reading(&inbox, &status)))?)
    }
}

fn count_packets(decoder: &Decoder, status: &Status) {
    status.set(Metric::Received, "packet", decoder.counts().frames as f64);
    for (cause, count) in decoder.counts().skipped() {
        let metric = if cause.is_loss() { Metric::Dropped } else { Metric::Skipped };
        status.set(metric, format!("packets {}", cause.describe()), count as f64);
    }
}

/// Gives up on the fragments that still wait.
fn finish_packets(decoder: &mut Decoder, inbox: &Inbox, status: &Status) {
    inbox.fill(|load| {
        decoder.flush(&mut load.batch);
        load.time = Some(decoder.time());
    });
    count_packets(decoder, status);
}
