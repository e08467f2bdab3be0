//! What each stage of a method learned, for people.

use std::iter::once;

use flowsift_detect::model::{Description, Factorisation, Projection, Selection};
use flowsift_detect::words::{count, counted, list};
use flowsift_learn::Standing;
use flowsift_neural::{Epoch, History};

use super::fusion;
use crate::grid::{aligned, short};

const MOST_LOADINGS: usize = 5;
/// Of a long history, the JSON view has the others.
const MOST_EPOCHS: usize = 10;

/// Such as `23 of 41 features, 15 NMF components and 51,000 weights`.
pub fn summary(description: &Description<'_>) -> Option<String> {
    let Description { selection, factorisation, projection, networks, .. } = description;
    let chosen = selection.map(|Selection { offered, left_out, .. }| {
        let kept = count(offered.saturating_sub(left_out.len()) as u64);
        format!("{kept} of {}", counted(*offered as u64, "feature"))
    });
    let weights = networks.iter().map(|it| it.weight_count()).reduce(|sum, next| sum + next);
    let amounts = [
        (factorisation.as_ref().map(|it| it.components.len()), "NMF component"),
        (projection.as_ref().map(|it| it.components.len()), "principal component"),
        (projection.as_ref().and_then(|it| it.trees), "tree"),
        (weights, "weight"),
    ];
    let amounts =
        amounts.into_iter().filter_map(|(amount, unit)| Some(counted(amount? as u64, unit)));
    let parts: Vec<String> = chosen.into_iter().chain(amounts).collect();
    (!parts.is_empty()).then(|| list(parts, 0))
}

pub fn tables(description: &Description<'_>, has_budget: bool) -> Vec<Vec<String>> {
    let mut tables = Vec::new();
    tables.extend(description.selection.iter().flat_map(|it| [left_out(it), iterations(it)]));
    tables.extend(description.factorisation.iter().map(factors));
    tables.extend(description.projection.iter().flat_map(|it| [components(it), trials(it)]));
    tables.extend(
        description
            .fused
            .iter()
            .flat_map(|it| [fusion::weights(it, has_budget), fusion::paths(it)]),
    );
    for network in &description.networks {
        let (weights, layers) = (network.weight_count() as u64, network.layers().join(", "));
        tables.push(vec![format!("A network of {}: {layers}.", counted(weights, "weight"))]);
        tables.extend(network.histories().iter().map(epochs));
    }
    tables
}

fn left_out(Selection { left_out, masks_tried, fitness_of_all, .. }: &Selection) -> Vec<String> {
    let names = list(left_out.iter().map(|name| short(name)), 0);
    vec![
        format!("The selection left out {}.", if names.is_empty() { "nothing" } else { &names }),
        format!(
            "It tried {} of features. With all features, the fitness is {}.",
            counted(*masks_tried as u64, "set"),
            accuracy(*fitness_of_all)
        ),
    ]
}

fn iterations(selection: &Selection) -> Vec<String> {
    let row = |(number, it): (u64, &Standing)| {
        [count(number), accuracy(it.best), accuracy(it.mean), count(it.features as u64)]
    };
    let heading = ["iteration", "best fitness", "mean fitness", "features"].map(String::from);
    aligned(once(heading).chain((0..).zip(&selection.history).map(row)), |_| true)
}

fn factors(Factorisation { columns, components, error }: &Factorisation) -> Vec<String> {
    let row = |(number, shares): (u64, &Vec<(String, f64)>)| {
        let share =
            |(name, share): &(String, f64)| format!("{} {:.0}%", short(name), share * 100.0);
        [count(number), list(shares.iter().take(MOST_LOADINGS).map(share), shares.len() as u64)]
    };
    let columns = counted(*columns as u64, "column");
    let title = format!("NMF of {columns} of numbers, with an error of {:.1}%:", error * 100.0);
    let heading = ["component", "made of"].map(String::from);
    let table = aligned(once(heading).chain((1..).zip(components).map(row)), |column| column == 0);
    once(title).chain(table).collect()
}

fn epochs(History { job, epochs, kept, .. }: &History) -> Vec<String> {
    let step = epochs.len().div_ceil(MOST_EPOCHS);
    let is_shown =
        |number: usize| number.is_multiple_of(step) || [1, *kept, epochs.len()].contains(&number);
    let row = |(number, epoch): (usize, &Epoch)| {
        [
            count(number as u64),
            format!("{:.4}", epoch.training_loss),
            epoch.validation_loss.map_or("none".into(), |loss| format!("{loss:.4}")),
            if number == *kept { "kept".into() } else { String::new() },
        ]
    };
    let heading =
        [&*format!("{job}, epoch"), "training loss", "validation loss", ""].map(String::from);
    let rows = (1..).zip(epochs).filter(|(number, _)| is_shown(*number)).map(row);
    aligned(once(heading).chain(rows), |column| column < 3)
}

fn accuracy(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

fn components(projection: &Projection) -> Vec<String> {
    let mut so_far = 0.0;
    let rows = projection.components.iter().zip(1..).map(|(component, number)| {
        so_far += component.share;
        let loadings = component.loadings.iter().take(MOST_LOADINGS);
        let loadings = loadings.map(|(name, loading)| format!("{} {loading:+.2}", short(name)));
        let [share, so_far] =
            [component.share, so_far].map(|share| format!("{:.1}%", share * 100.0));
        [
            count(number),
            format!("{:.2}", component.eigenvalue),
            share,
            so_far,
            list(loadings, component.loadings.len() as u64),
        ]
    });
    let heading = ["component", "eigenvalue", "share", "so far", "loadings of 0.1 and more"]
        .map(String::from);
    aligned(once(heading).chain(rows), |column| column < 4)
}

/// A line for each number of components, and a column for each number of trees.
fn trials(projection: &Projection) -> Vec<String> {
    let lines: Vec<_> =
        projection.trials.chunk_by(|one, next| one.components == next.components).collect();
    let Some(first) = lines.first() else { return Vec::new() };
    let heading = once("validation accuracy".into())
        .chain(first.iter().map(|it| counted(it.trees as u64, "tree")))
        .collect();
    let rows = lines.iter().map(|trials| -> Vec<String> {
        let accuracies = trials.iter().map(|trial| accuracy(trial.accuracy));
        once(counted(trials[0].components as u64, "component")).chain(accuracies).collect()
    });
    aligned(once(heading).chain(rows), |column| column > 0)
}
