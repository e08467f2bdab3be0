//! Incidents in a table without addresses and times, where each is one row.

use crate::endpoint::{mix, text_fingerprint};
use crate::incident::{HIGH, MEDIUM};
use crate::model::outliers::CONTAMINATION;
use crate::model::{Data, Judgement, Model, ModelError};
use crate::words::shortened;
use crate::{Kind, Reason, Severity};

/// A person can look through so many, however small the table.
const FEWEST_REVIEWED: usize = 10;
const MOST_NAMED: usize = 3;

/// How many rows to list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Review {
    /// Those that the model finds suspicious.
    Alarms,
    /// This share of all rows, and any that a rule fires on.
    Share(f64),
    /// As `Share`, with the usual contamination, but a few at least.
    Usual,
    /// No more than this many. A detector fills them up with rows below its threshold.
    Top(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowIdentity {
    /// From 1, and through all inputs.
    pub row: u64,
    pub input: String,
    pub line: u64,
    /// Each column's name and value.
    pub identifiers: Vec<(String, Option<String>)>,
    /// Whether the row's number is not enough to find it by.
    pub needs_place: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RowIncident {
    /// Made from the kind and the row; below 2^48.
    pub id: u64,
    /// From 1.
    pub rank: usize,
    /// A class of the model, or `anomaly`.
    pub kind: String,
    pub severity: Severity,
    /// From 0 to 1.
    pub score: f64,
    pub identity: RowIdentity,
    pub summary: String,
    pub reasons: Vec<Reason>,
}

#[derive(Default)]
pub struct RowVerdict {
    /// Best first.
    pub incidents: Vec<RowIncident>,
    /// The severities of the rows that are `medium` or more, listed or not.
    pub grave: Vec<Severity>,
    /// How many rows the model finds suspicious.
    pub alarms: u64,
}

impl RowIdentity {
    fn title(&self) -> String {
        let named = |(name, value): &(String, Option<String>)| {
            Some(format!("{} {}", shortened(name), shortened(value.as_ref()?)))
        };
        let place = self.needs_place.then(|| format!("line {} of {}", self.line, self.input));
        let notes: Vec<_> =
            self.identifiers.iter().filter_map(named).take(MOST_NAMED).chain(place).collect();
        match notes.is_empty() {
            true => format!("row {}", self.row),
            false => format!("row {} ({})", self.row, notes.join(", ")),
        }
    }
}

impl Model {
    /// `judged` has a judgement for each row of `data`.
    pub fn review(
        &self,
        data: &Data<'_>,
        judged: &[Judgement],
        review: Review,
        identify: impl Fn(usize) -> RowIdentity,
    ) -> Result<RowVerdict, ModelError> {
        let has_breach = |row: usize| !data.breaches_of(row).is_empty();
        let is_alarm = |row: usize| self.is_suspicious(&judged[row]);
        let mut ranked: Vec<(usize, f64)> = (0..judged.len())
            .filter(|&row| is_alarm(row) || self.is_detector())
            .map(|row| (row, self.gravity(&judged[row], has_breach(row))))
            .collect();
        let key = |&(row, score): &(usize, f64)| (score, judged[row].parts.distance);
        ranked.sort_by(|one, other| {
            let (one, other) = (key(one), key(other));
            other.0.total_cmp(&one.0).then(other.1.total_cmp(&one.1))
        });
        let grave =
            ranked.iter().take_while(|it| it.1 >= MEDIUM).map(|it| Severity::of(it.1)).collect();

        let of_all = |share: f64| ((judged.len() as f64 * share).round() as usize).max(1);
        let first_and_breaches = |ranked: &mut Vec<(usize, f64)>, count: usize| {
            let mut places = 0..count;
            ranked
                .retain(|&(row, score)| has_breach(row) || score > 0.0 && places.next().is_some());
        };
        match review {
            Review::Alarms => ranked.retain(|&(row, _)| is_alarm(row)),
            Review::Top(most) => ranked.truncate(most),
            Review::Share(share) => first_and_breaches(&mut ranked, of_all(share)),
            Review::Usual => {
                first_and_breaches(&mut ranked, of_all(CONTAMINATION).max(FEWEST_REVIEWED))
            }
        }

        let chosen: Vec<_> = ranked.iter().map(|&(row, _)| (row, judged[row])).collect();
        let explained = ranked.into_iter().zip(self.explain(data, &chosen, &[])?).zip(1..);
        let incident =
            |(((row, score), mut reasons), rank): (((usize, f64), Vec<Reason>), usize)| {
                let total: f64 = reasons.iter().map(|reason| reason.contribution).sum();
                reasons.iter_mut().for_each(|reason| reason.contribution *= score / total);
                let (identity, class) = (identify(row), self.attack_name(&judged[row]));
                let (kind, title) = (class.unwrap_or(Kind::Anomaly.as_str()), identity.title());
                let summary = match class {
                    Some(class) => format!("the model takes {title} for {class}"),
                    None if has_breach(row) => format!("a rule fires on {title}"),
                    None if !self.is_detector() => format!("{title} is unlike the training rows"),
                    None if score >= MEDIUM => format!("{title} stands out"),
                    None => format!("{title} is among the least usual"),
                };
                let (id, severity) =
                    (mix(text_fingerprint(kind) ^ identity.row) >> 16, Severity::of(score));
                RowIncident {
                    id,
                    rank,
                    kind: kind.into(),
                    severity,
                    score,
                    identity,
                    summary,
                    reasons,
                }
            };
        let alarms = (0..judged.len()).filter(|&row| is_alarm(row)).count() as u64;
        Ok(RowVerdict { incidents: explained.map(incident).collect(), grave, alarms })
    }

    fn attack_name(&self, judgement: &Judgement) -> Option<&str> {
        let name = self.classes.names.get(judgement.class as usize);
        name.filter(|_| judgement.class > 0).map(String::as_str)
    }

    /// A row's score as an incident. One that a rule fires on is `medium` at least.
    fn gravity(&self, judgement: &Judgement, has_breach: bool) -> f64 {
        if let Some(outliers) = &self.outliers {
            let own = outliers.gravity(judgement.parts.distance);
            return if has_breach { MEDIUM + (1.0 - MEDIUM) * own } else { own };
        }
        // One step up for having a name, and one for being beyond all normal rows.
        let has_name = self.attack_name(judgement).is_some() || has_breach;
        let steps = usize::from(has_name) + usize::from(judgement.is_certain);
        let [low, high] = [[0.0, MEDIUM], [MEDIUM, HIGH], [HIGH, 1.0]][steps];
        low + (high - low) * f64::from(judgement.score).min(0.999)
    }
}
