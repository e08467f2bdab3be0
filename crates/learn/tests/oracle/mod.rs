//! Asks a Python script in `tests/` what an independent library makes of some data.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use flowsift_learn::Matrix;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The script reads `request` from standard input, and prints its answer as JSON.
pub fn ask<T: DeserializeOwned>(script: &str, request: &Value) -> T {
    let mut python = Command::new("python3")
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(script))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("python3 should be installed");
    let sent = python.stdin.as_mut().unwrap().write_all(request.to_string().as_bytes());
    let output = python.wait_with_output().unwrap();
    assert!(output.status.success(), "{script} failed: are its packages installed?");
    sent.unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

/// A list of lists, with `null` for gaps.
pub fn rows(matrix: &Matrix) -> Value {
    matrix.iter_rows().map(|row| json!(row)).collect()
}
