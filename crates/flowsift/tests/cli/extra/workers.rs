//! Sensors and workers around a real nats-server.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use flowsift_synth::office_day;
use serde_json::Value;

use super::Daemon;
use crate::captures::{PLAIN, case, packets};
use crate::loggers;
use crate::program::{Folder, flows, incidents};
use crate::watching::watcher::{WHOLE, Watcher, of_kind, sorted, standing, wait_for};
use crate::watching::{parts, rows};

struct Broker {
    ports: [u16; 2],
    server: Option<Daemon>,
}

impl Broker {
    fn new(folder: &Folder) -> Self {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let mut broker =
            Self { ports: listeners.map(|it| it.local_addr().unwrap().port()), server: None };
        broker.start(folder);
        broker
    }

    fn start(&mut self, folder: &Folder) {
        let [port, monitor] = self.ports.map(|port| port.to_string());
        let mut server = Command::new("nats-server");
        server.args([
            "-a",
            "127.0.0.1",
            "-p",
            &port,
            "-m",
            &monitor,
            "--user",
            "me",
            "--pass",
            "se@cret",
            "-js",
            "-sd",
        ]);
        server
            .arg(folder.path("store"))
            .stdout(Stdio::null())
            .stderr(File::create(folder.path("nats")).unwrap());
        self.server = Some(Daemon(server.spawn().unwrap()));
        wait_for("the broker", || folder.read("nats").contains("Server is ready"));
    }

    fn url(&self) -> String {
        format!("nats://me:se%40cret@127.0.0.1:{}", self.ports[0])
    }

    /// For each consumer, the messages that are still to be delivered, and to be acknowledged.
    fn pending(&self) -> Vec<[u64; 2]> {
        let (mut stream, mut answer) =
            (TcpStream::connect(("127.0.0.1", self.ports[1])).unwrap(), String::new());
        write!(stream, "GET /jsz?consumers=true HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let report: Value = serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap();
        let consumers =
            report["account_details"][0]["stream_detail"][0]["consumer_detail"].as_array();
        let pending =
            |it: &Value| ["num_pending", "num_ack_pending"].map(|key| it[key].as_u64().unwrap());
        consumers.into_iter().flatten().map(pending).collect()
    }

    fn worker(&self, folder: &Folder, number: usize, options: &str) -> Watcher {
        Watcher::start(
            folder,
            &format!("out{number}"),
            &format!("{} --worker {number}/2 --state state{number} {options}", self.url()),
        )
    }
}

/// An office in which several attacks begin at once. Some have many sources, or go from host to host.
fn attacks() -> Vec<u8> {
    let names = [
        "pivot",
        "spoofed-syn-flood",
        "distributed-http-flood",
        "ssh-break-in",
        "named-beacon",
        "block-scan",
        "dns-tunnel",
        "api-polling",
    ];
    let mut all = Vec::new();
    for (index, name) in names.into_iter().enumerate() {
        let mut some = packets(&case(name, index == 0).pcap);
        let first = some[0].nanos;
        some.iter_mut()
            .for_each(|packet| packet.nanos = packet.nanos - first + 1_700_000_000_000_000_000);
        all.extend(some);
    }
    all.sort_by_key(|packet| packet.nanos);
    PLAIN.pcap(&all)
}

/// Once both have read all, and have had time to hear each other.
fn settle(workers: &mut [Watcher; 2], broker: &Broker, expected: &[Value]) -> Vec<Value> {
    wait_for("delivery", || {
        broker.pending().iter().filter(|[undelivered, _]| *undelivered == 0).count() == 2
    });
    let ids = |workers: &[Watcher]| {
        sorted(&workers.iter().flat_map(|it| standing(&it.events())).collect::<Vec<_>>(), "id")
    };
    wait_for("the incidents", || sorted(expected, "id").iter().all(|id| ids(workers).contains(id)));
    std::thread::sleep(std::time::Duration::from_secs(3));
    workers.iter_mut().for_each(Watcher::stop);
    workers.iter().flat_map(|worker| standing(&worker.events())).collect()
}

#[test]
#[ignore = "extra: needs nats-server"]
fn two_workers_find_what_one_finds() {
    let (folder, capture) = (Folder::new(), attacks());
    let (broker, scanned) = (Broker::new(&folder), incidents(&capture, &[]));
    let mut workers = [1, 2].map(|number| broker.worker(&folder, number, ""));
    let sensor = folder.pipe(&capture, &["watch", "-", "--publish", &broker.url()]).succeeded();
    assert!(
        sensor.stderr.contains("for 2 workers") && !sensor.stderr.contains("cret"),
        "{sensor:?}"
    );
    let found = settle(&mut workers, &broker, &scanned);
    assert!(scanned.len() >= 7 && workers.iter().all(|worker| !worker.events().is_empty()));
    assert_eq!(sorted(&found, WHOLE), sorted(&scanned, WHOLE));
    assert_eq!(broker.pending(), [[0, 0]; 2]);

    let url = broker.url();
    folder.pipe(&capture, &["watch", "-", "--publish", &url, "--stream", "alone"]).succeeded();
    let mut alone = Watcher::start(&folder, "alone", &format!("nats:{url} --stream alone"));
    alone.reach("flows_total", flows(&capture, &[]).len());
    alone.stop();
    assert_eq!(sorted(&standing(&alone.events()), WHOLE), sorted(&found, WHOLE));

    for (options, cause) in
        [("--worker 1/3", "among 2, not 3"), ("--worker 2/2 --state state1", "of worker 1/2")]
    {
        let run = folder.line(&format!("watch {url} {options}"));
        assert!(run.status == 2 && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
#[ignore = "extra: needs nats-server"]
fn two_workers_score_with_a_model_as_one_does() {
    let (folder, today) = (Folder::new(), office_day(1, 2, true).pcap);
    folder.write("monday", office_day(1, 0, false).pcap).line("train monday -o m").succeeded();
    let scanned =
        folder.pipe(&today, &["scan", "-", "--format", "json", "--model", "m"]).json_lines();
    let broker = Broker::new(&folder);
    let mut workers = [1, 2].map(|number| broker.worker(&folder, number, "--model m"));
    folder.pipe(&today, &["watch", "-", "--publish", &broker.url()]).succeeded();
    assert!(scanned.iter().any(|incident| incident["dst_port"] == 4444));
    assert_eq!(sorted(&settle(&mut workers, &broker, &scanned), WHOLE), sorted(&scanned, WHOLE));
}

#[test]
#[ignore = "extra: needs nats-server"]
fn killing_a_worker_or_the_broker_loses_no_incident() {
    let (folder, log) = (Folder::new(), loggers::zeek(&flows(&attacks(), &[])));
    let (mut broker, scanned, parts) =
        (Broker::new(&folder), incidents(log.as_bytes(), &[]), parts(&log, 6));
    let [mut first, mut second] = [1, 2].map(|number| broker.worker(&folder, number, ""));
    let mut sensor = Watcher::start(&folder, "sensor", &format!("- --publish {}", broker.url()));
    sensor.feed(parts[0].as_bytes());
    first.reach("flows_total", 1);
    assert!(
        folder.path("state1").exists()
            || broker.pending().iter().any(|[_, unacknowledged]| *unacknowledged > 0)
    );

    // With flows that it has not saved.
    sensor.feed(parts[1].as_bytes());
    drop(first);
    sensor.feed(parts[2].as_bytes());
    first = broker.worker(&folder, 1, "");

    // With messages on their way.
    sensor.feed(parts[3].as_bytes());
    broker.server = None;
    sensor.feed(parts[4].as_bytes());
    sensor.hear("flows are held back");
    wait_for("the worker to notice", || second.metric("healthy") == 0.0);
    broker.start(&folder);
    sensor.hear("answers again");

    // With a state.
    wait_for("a save", || folder.path("state2").exists());
    sensor.feed(parts[5].as_bytes());
    sensor.reach("received", rows(&log));
    drop(second);
    second = broker.worker(&folder, 2, "");
    sensor.stop();

    let mut workers = [first, second];
    assert_eq!(sorted(&settle(&mut workers, &broker, &scanned), WHOLE), sorted(&scanned, WHOLE));
    let told: usize =
        workers.iter().map(|worker| of_kind(&worker.events(), "incident").len()).sum();
    println!("{} incidents were told in {told} lines", scanned.len());
}

#[test]
#[ignore = "extra: needs nats-server"]
fn a_worker_tells_of_flows_that_are_still_open_at_the_sensor() {
    let (folder, capture) = (Folder::new(), case("udp-flood", false).pcap);
    let (broker, scanned) = (Broker::new(&folder), incidents(&capture, &[]));
    let mut workers = [1, 2].map(|number| broker.worker(&folder, number, ""));
    let mut sensor = Watcher::start(&folder, "sensor", &format!("- --publish {}", broker.url()));
    sensor.feed(&capture);
    wait_for("the flood", || workers.iter().any(|worker| !worker.events().is_empty()));
    assert_eq!(sensor.metric("flows_total"), 0.0);
    workers.iter_mut().for_each(Watcher::stop);
    assert!(workers.iter().all(|worker| of_kind(&worker.events(), "withdrawal").is_empty()));
    let mut workers = [1, 2].map(|number| broker.worker(&folder, number, ""));
    sensor.stop();
    assert_eq!(sorted(&settle(&mut workers, &broker, &scanned), WHOLE), sorted(&scanned, WHOLE));
}
