//! Standard error: progress, warnings and the closing summary.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use flowsift_engine::learning::Account;
use flowsift_ingest::Inputs;
use flowsift_report::summary;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Short runs end before a bar could be read.
const QUIET_START: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

/// Unlike `eprintln!`, survives a closed standard error.
pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", flowsift_report::printable(line));
}

pub fn warn(warnings: &[impl Display]) {
    warnings.iter().for_each(|warning| say(&format!("flowsift: warning: {warning}")));
}

pub fn account(account: &Account) {
    warn(&account.warnings);
    warn(&account.cautions);
    account.intakes.iter().flat_map(summary::intake).for_each(|line| say(&line));
}

/// Runs `read`, with a progress bar if it takes long and a person is watching.
pub fn with_progress<T>(inputs: Inputs, read: impl FnOnce(Inputs) -> T) -> T {
    with_status(inputs, |inputs, _| read(inputs))
}

/// Once all is read, the bar gives way to what `work` says it is doing.
pub fn with_status<T>(inputs: Inputs, work: impl FnOnce(Inputs, &dyn Fn(String)) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(inputs, &drop);
    }
    let (progress, total) = (inputs.progress(), inputs.total_bytes());
    let (status, statuses) = mpsc::channel::<String>();
    let show = move || {
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        loop {
            match statuses.recv_timeout(REFRESH) {
                Ok(text) => bar.set_message(flowsift_report::printable(&text)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return bar.finish_and_clear(),
            }
            let template = match total {
                _ if !bar.message().is_empty() => "{spinner} {msg}, after {elapsed}",
                Some(total) if progress.bytes() >= total => "{spinner} working, for {elapsed}",
                Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
                None => "{spinner} {decimal_bytes} read",
            };
            bar.set_style(
                ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar()),
            );
            if bar.is_hidden() && bar.elapsed() >= QUIET_START {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.set_position(progress.bytes());
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(show);
        // The sender is dropped with the closure, which ends the bar.
        work(inputs, &move |text| drop(status.send(text)))
    })
}
