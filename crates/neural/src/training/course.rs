//! Watches the losses: when to slow down, when to stop, and whether training has diverged.

use flowsift_learn::Error;

use super::{Epoch, History, Schedule};
use crate::Step;

/// A smaller fall of the loss is no progress.
const LEAST_PROGRESS: f32 = 1e-4;
const EPOCHS_PER_DECAY: usize = 3;
/// The loss has blown up at this many times the first batch's or the plain guess's: over an epoch,
/// or else in one batch or on the validation rows, where it varies more.
const BLOWN_UP: [f32; 2] = [1.5, 20.0];
/// Having blown up, a network has recovered if it ends below this share of the plain guess's loss.
const RECOVERED: f32 = 0.95;

pub struct Course<'a> {
    schedule: &'a Schedule,
    history: History,
    rate: f64,
    to_beat: f32,
    /// Epochs since the last progress.
    stalled: usize,
    untrained_loss: Option<f32>,
    /// The first epoch in which the loss blew up.
    blow_up: Option<usize>,
    /// If so, every epoch counts as the best so far.
    pub is_contest: bool,
}

impl<'a> Course<'a> {
    pub fn new(job: &str, schedule: &'a Schedule, plain_loss: f32) -> Self {
        Self {
            schedule,
            history: History { job: job.into(), epochs: Vec::new(), kept: 0, plain_loss },
            rate: schedule.rate,
            to_beat: f32::INFINITY,
            stalled: 0,
            untrained_loss: None,
            blow_up: None,
            is_contest: false,
        }
    }

    /// `None` once training should stop.
    pub fn next_rate(&self) -> Option<f64> {
        let Schedule { epochs, patience, .. } = *self.schedule;
        (self.history.epochs.len() < epochs && self.stalled < patience).then_some(self.rate)
    }

    /// Takes each batch's loss. Returns whether this epoch is the best so far.
    pub fn record(&mut self, losses: &[f32], validation_loss: Option<f32>) -> Result<bool, Error> {
        let training_loss = losses.iter().sum::<f32>() / losses.len() as f32;
        let epoch = Epoch { training_loss, validation_loss, rate: self.rate };
        let (loss, number) = (epoch.loss(), self.history.epochs.len() + 1);
        if !(training_loss + loss).is_finite() {
            return Err(self.diverged(number));
        }
        if self.is_contest {
            self.history.kept = number;
            self.history.epochs.push(epoch);
            return Ok(true);
        }
        let untrained = *self.untrained_loss.get_or_insert(losses[0].max(self.history.plain_loss));
        let peak = losses.iter().copied().fold(loss, f32::max);
        if training_loss > BLOWN_UP[0] * untrained || peak > BLOWN_UP[1] * untrained {
            self.blow_up.get_or_insert(number);
        }
        if loss < self.to_beat {
            (self.to_beat, self.stalled) = (loss - LEAST_PROGRESS, 0);
        } else {
            self.stalled += 1;
            if self.stalled.is_multiple_of(EPOCHS_PER_DECAY) {
                self.rate *= self.schedule.decay;
            }
        }
        let is_best = number == 1 || loss < self.history.epochs[self.history.kept - 1].loss();
        self.history.kept = if is_best { number } else { self.history.kept };
        self.history.epochs.push(epoch);
        Ok(is_best)
    }

    pub fn step(&self) -> Step<'_> {
        let History { job, epochs, .. } = &self.history;
        let (done, loss) = (epochs.len(), epochs.last().map(Epoch::loss));
        Step { job, unit: "epoch", done, most: self.schedule.epochs, loss }
    }

    /// After a blow-up, training must get back to its best, and beat the plain guess.
    pub fn finish(self) -> Result<History, Error> {
        let last = self.history.epochs.last().map_or(0.0, |epoch| epoch.training_loss);
        match self.blow_up {
            Some(epoch)
                if self.history.kept < epoch || last > RECOVERED * self.history.plain_loss =>
            {
                Err(self.diverged(epoch))
            }
            _ => Ok(self.history),
        }
    }

    fn diverged(&self, epoch: usize) -> Error {
        Error::Diverged { epoch, rate: self.schedule.rate.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The epoch that is kept, where the plain guess has a loss of 1.
    fn kept(losses: &[f32]) -> Result<usize, String> {
        let schedule = Schedule::default();
        let mut course = Course::new("test", &schedule, 1.0);
        let run = losses.iter().try_for_each(|&loss| course.record(&[loss], None).map(drop));
        run.and_then(|()| course.finish()).map(|it| it.kept).map_err(|it| it.to_string())
    }

    #[test]
    fn only_a_blow_up_without_recovery_is_divergence() {
        let diverged = |epoch| {
            Err(format!("training diverged in epoch {epoch}; set a lower `rate` than 0.01"))
        };
        assert_eq!(kept(&[1.0, 0.5, 0.4, 0.45]), Ok(3));
        assert_eq!(kept(&[1.1, 1.0, 1.05]), Ok(2));
        assert_eq!(kept(&[1.0, 90.0, 0.3]), Ok(3));
        assert_eq!(kept(&[1.0, 0.5, 90.0, 1.0]), diverged(3));
        assert_eq!(kept(&[1.0, 0.5, 4.0, 0.7]), diverged(3));
        assert_eq!(kept(&[1.0, f32::NAN, 0.3]), diverged(2));
    }
}
