//! The progress bar, on standard error.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use flowsift_ingest::{Inputs, Progress};
use flowsift_neural::{Step, Watcher};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Short runs end before a bar could be read.
const QUIET_START: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

enum News {
    Task(String),
    /// With how much of it is done, and how much there is at most.
    Step(String, [u64; 2]),
    End,
}

/// Where work says what it is doing. Dropping it ends the bar.
pub struct Status(Sender<News>);

impl Status {
    pub fn begin(&self, task: String) {
        let _ = self.0.send(News::Task(task));
    }

    pub fn watcher(&self) -> Watcher {
        let news = self.0.clone();
        Watcher::new(move |Step { job, unit, done, most, loss }| {
            let loss = loss.map(|loss| format!(", loss {loss:.4}")).unwrap_or_default();
            let text = format!("{job}, {unit} {done} of up to {most}{loss}");
            let _ = news.send(News::Step(text, [done as u64, most as u64]));
        })
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        let _ = self.0.send(News::End);
    }
}

/// Runs `read`, with a progress bar if it takes long and a person is watching.
pub fn with_progress<T>(inputs: Inputs, read: impl FnOnce(Inputs) -> T) -> T {
    with_status(inputs, |inputs, _| read(inputs))
}

/// Once all is read, the bar gives way to what `work` says it is doing.
pub fn with_status<T>(inputs: Inputs, work: impl FnOnce(Inputs, &Status) -> T) -> T {
    let (sender, news) = mpsc::channel();
    let (reading, bytes) = (inputs.progress(), inputs.total_bytes());
    std::thread::scope(|scope| {
        if io::stderr().is_terminal() {
            scope.spawn(move || show(&news, &reading, bytes));
        } else {
            drop(news);
        }
        work(inputs, &Status(sender))
    })
}

fn show(news: &Receiver<News>, reading: &Progress, bytes: Option<u64>) {
    let bar = ProgressBar::with_draw_target(bytes, ProgressDrawTarget::hidden());
    let (mut task, mut step) = (None, None);
    loop {
        match news.recv_timeout(REFRESH) {
            Ok(News::Task(text)) => (task, step) = (Some(text), None),
            Ok(News::Step(text, extent)) => step = Some((text, extent)),
            Err(RecvTimeoutError::Timeout) => {}
            Ok(News::End) | Err(RecvTimeoutError::Disconnected) => return bar.finish_and_clear(),
        }
        let template = match bytes {
            _ if step.is_some() => "{bar:20} {wide_msg} after {elapsed}",
            _ if task.is_some() => "{spinner} {msg}, after {elapsed}",
            Some(bytes) if reading.bytes() >= bytes => "{spinner} working, for {elapsed}",
            Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "{spinner} {decimal_bytes} read",
        };
        bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        let texts: Vec<&str> =
            task.iter().chain(step.iter().map(|it| &it.0)).map(|it| &**it).collect();
        bar.set_message(flowsift_report::printable(&texts.join(": ")));
        if let Some((_, [_, most])) = step {
            bar.set_length(most);
        }
        if bar.is_hidden() && bar.elapsed() >= QUIET_START {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_position(step.as_ref().map_or(reading.bytes(), |(_, [done, _])| *done));
    }
}
