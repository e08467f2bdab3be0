//! An OpenFlow 1.3 controller: a learning switch that names applications, finds incidents, and
//! enforces a [`Policy`].
//!
//! - [`openflow`] reads and writes the messages.
//! - `network` decides what to answer, and keeps the flow entries. It does no input or output.
//! - `server` gives it sockets and time, on one thread that never waits for anything else.
//! - `analysis` feeds what was seen to the engine's monitor on another thread, and sends back the
//!   orders that `policy` makes of its findings.

mod analysis;
mod delivery;
mod network;
mod notice;
pub mod openflow;
mod policy;
mod recording;
mod server;

mod tls;

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};

use flowsift_engine::monitor::Monitor;
use flowsift_live::Spool;
use flowsift_report::live::Lines;
use tokio_rustls::TlsAcceptor;

use analysis::Analysis;

pub use notice::{Cause, Notice, Totals};
use policy::Enforcer;
pub use policy::{Policy, PolicyError};
pub use recording::Recording;

pub use tls::{Tls, TlsError};

/// Each has up to a megabyte. The analysis may be this many behind before traffic goes uncounted.
const WAITING_DELIVERIES: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("cannot serve: {0}")]
    Serve(#[from] io::Error),
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    Analysis(#[from] flowsift_engine::Error),
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub address: SocketAddr,
    pub tls: Option<Tls>,

    /// On all switches together. Past it, the controller forwards a new flow's packets itself.
    pub most_entries: usize,
    /// Packets a second that each port may send for want of an entry. The switch drops the rest.
    pub new_flows: u32,
    pub policy: Policy,
    /// What the policy asks for is reported, and not done.
    pub is_dry_run: bool,
}

/// Has its address, and serves no switch yet.
pub struct Controller {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    settings: Settings,
}

impl Controller {
    pub fn bind(settings: Settings) -> Result<Self, Error> {
        let tls = settings.tls.as_ref().map(Tls::acceptor).transpose()?;
        let listener = TcpListener::bind(settings.address);
        let listener = listener.map_err(|error| Error::Listen(settings.address, error))?;
        Ok(Self { listener, tls, settings })
    }

    /// Until SIGINT or SIGTERM. It then takes its entries off the switches, and ends every flow.
    pub fn run(
        self,
        monitor: &mut Monitor<'_>,
        lines: Lines<impl Write + Send + 'static>,
        recording: Option<Recording>,
        tell: &dyn Fn(&Notice),
    ) -> Result<Totals, Error> {
        let Self { listener, tls, settings } = self;
        let first_packets = monitor.settings().first_packets;
        let Settings { most_entries, new_flows, is_dry_run, ref policy, .. } = settings;
        let limits = if is_dry_run { Vec::new() } else { policy.limits().to_vec() };
        let of_network = network::Settings { first_packets, most_entries, new_flows, limits };
        let lines = Lines { out: Spool::new(lines.out)?, style: lines.style };
        let (deliver, deliveries) = std::sync::mpsc::sync_channel(WAITING_DELIVERIES);
        let (orders, ordered) = tokio::sync::mpsc::unbounded_channel();
        let server = std::thread::Builder::new()
            .name("openflow".into())
            .spawn(move || server::serve(listener, tls, of_network, deliver, ordered))?;

        let (enforcer, totals) = (Enforcer::new(policy, is_dry_run), Totals::default());
        let analysis =
            Analysis { monitor, enforcer, orders, lines: Some(lines), recording, tell, totals };
        let analysed = analysis.run(deliveries);
        let served = server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let Totals { flows, incidents, actions, evicted, unwritten, .. } = analysed?;
        Ok(Totals { flows, incidents, actions, evicted, unwritten, ..served })
    }
}
