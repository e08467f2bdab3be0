//! A UDP collector for NetFlow, IPFIX and sFlow.

use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use flowsift_ingest::live::Datagrams;
use flowsift_netflow::Cause;

use super::Reading;
use crate::metrics::Metric;
use crate::status::Status;
use crate::{Error, now};

const DROPPED: &str = "datagrams for want of room in the socket (see net.core.rmem_max)";
const NAP: Duration = Duration::from_millis(100);
const TEMPLATE_PATIENCE: Duration = Duration::from_secs(2);
/// As long as an exporter that goes on sending is given.
const RATE_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Default)]
struct Wait {
    since: Option<Instant>,
    is_long: bool,
}

impl Wait {
    /// True once for each wait that lasts this long.
    fn has_just_lasted(&mut self, is_waiting: bool, time: Duration) -> bool {
        self.since = is_waiting.then(|| self.since.unwrap_or_else(Instant::now));
        let is_long = self.since.is_some_and(|since| since.elapsed() >= time);
        !std::mem::replace(&mut self.is_long, is_long) && is_long
    }
}

pub fn open(address: SocketAddr, status: &Status) -> Result<Reading, Error> {
    let socket = UdpSocket::bind(address).map_err(|error| Error::Listen(address, error))?;
    socket.set_read_timeout(Some(NAP))?;
    kernel::enlarge_buffer(&socket);
    let reach = if address.ip().is_loopback() { " (from this machine alone)" } else { "" };
    status.say(format!("Collecting NetFlow, IPFIX and sFlow{reach} on {}.", socket.local_addr()?));
    Ok(Box::new(move |inbox, status| {
        let (mut datagrams, mut buffer) = (Datagrams::default(), vec![0; 1 << 16]);
        let (mut last_count, mut stopped) = (None::<Instant>, None::<Instant>);
        let mut waits = [Wait::default(); 2];
        let outcome = loop {
            if status.is_stopping() && stopped.get_or_insert_with(Instant::now).elapsed() > 10 * NAP
            {
                break Ok(());
            }
            match socket.recv_from(&mut buffer) {
                Ok((length, exporter)) => inbox.fill(|load| {
                    datagrams.decode(
                        exporter.ip().to_canonical(),
                        now(),
                        &buffer[..length],
                        &mut load.parcel,
                    );
                }),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // What came before the signal has been read.
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) =>
                {
                    if stopped.is_some() {
                        break Ok(());
                    }
                }
                Err(error) => break Err(Error::Listen(address, error)),
            }
            if last_count.is_none_or(|time| time.elapsed() >= 2 * NAP) {
                last_count = Some(Instant::now());
                let [for_template, for_rate] = datagrams.collector().is_waiting();
                if waits[0].has_just_lasted(for_template, TEMPLATE_PATIENCE) {
                    status.warn_sparingly(
                        "exported records are held until their exporter repeats its templates",
                    );
                }
                if waits[1].has_just_lasted(for_rate, RATE_PATIENCE) {
                    inbox.fill(|load| datagrams.give_up_rates(&mut load.parcel));
                    waits[1] = Wait::default();
                }
                count(&datagrams, &socket, status);
            }
        };
        inbox.fill(|load| datagrams.finish(&mut load.parcel));
        count(&datagrams, &socket, status);
        outcome
    }))
}

fn count(datagrams: &Datagrams, socket: &UdpSocket, status: &Status) {
    let counts = datagrams.collector().counts();
    status.set(Metric::Received, "exported record", counts.records as f64);
    for cause in Cause::ALL {
        let metric = match cause {
            Cause::EvictedDefinition => Metric::Evicted,
            _ if cause.is_loss() => Metric::Dropped,
            _ => Metric::Skipped,
        };
        status.set(metric, cause.describe(), counts.of(cause) as f64);
    }
    kernel::drops(socket).inspect(|drops| status.set(Metric::Dropped, DROPPED, *drops as f64));
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::net::UdpSocket;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;

    use nix::sys::socket::{setsockopt, sockopt};

    const BUFFER_BYTES: usize = 32 << 20;

    /// Without CAP_NET_ADMIN it gets as much as `net.core.rmem_max` allows.
    pub fn enlarge_buffer(socket: &UdpSocket) {
        let _ = setsockopt(socket, sockopt::RcvBufForce, &BUFFER_BYTES)
            .or_else(|_| setsockopt(socket, sockopt::RcvBuf, &BUFFER_BYTES));
    }

    /// From the socket's row in the kernel's table, where the tenth field is its inode.
    pub fn drops(socket: &UdpSocket) -> Option<u64> {
        let inode = std::fs::metadata(format!("/proc/self/fd/{}", socket.as_raw_fd()))
            .ok()?
            .ino()
            .to_string();
        let table = if socket.local_addr().ok()?.is_ipv6() { "udp6" } else { "udp" };
        let rows = std::fs::read_to_string(format!("/proc/self/net/{table}")).ok()?;
        let row = rows.lines().find(|row| row.split_whitespace().nth(9) == Some(&inode))?;
        row.split_whitespace().last()?.parse().ok()
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn enlarge_buffer(_: &std::net::UdpSocket) {}

    pub fn drops(_: &std::net::UdpSocket) -> Option<u64> {
        None
    }
}
