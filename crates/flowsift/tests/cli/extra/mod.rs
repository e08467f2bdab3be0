//! The extra set: tests on the public data in `FLOWSIFT_DATA`, and against other tools.

mod data_sets;
mod filters;
#[cfg(target_os = "linux")]
mod interfaces;
mod logs;
mod models;
mod outliers;
mod parquet;
mod scan_cases;
#[cfg(target_os = "linux")]
mod softflowd;
mod tshark;
#[cfg(unix)]
mod workers;

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

/// Is killed when it is dropped.
struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn data() -> PathBuf {
    let folder =
        std::env::var_os("FLOWSIFT_DATA").expect("FLOWSIFT_DATA names the folder of public data");
    Path::new(&folder).canonicalize().unwrap()
}

/// All the files under a folder, in order.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}

fn captures_in(folder: &Path) -> Vec<PathBuf> {
    files_in(folder).into_iter().filter(|path| is_capture(path)).collect()
}

fn is_capture(path: &Path) -> bool {
    path.file_name().unwrap().to_str().unwrap().contains(".pcap")
}

/// Runs another program, and returns what it printed.
fn tool(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// One row of `fields` for each packet, as tshark reads it.
fn tshark(capture: &Path, options: &[&str], fields: &[&str]) -> Vec<Vec<String>> {
    let mut command = Command::new("tshark");
    command
        .args(["-n", "--enable-protocol", "communityid", "-T", "fields", "-r"])
        .arg(capture)
        .args(options);
    command.args(fields.iter().flat_map(|field| ["-e", field]));
    tool(&mut command).lines().map(|line| line.split('\t').map(String::from).collect()).collect()
}
