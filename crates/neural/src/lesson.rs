//! What a network learns from, where, and who is told how it goes.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use flowsift_learn::Labelled;

use crate::{Device, Venue};

/// [`Labelled`] rows, with what only networks need.
#[derive(Clone, Debug)]
pub struct Lesson<'a> {
    /// The rows and their classes.
    pub examples: Labelled<'a>,
    /// How many columns each feature has, such as one for each of its categories. Columns past
    /// these are a feature each.
    pub widths: &'a [usize],
    /// Whether class 0 is what the others are explained against. It is not by default.
    pub has_normal_class: bool,
    /// The CPU by default.
    pub device: Device,
    /// Nobody by default.
    pub watcher: Watcher,
}

impl<'a> Lesson<'a> {
    /// With the defaults.
    pub fn new(examples: Labelled<'a>) -> Self {
        Self {
            examples,
            widths: &[],
            has_normal_class: false,
            device: Device::cpu(),
            watcher: Watcher::default(),
        }
    }

    /// Its device and its watcher.
    pub fn venue(&self) -> Venue<'_> {
        Venue { device: &self.device, watcher: &self.watcher }
    }

    /// The columns of each feature.
    pub fn features(&self) -> Vec<Range<usize>> {
        let widths = self.widths.iter().map(|&width| width.max(1)).chain(std::iter::repeat(1));
        let columns = self.examples.rows().columns();
        let ranges = widths.scan(0_usize, |end, width| {
            Some(std::mem::replace(end, end.saturating_add(width).min(columns))..*end)
        });
        ranges.take_while(|range| !range.is_empty()).collect()
    }
}

/// So that any classifier can be given a lesson.
impl<'a> std::ops::Deref for Lesson<'a> {
    type Target = Labelled<'a>;

    fn deref(&self) -> &Labelled<'a> {
        &self.examples
    }
}

/// How far a long job has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step<'a> {
    /// What is being trained or searched.
    pub job: &'a str,
    /// What `done` counts, such as `epoch`.
    pub unit: &'static str,
    /// How many are over.
    pub done: usize,
    /// It may stop sooner.
    pub most: usize,
    /// The latest, on validation rows if there are any.
    pub loss: Option<f32>,
}

type Listener = dyn Fn(Step<'_>) + Send + Sync;

/// Whoever wants to know of each [`Step`].
#[derive(Clone, Default)]
pub struct Watcher(Option<Arc<Listener>>);

impl Watcher {
    /// `listen` may be called from any thread.
    pub fn new(listen: impl Fn(Step<'_>) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listen)))
    }

    /// Passes it on.
    pub fn tell(&self, step: Step<'_>) {
        self.0.iter().for_each(|listen| listen(step));
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Watcher")
    }
}
