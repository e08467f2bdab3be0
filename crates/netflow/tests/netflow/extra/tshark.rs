//! Messages and flows as tshark sees them.

use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;
use std::process::Command;

use flowsift_flow::{Nanos, SECOND};
use flowsift_netflow::message_length;

pub struct Datagram {
    pub exporter: IpAddr,
    pub received: Option<Nanos>,
    pub payload: Vec<u8>,
}

/// The fields of a flow or a sample in order, by name, as tshark shows them.
#[derive(Default)]
pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |field| field.0 == name).map(|field| field.1.as_str())
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.all(name).next().map(|shown| shown.parse().unwrap())
    }
}

fn tool(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

pub fn unhex(text: &str) -> Vec<u8> {
    let digits: Vec<_> = text.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect()
}

/// The UDP payloads of a capture, or the messages of a raw file.
pub fn datagrams(file: &Path) -> Vec<Datagram> {
    if file.extension().unwrap() == "dat" {
        let (mut rest, mut datagrams) = (std::fs::read(file).unwrap(), Vec::new());
        while let Some(length) = message_length(&rest, true) {
            let payload = rest.drain(..length).collect();
            let exporter = Ipv4Addr::UNSPECIFIED.into();
            datagrams.push(Datagram { exporter, received: None, payload });
        }
        return datagrams;
    }
    let mut command = Command::new("tshark");
    command
        .args(["-n", "--disable-protocol", "sflow", "-Y", "udp", "-T", "fields", "-r"])
        .arg(file);
    for field in ["frame.time_epoch", "ip.src", "ipv6.src", "udp.payload"] {
        command.args(["-e", field]);
    }
    let datagram = |line: &str| {
        let [time, v4, v6, payload] = line.split('\t').collect::<Vec<_>>()[..] else { panic!() };
        let (seconds, fraction) = time.split_once('.').unwrap();
        let time = seconds.parse::<Nanos>().unwrap() * SECOND + fraction.parse::<Nanos>().unwrap();
        let exporter = [v4, v6].concat().parse().unwrap();
        Datagram { exporter, received: Some(time), payload: unhex(payload) }
    };
    tool(&mut command).lines().map(datagram).collect()
}

/// Every flow and flow sample in the messages of one exporter.
pub fn flows(datagrams: &[&Datagram]) -> Vec<Fields> {
    let (sflow, netflow): (Vec<_>, Vec<_>) =
        datagrams.iter().map(|it| &it.payload[..]).partition(|payload| payload[..2] == [0, 0]);
    let is_flow = |title: &str| {
        ["Flow ", "pdu ", "Expanded flow sample"].iter().any(|start| title.starts_with(start))
    };
    let mut flows = subtrees(&dissect(&netflow, &["-u", "9,2055"]), is_flow);
    flows.extend(subtrees(&dissect(&sflow, &["-u", "9,6343"]), is_flow));
    flows
}

pub fn ethernet_frame(bytes: &[u8]) -> Fields {
    Fields(dissect(&[bytes], &[]).lines().filter_map(field).collect())
}

/// In two passes, so that a template may follow its data.
fn dissect(packets: &[&[u8]], wrapping: &[&str]) -> String {
    if packets.is_empty() {
        return String::new();
    }
    let folder = tempfile::tempdir().unwrap();
    let (text, capture) = (folder.path().join("hex"), folder.path().join("capture"));
    let line = |packet: &&[u8]| {
        format!("000000{}\n", packet.iter().map(|byte| format!(" {byte:02x}")).collect::<String>())
    };
    std::fs::write(&text, packets.iter().map(line).collect::<String>()).unwrap();
    tool(Command::new("text2pcap").args(wrapping).arg(&text).arg(&capture));
    let options = ["-n", "-2", "-o", "cflow.max_template_fields:0", "-T", "pdml", "-r"];
    tool(Command::new("tshark").env("TZ", "UTC").args(options).arg(&capture))
}

fn field(line: &str) -> Option<(String, String)> {
    let attribute = |name| Some(line.split_once(name)?.1.split_once('"')?.0.to_owned());
    Some((attribute(" name=\"")?, attribute(" show=\"").unwrap_or_default()))
}

fn subtrees(pdml: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Fields> {
    let (mut trees, mut open) = (Vec::<Fields>::new(), None);
    for line in pdml.lines() {
        let depth = line.len() - line.trim_start().len();
        open = open.filter(|&root| depth > root);
        match field(line) {
            Some(field) if open.is_some() => trees.last_mut().unwrap().0.push(field),
            Some((name, title)) if name.is_empty() && is_wanted(&title) => {
                trees.push(Fields::default());
                open = Some(depth);
            }
            _ => {}
        }
    }
    trees
}
