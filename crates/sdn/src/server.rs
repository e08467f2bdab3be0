//! Sockets, timers and signals around a [`Network`], on one thread.

use std::cell::RefCell;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::mpsc::{SyncSender, TrySendError};
use std::time::{Duration, Instant, SystemTime};

use bytes::{Buf, BytesMut};
use flowsift_flow::Nanos;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinSet, LocalSet};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::delivery::Delivery;
use crate::network::{Link, Network, Order, Settings};
use crate::{Cause, Notice, Totals};

const TICK: Duration = Duration::from_millis(50);
const MOST_CONNECTIONS: usize = 512;
const TLS_HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// For the switches to take our entries off, and tell their final counts.
const LEAVING_TIME: Duration = Duration::from_secs(3);
const READ_SIZE: usize = 64 << 10;
/// With this much waiting to be sent, nothing more is read. The switch then seems silent, and if
/// that lasts, it is given up.
const MOST_UNSENT: usize = 4 << 20;

/// The time of day at the start, and a steady clock since.
#[derive(Clone, Copy)]
struct Clock(Nanos, Instant);

impl Clock {
    fn start() -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self(since_epoch.as_nanos() as Nanos, Instant::now())
    }

    fn now(self) -> Nanos {
        self.0 + self.1.elapsed().as_nanos() as Nanos
    }
}

struct Shared {
    network: RefCell<Network>,
    clock: Clock,
    deliveries: SyncSender<Delivery>,
    /// Tells the connections that they may have something to send.
    wake: watch::Sender<()>,
}

impl Shared {
    /// Forwarding never waits for the analysis. Whether that is still running.
    fn deliver(&self) -> bool {
        let network = &mut *self.network.borrow_mut();
        network.delivery.time = self.clock.now();
        match self.deliveries.try_send(std::mem::take(&mut network.delivery)) {
            Ok(()) => true,
            Err(TrySendError::Full(mut delivery)) => {
                let lost = delivery.drop_traffic();
                if lost > 0 && network.totals.unanalysed == 0 {
                    delivery.notify(Notice::Behind);
                }
                network.totals.unanalysed += lost;
                network.delivery = delivery;
                true
            }
            Err(TrySendError::Disconnected(_)) => false,
        }
    }
}

/// Serves until a signal says to stop, or the analysis has ended.
pub fn serve(
    listener: std::net::TcpListener,
    tls: Option<TlsAcceptor>,
    settings: Settings,
    deliveries: SyncSender<Delivery>,
    orders: mpsc::UnboundedReceiver<Order>,
) -> io::Result<Totals> {
    let clock = Clock::start();
    let network = RefCell::new(Network::new(settings, clock.now()));
    let shared = Rc::new(Shared { network, clock, deliveries, wake: watch::Sender::new(()) });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    LocalSet::new().block_on(&runtime, async {
        accept_and_tick(&shared, TcpListener::from_std(listener)?, tls, orders).await
    })?;
    let network = &mut *shared.network.borrow_mut();
    network.delivery.time = clock.now();
    // If the analysis has ended, it has an error to tell.
    let _ = shared.deliveries.send(std::mem::take(&mut network.delivery));
    Ok(network.totals)
}

async fn accept_and_tick(
    shared: &Rc<Shared>,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    mut orders: mpsc::UnboundedReceiver<Order>,
) -> io::Result<()> {
    let mut stop = std::pin::pin!(flowsift_live::stop_signal()?);
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut connections = JoinSet::new();
    shared.network.borrow_mut().delivery.notify(Notice::Listening(listener.local_addr()?));
    loop {
        tokio::select! {
            () = &mut stop => break,
            accepted = listener.accept() => match accepted {
                Ok((stream, peer)) if connections.len() < MOST_CONNECTIONS => {
                    connections.spawn_local(attend(shared.clone(), stream, peer, tls.clone()));
                }
                Ok((_, peer)) => turn_away(shared, peer, Cause::Crowded),
                // Such as a want of file descriptors, which passes.
                Err(_) => sleep(TICK).await,
            },
            Some(_) = connections.join_next() => {}
            Some(order) = orders.recv() => {
                shared.network.borrow_mut().obey(order, shared.clock.now());
                shared.wake.send_replace(());
            }
            _ = ticks.tick() => {
                shared.network.borrow_mut().keep_time(shared.clock.now());
                shared.wake.send_replace(());
                if !shared.deliver() {
                    break;
                }
            }
        }
    }

    drop(listener);
    shared.network.borrow_mut().leave();
    shared.wake.send_replace(());
    let start = Instant::now();
    loop {
        sleep(TICK).await;
        if start.elapsed() > LEAVING_TIME || !shared.network.borrow().awaits_counts() {
            return Ok(());
        }
    }
}

fn turn_away(shared: &Shared, peer: SocketAddr, cause: Cause) {
    shared.network.borrow_mut().delivery.notify(Notice::Left { switch: None, peer, cause });
}

async fn attend(shared: Rc<Shared>, stream: TcpStream, peer: SocketAddr, tls: Option<TlsAcceptor>) {
    // A packet waits for each answer. Failing that, the answers are only slower.
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else { return converse(&shared, stream, peer).await };
    match timeout(TLS_HANDSHAKE_TIME, tls.accept(stream)).await {
        Ok(Ok(stream)) => converse(&shared, stream, peer).await,
        Ok(Err(error)) => turn_away(&shared, peer, Cause::Broken(format!("TLS failed: {error}"))),
        Err(_) => turn_away(&shared, peer, Cause::NoHandshake),
    }
}

async fn converse(shared: &Shared, stream: impl AsyncRead + AsyncWrite, peer: SocketAddr) {
    let link = shared.network.borrow_mut().connect(peer, shared.clock.now());
    let (reader, mut writer) = tokio::io::split(stream);
    let mut unsent = Vec::new();
    let Err(cause) = exchange(shared, link, reader, &mut writer, &mut unsent).await;
    // What is left may tell the switch why.
    let _ = shared.network.borrow_mut().collect(link, &mut unsent);
    shared.network.borrow_mut().disconnect(link, cause);
    let _ =
        timeout(TICK, async { writer.write_all(&unsent).await.and(writer.shutdown().await) }).await;
}

async fn exchange(
    shared: &Shared,
    link: Link,
    mut reader: impl AsyncRead + Unpin,
    writer: &mut (impl AsyncWrite + Unpin),
    unsent: &mut Vec<u8>,
) -> Result<std::convert::Infallible, Cause> {
    let broken = |error: io::Error| Cause::Broken(error.to_string());
    let (mut received, mut wake) = (BytesMut::new(), shared.wake.subscribe());
    // TLS may hold back what it has taken.
    let mut is_flushed = true;
    loop {
        shared.network.borrow_mut().collect(link, unsent)?;
        received.reserve(READ_SIZE);
        let send = async {
            match unsent.is_empty() {
                true => writer.flush().await.map(|()| None),
                false => writer.write(unsent).await.map(Some),
            }
        };
        tokio::select! {
            biased;
            sent = send, if !(unsent.is_empty() && is_flushed) => {
                let sent = sent.map_err(broken)?;
                is_flushed = sent.is_none();
                unsent.drain(..sent.unwrap_or(0));
            }
            read = reader.read_buf(&mut received), if unsent.len() < MOST_UNSENT => {
                if read.map_err(broken)? == 0 {
                    return Err(Cause::Closed);
                }
                let mut rest = &received[..];
                shared.network.borrow_mut().receive(link, &mut rest, shared.clock.now())?;
                received.advance(received.len() - rest.len());
                if shared.network.borrow().delivery.is_full() {
                    shared.deliver();
                }
            }
            _ = wake.changed() => {}
        }
    }
}
