//! Incidents in a table without addresses and times, where each is one row.

use crate::endpoint::{mix, text_fingerprint};
use crate::incident::{HIGH, MEDIUM};
use crate::model::{Data, Model, ModelError};
use crate::{Kind, Reason, Severity};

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
    /// From 1.
    pub row: u64,
    pub summary: String,
    pub reasons: Vec<Reason>,
}

/// One for each row that the model finds suspicious, best first. `numbers` has each row's number.
pub fn row_incidents(
    model: &Model,
    data: &Data<'_>,
    numbers: &[u64],
) -> Result<Vec<RowIncident>, ModelError> {
    let judged = model.judge(data, &data.all_rows())?.rows.into_iter().enumerate();
    let suspects: Vec<_> = judged.filter(|(_, judgement)| model.is_suspicious(judgement)).collect();
    let mut incidents = Vec::new();
    for ((row, judgement), mut reasons) in
        suspects.iter().zip(model.explain(data, &suspects, &[])?)
    {
        let class = model.classes.names.get(judgement.class as usize);
        // One step up for having a name, and one for being beyond all normal rows.
        let steps = usize::from(class.is_some()) + usize::from(judgement.is_certain);
        let [low, high] = [[0.0, MEDIUM], [MEDIUM, HIGH], [HIGH, 1.0]][steps];
        let score = low + (high - low) * f64::from(judgement.score).min(0.999);
        let total: f64 = reasons.iter().map(|reason| reason.contribution).sum();
        reasons.iter_mut().for_each(|reason| reason.contribution *= score / total);
        let row = numbers.get(*row).copied().unwrap_or(*row as u64 + 1);
        let kind = class.map_or(Kind::Anomaly.as_str(), String::as_str);
        incidents.push(RowIncident {
            id: mix(text_fingerprint(kind) ^ row) >> 16,
            rank: 0,
            kind: kind.into(),
            severity: Severity::of(score),
            score,
            row,
            summary: match class {
                Some(class) => format!("the model takes row {row} for {class}"),
                None => format!("row {row} is unlike the training rows"),
            },
            reasons,
        });
    }
    incidents.sort_by(|one, other| other.score.total_cmp(&one.score));
    incidents.iter_mut().zip(1..).for_each(|(incident, rank)| incident.rank = rank);
    Ok(incidents)
}
