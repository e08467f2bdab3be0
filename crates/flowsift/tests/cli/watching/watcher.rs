//! A `flowsift watch` that runs while a test acts on it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::loggers::outline;
use crate::program::Folder;

/// All that scripts rely on, less the rank, which changes without an update.
pub const WHOLE: &str = "id kind severity src_ip dst_ip dst_port proto start end flows";
/// What holds wherever the traffic was cut into flows.
pub const GIST: &str = "id kind severity src_ip dst_ip dst_port";

pub struct Watcher {
    pub child: Child,
    output: PathBuf,
    log: PathBuf,
}

#[track_caller]
pub fn wait_for(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(90), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}

impl Watcher {
    /// Appends its events to the file `name`, and has opened its source when this returns.
    pub fn start(folder: &Folder, name: &str, options: &str) -> Self {
        Self::spawn(folder, name, Self::command(folder, options))
    }

    /// Its events go to a pipe.
    pub fn unread(folder: &Folder, options: &str) -> Self {
        Self::launch(folder, "out", Self::command(folder, options))
    }

    pub fn spawn(folder: &Folder, name: &str, mut command: Command) -> Self {
        command.stdout(File::options().create(true).append(true).open(folder.path(name)).unwrap());
        Self::launch(folder, name, command)
    }

    fn command(folder: &Folder, options: &str) -> Command {
        let line = format!("watch --format json --metrics 0 {options}");
        folder.command(&line.split_whitespace().collect::<Vec<_>>())
    }

    fn launch(folder: &Folder, name: &str, mut command: Command) -> Self {
        let (output, log) = (folder.path(name), folder.path(&format!("{name}.said")));
        command.stderr(File::create(&log).unwrap());
        let mut watcher = Self { child: command.spawn().unwrap(), output, log };
        wait_for("the source", || {
            assert!(watcher.child.try_wait().unwrap().is_none(), "{}", watcher.said());
            ["Watching", "Following", "Collecting"].iter().any(|word| watcher.said().contains(word))
        });
        watcher
    }

    pub fn said(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn hear(&self, words: &str) {
        wait_for(words, || self.said().contains(words));
    }

    /// The last word of the line that begins so.
    pub fn address(&self, start: &str) -> String {
        let said = self.said();
        let line = said.lines().find(|line| line.starts_with(start)).unwrap();
        line.trim_end_matches('.').rsplit([' ', '/']).next().unwrap().into()
    }

    pub fn get(&self, path: &str) -> String {
        let (mut stream, mut answer) =
            (TcpStream::connect(self.address("Serving")).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    }

    /// The sum of the samples whose lines begin so, after the prefix.
    pub fn metric(&self, start: &str) -> f64 {
        let (all, start) = (self.get("/metrics"), format!("flowsift_{start}"));
        let samples = all.lines().filter(|line| line.starts_with(&start));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    #[track_caller]
    pub fn reach(&self, metric: &str, value: usize) {
        wait_for(&format!("{metric} to be {value}"), || self.metric(metric) >= value as f64);
    }

    pub fn events(&self) -> Vec<Value> {
        events(&std::fs::read_to_string(&self.output).unwrap())
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    #[track_caller]
    pub fn stop(&mut self) {
        self.signal("TERM");
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{}", self.said());
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

pub fn events(text: &str) -> Vec<Value> {
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with("}\n"));
    whole.map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn of_kind(events: &[Value], event: &str) -> Vec<Value> {
    events.iter().filter(|it| it["event"] == event).cloned().collect()
}

/// The incidents that a reader is left with.
pub fn standing(events: &[Value]) -> Vec<Value> {
    let mut incidents = BTreeMap::new();
    for event in events.iter().filter(|event| event["id"].is_string()) {
        event["replaces"]
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|id| _ = incidents.remove(&id.to_string()));
        match event["event"] == "withdrawal" {
            true => incidents.remove(&event["id"].to_string()),
            false => incidents.insert(event["id"].to_string(), event.clone()),
        };
    }
    incidents.into_values().collect()
}

pub fn sorted(incidents: &[Value], fields: &str) -> Vec<String> {
    let mut outlines: Vec<_> =
        outline(incidents, fields).iter().map(|it| it.replace('"', "")).collect();
    outlines.sort();
    outlines
}
