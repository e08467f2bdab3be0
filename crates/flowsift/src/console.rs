//! Standard error: progress, warnings and the closing summary.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use flowsift_ingest::{Inputs, Warning};
use indicatif::{ProgressBar, ProgressStyle};

/// Short runs end before a bar could be read.
const QUIET_START: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

/// Unlike `eprintln!`, survives a closed standard error.
pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", flowsift_report::printable(line));
}

pub fn warn(warnings: &[Warning]) {
    warnings.iter().for_each(|warning| say(&format!("flowsift: warning: {warning}")));
}

/// Runs `read`, with a progress bar if it takes long and a person is watching.
pub fn with_progress<T>(inputs: Inputs, read: impl FnOnce(Inputs) -> T) -> T {
    if !io::stderr().is_terminal() {
        return read(inputs);
    }
    let (progress, total) = (inputs.progress(), inputs.total_bytes());
    let (running, finished) = mpsc::channel::<()>();
    let show = move || {
        let is_running_after = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
        if !is_running_after(QUIET_START) {
            return;
        }
        let (bar, template) = match total {
            Some(total) => (
                ProgressBar::new(total),
                "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            ),
            None => (ProgressBar::no_length(), "{spinner} {decimal_bytes} read"),
        };
        bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        while is_running_after(REFRESH) {
            bar.set_position(progress.bytes());
        }
        bar.finish_and_clear();
    };
    std::thread::scope(|scope| {
        scope.spawn(show);
        let result = read(inputs);
        drop(running);
        result
    })
}
