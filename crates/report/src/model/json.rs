//! One JSON object, for scripts.

use std::io::{self, Write};

use flowsift_detect::model::{
    Component, Factorisation, FeatureDescription, Fused, Model, Projection,
};
use flowsift_neural::Member;
use serde_json::{Map, Value, json};

use crate::inspection::kind_name;
use crate::write_line;

pub fn write(out: &mut impl Write, name: &str, model: &Model) -> io::Result<()> {
    let (description, reading, classes) = (model.describe(), model.reading(), model.classes());
    let settings: Map<_, _> =
        model.settings().iter().map(|(key, value)| (key.clone(), json!(value))).collect();
    let class = |(index, (name, rows)): (usize, (&String, &u64))| json!({"class": name, "rows": rows, "benign": index == 0 && classes.has_benign});
    let feature = |it: &FeatureDescription| json!({"name": it.name, "type": kind_name(it.kind), "window": it.is_window, "usual": it.usual});
    let whole = json!({
        "input": name,
        "format": "model",
        "method": model.method(),
        "settings": settings,
        "trained_by": description.trained_by,
        "reads": if reading.is_of_flows { "flows" } else { "columns" },
        "samples": model.samples(),
        "idle_timeout": reading.meter.idle_timeout,
        "active_timeout": reading.meter.active_timeout,
        "time_zone": reading.time_zone,
        "label": reading.label_column,
        "identifiers": reading.identifiers,
        "rules": reading.rules,
        "false_alarms": model.budget(),
        "kept_rows": description.kept_rows,
        "classes": classes.names.iter().zip(&classes.rows).enumerate().map(class).collect::<Vec<_>>(),
        "features": description.features.iter().map(feature).collect::<Vec<_>>(),
        "selection": description.selection,
        "nmf": description.factorisation.as_ref().map(factorisation),
        "pca": description.projection.as_ref().map(projection),
        "networks": description.networks.iter().copied().map(network).collect::<Vec<_>>(),
        "fusion": description.fused.as_ref().map(fusion),
    });
    write_line(out, &whole)
}

fn factorisation(Factorisation { columns, components, error }: &Factorisation) -> Value {
    let share = |(column, share): &(String, f64)| json!({"column": column, "share": share});
    let components: Vec<Value> =
        components.iter().map(|it| it.iter().map(share).collect()).collect();
    json!({"columns": columns, "components": components, "error": error})
}

fn fusion(fused: &Fused<'_>) -> Value {
    let weights: Map<_, _> =
        fused.weights.iter().map(|(part, weight)| (part.name().into(), json!(weight))).collect();
    let paths = fused.paths.iter().map(|(column, it)| {
        json!({"column": column, "mediator": it.is_mediator, "direct": it.direct, "indirect": it.indirect, "total": it.total})
    });
    json!({
        "weights": weights,
        "threshold": fused.threshold,
        "validation_rows": fused.validation_rows,
        "neighbours": fused.needs.neighbours,
        "recent_flows": fused.needs.flows,
        "packets": fused.needs.packets,
        "paths": paths.collect::<Vec<_>>(),
        "explained": fused.explained,
    })
}

fn network(network: &Member) -> Value {
    json!({"layers": network.layers(), "weights": network.weight_count(), "training": network.histories()})
}

fn projection(Projection { components, trees, trials }: &Projection) -> Value {
    let component = |Component { eigenvalue, share, loadings }: &Component| {
        let loadings: Vec<_> = loadings
            .iter()
            .map(|(column, loading)| json!({"column": column, "loading": loading}))
            .collect();
        json!({"eigenvalue": eigenvalue, "share": share, "loadings": loadings})
    };
    json!({"components": components.iter().map(component).collect::<Vec<_>>(), "trees": trees, "trials": trials})
}
