//! The parts of a fused score and its path model, for people.

use std::iter::once;

use flowsift_detect::model::{Fused, Part};
use flowsift_detect::words::{count, counted, list, percent};
use flowsift_learn::{Effect, Path};

use crate::grid::{aligned, short};

/// The JSON view has the others.
const MOST_PATHS: usize = 15;

pub fn summary(fused: &Fused<'_>) -> String {
    let weights = fused.weights.iter().map(|(part, weight)| format!("{} {weight:.2}", part.name()));
    format!("Its parts weigh: {}.", list(weights, 0))
}

pub fn weights(
    Fused { weights, threshold, validation_rows, needs, .. }: &Fused<'_>,
    has_budget: bool,
) -> Vec<String> {
    let row = |&(part, weight): &(Part, f32)| {
        let reach = match part {
            Part::Graph => {
                format!(", with up to {} each", counted(needs.neighbours as u64, "neighbour"))
            }
            Part::Temporal if needs.packets > 0 => {
                format!(": a flow's first {} packets", count(needs.packets.into()))
            }
            Part::Temporal => {
                format!(": the client's last {}", counted(needs.flows as u64, "flow"))
            }
            _ => String::new(),
        };
        [part.name().into(), format!("{weight:.3}"), format!("{}{reach}", part.about())]
    };
    let fitted_on = match *validation_rows {
        0 => "the training rows".into(),
        rows => counted(rows as u64, "validation row"),
    };
    let title = match has_budget {
        true => format!(
            "The parts' weights were fitted on {fitted_on}, and the budget sets the threshold:"
        ),
        false => format!(
            "The parts' weighted log-odds have a threshold of {threshold:.2}, fitted on {fitted_on}:"
        ),
    };
    let heading = ["part", "weight", "scores by"].map(String::from);
    once(title)
        .chain(aligned(once(heading).chain(weights.iter().map(row)), |column| column == 1))
        .collect()
}

pub fn paths(Fused { paths, explained, .. }: &Fused<'_>) -> Vec<String> {
    let Some(explained) = explained else { return Vec::new() };
    let has_degrees = paths.iter().any(|(_, path)| path.is_mediator);
    let row = |(name, path): &(String, &Path)| {
        let shown = |Effect { size, error }| format!("{size:+.2} ± {error:.2}");
        let indirect = match path.is_mediator {
            true => "is a degree".into(),
            false if has_degrees => shown(path.indirect),
            false => "none".into(),
        };
        [short(name), shown(path.direct), indirect, shown(path.total)]
    };
    let title = [
        format!(
            "The path model accounts for {} of the score's variance. It describes the model, and not causes.",
            percent(explained.max(0.0))
        ),
        "Effects are log-odds for one standard deviation, ± their standard error:".into(),
    ];
    let heading = ["column", "direct", "through degree", "total"].map(String::from);
    let shown =
        paths.iter().enumerate().filter(|(rank, it)| *rank < MOST_PATHS || it.1.is_mediator);
    let table = aligned(once(heading).chain(shown.map(|it| row(it.1))), |column| column > 0);
    title.into_iter().chain(table).collect()
}
