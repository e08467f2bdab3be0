//! An interface, through AF_PACKET rings.

use std::error::Error as _;
use std::time::{Duration, Instant};

use flowsift_detect::words::{counted, list};
use flowsift_flow::{Decoder, Frame, LinkType, Lookahead, Nanos, SECOND};
use netring::{BpfFilter, BpfInsn, Capture, FanoutMode, Packet, PacketBatch};
use nix::ifaddrs::getifaddrs;
use nix::libc;
use nix::net::if_::InterfaceFlags;

use super::{Interface, Reading, count_packets, finish_packets};
use crate::inbox::Inbox;
use crate::metrics::Metric;
use crate::status::{Concern, Status};
use crate::{Error, now};

/// Enough for any header, and for the names in DNS and TLS. The kernel copies no more.
const SNAP_LENGTH: u32 = 4096;
const BLOCK_BYTES: usize = 256 << 10;
/// The kernel hands over a block that is not full after this long.
const BLOCK_TIMEOUT: Duration = Duration::from_millis(40);
/// Looking now and then spares the kernel from waking this thread.
const NAP: Duration = Duration::from_millis(5);
const DROPPED: &str = "packets for want of room in the ring (see --ring-size)";

#[derive(Clone, Copy)]
struct Device {
    index: usize,
    hardware: u16,
    is_up: bool,
}

struct Rings {
    captures: Vec<Capture>,
    index: usize,
    link: LinkType,
    is_loopback: bool,
    /// Until all rings had joined, each could get any packet.
    opened: Nanos,
}

pub fn open(interface: Interface, status: &Status) -> Result<Reading, Error> {
    let mut rings = Rings::open(&interface)?;
    status.add(Metric::Dropped, DROPPED, 0);
    status.say(format!(
        "Watching {}, with {}.",
        interface.name,
        counted(interface.rings as u64, "ring")
    ));
    Ok(Box::new(move |inbox, status| {
        let (mut decoder, mut last_check) = (Decoder::default(), None::<Instant>);
        inbox.fill(|load| decoder.advance_to(rings.opened, &mut load.batch));
        let mut stopped = Nanos::MAX;
        // What came before the signal may still be in the rings.
        while decoder.time() < stopped && stopped.saturating_add(5 * SECOND) > now() {
            if status.is_stopping() {
                stopped = stopped.min(now());
            }
            if !rings.read(&mut decoder, inbox) {
                std::thread::sleep(NAP);
            }
            if last_check.is_none_or(|time| time.elapsed() >= Duration::from_millis(500)) {
                last_check = Some(Instant::now());
                rings.count(&decoder, status);
                status.set_trouble(
                    Concern::Source,
                    rings.mend(&interface).err().map(|error| error.to_string()),
                );
            }
        }
        rings.count(&decoder, status);
        finish_packets(&mut decoder, inbox, status);
        Ok(())
    }))
}

impl Interface {
    fn fault(&self, cause: impl ToString) -> Error {
        Error::Capture { name: self.name.clone(), cause: cause.to_string() }
    }

    fn device(&self) -> Result<Device, Error> {
        let mut others = Vec::new();
        for entry in getifaddrs().map_err(|error| self.fault(error))? {
            let Some(link) = entry.address.as_ref().and_then(|address| address.as_link_addr())
            else {
                continue;
            };
            if entry.interface_name == self.name {
                let is_up = entry.flags.contains(InterfaceFlags::IFF_UP);
                return Ok(Device { index: link.ifindex(), hardware: link.hatype(), is_up });
            }
            others.push(entry.interface_name);
        }
        let count = others.len() as u64;
        Err(self.fault(format!(
            "there is no such interface, only {}",
            list(others.into_iter().take(12), count)
        )))
    }
}

impl Rings {
    fn open(interface: &Interface) -> Result<Self, Error> {
        let Device { index, hardware, .. } = interface.device()?;
        let link = match hardware {
            libc::ARPHRD_ETHER | libc::ARPHRD_LOOPBACK => LinkType::ETHERNET,
            libc::ARPHRD_NONE
            | libc::ARPHRD_PPP
            | libc::ARPHRD_TUNNEL
            | libc::ARPHRD_TUNNEL6
            | libc::ARPHRD_SIT => LinkType::RAW,
            other => {
                let advice =
                    format!("run `tcpdump -i {} -U -w - | flowsift watch -`", interface.name);
                return Err(interface
                    .fault(format!("its kind of link ({other}) is not known here; {advice}")));
            }
        };
        let open = |_| {
            let keep_start = BpfInsn {
                code: (libc::BPF_RET | libc::BPF_K) as u16,
                jt: 0,
                jf: 0,
                k: SNAP_LENGTH,
            };
            let ring = Capture::builder()
                .interface(&interface.name)
                .block_size(BLOCK_BYTES)
                .block_count((interface.megabytes << 20) / BLOCK_BYTES)
                .block_timeout_ms(BLOCK_TIMEOUT.as_millis() as u32)
                .fill_rxhash(false)
                .promiscuous(interface.is_promiscuous)
                .bpf_filter(BpfFilter::new(vec![keep_start])?);
            match interface.rings {
                1 => ring.build(),
                _ => ring.fanout(FanoutMode::Hash, std::process::id() as u16).build(),
            }
        };
        let captures = (0..interface.rings).map(open).collect::<Result<_, _>>().map_err(|error| match &error {
            netring::Error::PermissionDenied => {
                interface.fault("that takes root or CAP_NET_RAW, which `setcap cap_net_raw+ep` gives to the program")
            }
            _ => interface.fault(error.source().map_or(error.to_string(), |cause| format!("{error}: {cause}"))),
        })?;
        Ok(Self {
            captures,
            index,
            link,
            is_loopback: hardware == libc::ARPHRD_LOOPBACK,
            opened: now(),
        })
    }

    /// Takes a block from each ring that has one, and tells whether any had.
    fn read(&mut self, decoder: &mut Decoder, inbox: &Inbox) -> bool {
        let Self { link, is_loopback, opened, .. } = *self;
        // A packet from before this would be in a block by now.
        let complete_until = now() - 3 * BLOCK_TIMEOUT.as_nanos() as Nanos;
        let blocks: Vec<PacketBatch<'_>> =
            self.captures.iter_mut().filter_map(Capture::next_batch).collect();
        inbox.fill(|load| {
            let mut take = |packet: Packet<'_>| {
                // On loopback, each packet is seen leaving and arriving.
                let is_twin =
                    is_loopback && packet.direction() == netring::PacketDirection::Outgoing;
                if time_of(&packet) >= opened && !is_twin {
                    let wire_length = packet.original_len() as u32;
                    decoder.push(
                        Frame { time: time_of(&packet), link, bytes: packet.data(), wire_length },
                        &mut load.batch,
                    );
                    load.frames += 1;
                }
            };
            match &blocks[..] {
                [] => decoder.advance_to(complete_until, &mut load.batch),
                [block] => {
                    let mut lookahead = Lookahead::default();
                    for packet in block.iter() {
                        lookahead.pass(packet.data());
                        take(packet);
                    }
                }
                _ => {
                    let mut packets: Vec<_> = blocks.iter().flat_map(PacketBatch::iter).collect();
                    packets.sort_by_key(time_of);
                    packets.into_iter().for_each(&mut take);
                }
            }
            load.time = Some(decoder.time());
        });
        if decoder.time().abs_diff(opened) > SECOND.unsigned_abs() {
            // So that the clock may be set back.
            self.opened = Nanos::MIN;
        }
        !blocks.is_empty()
    }

    fn count(&self, decoder: &Decoder, status: &Status) {
        count_packets(decoder, status);
        let dropped =
            self.captures.iter().flat_map(Capture::stats).map(|stats| u64::from(stats.drops));
        status.add(Metric::Dropped, DROPPED, dropped.sum());
    }

    /// The kernel goes on by itself after the interface was down, but not after it was made anew.
    fn mend(&mut self, interface: &Interface) -> Result<(), Error> {
        let device = interface.device()?;
        if device.index != self.index {
            *self = Self::open(interface)?;
        }
        device.is_up.then_some(()).ok_or_else(|| interface.fault("it is down"))
    }
}

fn time_of(packet: &Packet<'_>) -> Nanos {
    Nanos::from(packet.timestamp().sec) * SECOND + Nanos::from(packet.timestamp().nsec)
}
