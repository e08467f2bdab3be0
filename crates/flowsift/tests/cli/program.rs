//! Runs the program in a scratch folder.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flowsift"));
        command.args(arguments).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.pipe(&[], arguments)
    }

    pub fn pipe(&self, input: &[u8], arguments: &[&str]) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The program may rightly stop reading early.
            scope.spawn(move || drop(stdin.write_all(input)));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code().expect("was killed by a signal"), stdout, stderr }
    }
}

impl Run {
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self
    }

    pub fn json_lines(self) -> Vec<Value> {
        self.succeeded().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn pipe(input: &[u8], arguments: &[&str]) -> Run {
    Folder::new().pipe(input, arguments)
}

pub fn incidents(capture: &[u8], options: &[&str]) -> Vec<Value> {
    pipe(capture, &[&["scan", "-", "--format", "json"], options].concat()).json_lines()
}

pub fn flows(capture: &[u8], options: &[&str]) -> Vec<Value> {
    pipe(capture, &[&["flows", "-", "--format", "jsonl"], options].concat()).json_lines()
}

/// Medium or high.
pub fn is_shown(incident: &Value) -> bool {
    incident["severity"] != "low"
}
