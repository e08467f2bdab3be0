//! Poses as switches towards any OpenFlow 1.3 controller, and times its answers to new flows.
//!
//! Usage: load PORT SWITCHES FLOWS WINDOW. Each switch keeps up to WINDOW packet-ins unanswered. It
//! prints the seconds until every flow had both its entry and its packet-out.

use std::error::Error;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::Barrier;
use std::time::{Duration, Instant};

use etherparse::PacketBuilder;
use flowsift_sdn::openflow::Envelope;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const HOSTS: u32 = 64;

fn message(kind: u8, xid: u32, body: &[u8]) -> Vec<u8> {
    [&[4, kind][..], &(8 + body.len() as u16).to_be_bytes(), &xid.to_be_bytes(), body].concat()
}

fn packet_in(port: u32, frame: &[u8]) -> Vec<u8> {
    let (no_buffer, length) = ([0xff; 4], (frame.len() as u16).to_be_bytes());
    let matching = [&[0, 1, 0, 12, 0x80, 0, 0, 4][..], &port.to_be_bytes(), &[0; 4]].concat();
    message(10, 0, &[&no_buffer[..], &length, &[0; 10], &matching, &[0; 2], frame].concat())
}

fn mac(host: u32) -> [u8; 6] {
    [2, 0, 0, 0, 0, host as u8]
}

fn announcement(host: u32) -> Vec<u8> {
    packet_in(host + 1, &[&[0xff; 6][..], &mac(host), &[0x88, 0xb5], &[0; 46]].concat())
}

fn new_flow(switch: u8, number: u32) -> Outcome<Vec<u8>> {
    let (client, server) = (number % HOSTS, (number + 1) % HOSTS);
    let mut frame = Vec::new();
    PacketBuilder::ethernet2(mac(client), mac(server))
        .ipv4([10, switch, 0, client as u8], [10, switch, 0, server as u8], 64)
        .tcp(1024 + (number / HOSTS) as u16, 443, 0, 64_240)
        .syn()
        .write(&mut frame, &[])?;
    Ok(packet_in(client + 1, &frame))
}

struct Switch {
    id: u8,
    stream: TcpStream,
    received: Vec<u8>,
    has_told_features: bool,
    entries: usize,
    packet_outs: usize,
}

impl Switch {
    fn listen(&mut self) -> Outcome<()> {
        let mut chunk = [0; 1 << 16];
        match self.stream.read(&mut chunk)? {
            0 => return Err("the controller has left".into()),
            length => self.received.extend(&chunk[..length]),
        }
        let mut rest = &self.received[..];
        while let Some(Envelope { kind, xid, body, .. }) = Envelope::take(&mut rest)? {
            match kind {
                2 => self.stream.write_all(&message(3, xid, body))?,
                5 => {
                    let features = [&u64::from(self.id).to_be_bytes()[..], &[0; 16]].concat();
                    self.stream.write_all(&message(6, xid, &features))?;
                    self.has_told_features = true;
                }
                13 => self.packet_outs += 1,
                // Only those that add an entry with an idle timeout.
                14 => self.entries += usize::from(body[17] == 0 && body[18..20] != [0, 0]),
                18 => {
                    // It has no meters, and lists no entries.
                    let empty = if body[..2] == [0, 11] { 22 } else { 6 };
                    self.stream.write_all(&message(
                        19,
                        xid,
                        &[&body[..2], &vec![0; empty]].concat(),
                    ))?;
                }
                20 => self.stream.write_all(&message(21, xid, &[]))?,
                _ => {}
            }
        }
        self.received.drain(..self.received.len() - rest.len());
        Ok(())
    }

    fn join(port: u16, id: u8) -> Outcome<Self> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.write_all(&message(0, 0, &[]))?;
        let received = Vec::new();
        let mut switch =
            Self { id, stream, received, has_told_features: false, entries: 0, packet_outs: 0 };
        switch.stream.set_read_timeout(Some(Duration::from_millis(500)))?;
        // The handshake is over when the controller has no more questions.
        while switch.listen().is_ok() {}
        if !switch.has_told_features {
            return Err("the controller did not shake hands".into());
        }
        switch.stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        switch.stream.write_all(&(0..HOSTS).flat_map(announcement).collect::<Vec<_>>())?;
        while switch.packet_outs < HOSTS as usize {
            switch.listen()?;
        }
        (switch.entries, switch.packet_outs) = (0, 0);
        Ok(switch)
    }

    fn press(&mut self, flows: &[Vec<u8>], window: usize) -> Outcome<()> {
        let mut sent = 0;
        while self.entries.min(self.packet_outs) < flows.len() {
            let due = flows.len().min(self.packet_outs + window);
            self.stream.write_all(&flows[sent..due].concat())?;
            sent = due;
            self.listen()?;
        }
        Ok(())
    }
}

fn main() -> Outcome<()> {
    let numbers =
        std::env::args().skip(1).map(|text| text.parse()).collect::<Result<Vec<u32>, _>>()?;
    let [port, count, flows, window] = numbers[..] else {
        return Err("usage: load PORT SWITCHES FLOWS WINDOW".into());
    };
    let mut switches = Vec::new();
    for id in 1..=u8::try_from(count)? {
        let flows = (0..flows / count).map(|number| new_flow(id, number));
        switches.push((flows.collect::<Outcome<Vec<_>>>()?, Switch::join(port.try_into()?, id)?));
    }
    let ready = Barrier::new(switches.len());
    let start = Instant::now();
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for (flows, switch) in &mut switches {
            threads.push(scope.spawn(|| {
                ready.wait();
                switch.press(flows, window as usize)
            }));
        }
        threads.into_iter().try_for_each(|it| it.join().map_err(|_| "a switch failed")?)
    })?;
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
