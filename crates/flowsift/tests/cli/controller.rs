//! `flowsift sdn` as a process, with a switch that is played by hand. `testbed/` has a real one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;

use flowsift_synth::{Program, office_day};
use serde_json::Value;

use crate::captures::{case, packets};
use crate::program::{Folder, flows};
use crate::{loggers, naming, payments};

struct Controller {
    child: Child,
    stderr: BufReader<ChildStderr>,
    address: SocketAddr,
}

impl Controller {
    fn start(folder: &Folder, options: &str) -> Self {
        Self::writing_to(
            std::fs::File::create(folder.path("events")).unwrap().into(),
            folder,
            options,
        )
    }

    fn writing_to(output: Stdio, folder: &Folder, options: &str) -> Self {
        let line = format!("sdn --listen 0 --format json {options}");
        let mut command = folder.command(&line.split_whitespace().collect::<Vec<_>>());

        let mut child = command.stdout(output).spawn().unwrap();
        let (mut stderr, mut first) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        stderr.read_line(&mut first).unwrap();
        let address = first.trim().trim_end_matches('.').rsplit(' ').next().unwrap().parse();
        Self { child, stderr, address: address.expect(&first) }
    }

    fn connect(&self) -> Switch {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        Switch(stream)
    }

    fn join(&self, id: u64) -> Switch {
        let mut switch = self.connect();
        switch.send(0, &[]);
        switch.expect(5);
        switch.send(6, &[&id.to_be_bytes()[..], &[0; 16]].concat());
        switch
    }

    /// Gives what it said on standard error, and its events of this kind.
    fn stop(mut self, folder: &Folder, kind: &str) -> (String, Vec<Value>) {
        Command::new("sh").args(["-c", &format!("kill {}", self.child.id())]).status().unwrap();
        let mut said = String::new();
        self.stderr.read_to_string(&mut said).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{said}");
        let events = folder.read("events");
        let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        (said, events.filter(|event| event["event"] == kind).collect())
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

struct Switch(TcpStream);

impl Switch {
    fn send(&mut self, kind: u8, body: &[u8]) {
        let header = [&[4, kind][..], &(8 + body.len() as u16).to_be_bytes(), &[0; 4]].concat();
        self.0.write_all(&[&header, body].concat()).unwrap();
    }

    /// The body of the next message of this kind.
    fn expect(&mut self, kind: u8) -> Vec<u8> {
        loop {
            let mut header = [0; 8];
            self.0.read_exact(&mut header).unwrap();
            let mut body = vec![0; usize::from(u16::from_be_bytes([header[2], header[3]])) - 8];
            self.0.read_exact(&mut body).unwrap();
            if header[1] == kind {
                return body;
            }
        }
    }

    fn is_closed(&mut self) -> bool {
        let kind = self.0.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
        matches!(kind, Ok(_) | Err(std::io::ErrorKind::ConnectionReset))
    }

    /// Sends every packet of a capture as one that no entry took, and hangs up once all are answered.
    fn miss_all(mut self, pcap: &[u8]) {
        let matching = [0, 1, 0, 12, 0x80, 0, 0, 4, 0, 0, 0, 1, 0, 0, 0, 0];
        for packet in packets(pcap) {
            let mut frame = packet.bytes;
            frame.resize(packet.wire_length as usize, 0);
            let length = (frame.len() as u16).to_be_bytes();
            self.send(
                10,
                &[&[0xff; 4][..], &length, &[0; 10], &matching, &[0; 2], &frame].concat(),
            );
            assert!(self.expect(13).ends_with(&frame));
        }
    }
}

#[test]
fn it_listens_on_loopback_and_outlives_bad_peers() {
    let folder = Folder::new();
    let controller = Controller::start(&folder, "");
    assert!(controller.address.ip().is_loopback());
    let mut good = controller.join(1);

    let bad: [(&[u8], &str); 4] = [
        (b"GET / HTTP/1.1\r\n\r\n", "version 71"),
        (&[1, 0, 0, 8, 0, 0, 0, 1], "does not speak OpenFlow 1.3"),
        (&[4, 0, 0, 3, 0, 0, 0, 1], "less than its header"),
        (&[4, 2, 0, 8, 0, 0, 0, 1], "did not begin with an OpenFlow hello"),
    ];
    for (bytes, _) in bad {
        let mut peer = controller.connect();
        peer.0.write_all(bytes).unwrap();
        assert!(peer.is_closed());
    }
    let mut cut_short = controller.join(2);
    cut_short.send(10, &[0; 9]);
    assert!(cut_short.is_closed());

    // One byte at a time.
    good.0.set_nodelay(true).unwrap();
    [4, 2, 0, 10, 0, 0, 0, 9, b'h', b'i']
        .iter()
        .for_each(|byte| good.0.write_all(&[*byte]).unwrap());
    assert_eq!(good.expect(3), b"hi");
    let mut again = controller.join(1);
    assert!(good.is_closed());
    again.send(2, b"still");
    assert_eq!(again.expect(3), b"still");

    let (said, _) = controller.stop(&folder, "");
    for cause in
        bad.map(|(_, cause)| cause).iter().chain(&["type 10 is cut short", "connected again"])
    {
        assert!(said.contains(cause), "{cause}: {said}");
    }
}

#[test]
fn it_finds_the_incidents_and_the_flows_that_a_scan_finds() {
    let (folder, scan) = (Folder::new(), case("syn-scan", false));
    let controller = Controller::start(&folder, "--record kept");
    controller.join(1).miss_all(&scan.pcap);
    let (_, incidents) = controller.stop(&folder, "incident");
    let (kind, source) = (&incidents[0]["kind"], &incidents[0]["src_ip"]);
    assert_eq!((kind, source), (&"scan".into(), &scan.src.unwrap().to_string().into()));

    let columns = "src_ip src_port dst_ip dst_port packets_out packets_in bytes_out bytes_in state";
    let expected = loggers::outline(&flows(&scan.pcap, &[]), columns);
    let kept: Vec<_> =
        folder.path("kept").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(kept.len(), 2);
    for file in kept {
        assert_eq!(loggers::outline(&flows(&std::fs::read(file).unwrap(), &[]), columns), expected);
    }
}

#[test]
fn it_names_flows_and_adds_up_each_hosts_applications() {
    let folder = naming::captures();

    folder.line("train old --label-folders  -o m").succeeded();
    let controller = Controller::start(&folder, "--model m --applications hosts.csv");
    controller.join(1).miss_all(&Program::Video.generate(2, 10).pcap);
    let (said, flows) = controller.stop(&folder, "flow");
    let named = |port: u16, name: &str| {
        flows.iter().filter(|flow| flow["dst_port"] == port && flow["application"] == name).count()
    };
    assert_eq!((named(53, "unknown"), flows.len()), (10, 20));
    assert!(named(443, "video") >= 8, "{flows:?}");
    assert!(said.contains("Applications by host") && folder.read("hosts.csv").contains(",video,"));
}

#[test]
fn a_model_of_counters_adds_its_incidents() {
    let (folder, today) = (Folder::new(), office_day(2, 2, true));
    folder.write("conn.log", loggers::zeek(&flows(&office_day(2, 0, false).pcap, &[])));
    folder.line("train conn.log --ignore state --set windows=off -o m").succeeded();
    let mut intrusion = packets(&today.pcap);
    intrusion.retain(|it| {
        it.bytes
            .get(34..38)
            .is_some_and(|ports| ports.chunks(2).any(|port| port == 4444_u16.to_be_bytes()))
    });
    let controller = Controller::start(&folder, "--model m");
    controller.join(1).miss_all(&crate::captures::PLAIN.pcap(&intrusion));
    let (_, incidents) = controller.stop(&folder, "incident");
    assert!(
        incidents.iter().any(|it| it.to_string().contains("no host used 4444/tcp")),
        "{incidents:?}"
    );
}

#[test]
fn a_model_that_needs_more_than_a_switch_gives_is_refused() {
    payments::trained("").refuses("sdn --listen 0 --model m", "a table's own columns");
    let folder = naming::captures();
    folder.line("train old --label-folders --benign chat -o m").succeeded();
    folder.refuses("sdn --listen 0 --model m", "takes every packet of a flow");
    folder.line("train old --label-folders --set samples=rows -o m").succeeded();
    folder.refuses("sdn --listen 0 --model m", "only once it has ended");
}

#[test]
fn a_bad_policy_is_refused_with_its_line() {
    let folder = naming::captures();
    folder.line("train old --label-folders -o m").succeeded();
    for (rule, cause) in [
        ("[applications]\nvidoe = { queue = 1 }", "line 3: the model has no application 'vidoe'"),
        ("[applications.video]\nlimit = 5", "line 3: '5' is not a rate"),
        ("[applications.video]\nlimt = \"5 Mbit/s\"", "line 3: unknown field `limt`"),
        ("[applications.video]", "line 2: the rule for 'video' needs"),
        ("[applications]\nvideo.queue = 1\nVideo.queue = 2", "two rules"),
        ("[applications]\nvideo = { drop = 5, severity = \"high\" }", "are for incidents"),
        ("[incidents.video]\ndrop = 5", "line 2: there is no kind of incident 'video'"),
        ("[incidents.scan]\ndrop = \"2 days\"", "line 3: '2 days' is not a time"),
        ("never_block = [\"10.0.0.256\"]", "line 2: '10.0.0.256' is not an address"),
        ("[applications]\nnever_block = [\"10.0.0.1\"]", "line 3: this line has to stand above"),
        ("confidence = 50", "line 2: confidence is from 0 to 1"),
    ] {
        folder.write("policy.toml", format!("# A comment\n{rule}\n"));
        folder.refuses("sdn --listen 0 --model m --policy policy.toml", cause);
    }
}

#[test]
fn a_reader_that_has_paused_holds_up_neither_forwarding_nor_the_exit() {
    let folder = Folder::new();
    let controller = Controller::writing_to(Stdio::piped(), &folder, "");
    let mut flood = Vec::new();
    flowsift_synth::write_one_packet_flows(&mut flood, 2000).unwrap();
    controller.join(1).miss_all(&flood);
    folder.write("events", "");
    let (said, _) = controller.stop(&folder, "");
    assert!(said.contains("Saw 2,000 flows") && said.contains("not read in time"), "{said}");
}
