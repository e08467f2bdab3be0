//! One line of output for each row of input.

use std::io::Write;
use std::sync::Arc;

use flowsift_detect::model::{Details, Judgement, Model, Parts};
use flowsift_detect::{LocalNetworks, Reason};
use flowsift_flow::{Flow, MeterSettings};
use flowsift_ingest::Inputs;
use flowsift_table::{Cells, Format, Frame, Layout, Series, Writer};

use super::{Account, Dataset};
use crate::{Error, Usage};

/// Bounds the memory for reasons, and lets output begin early.
const ROWS_PER_ROUND: usize = 65_536;

/// Which columns to write besides the row, the prediction and the score.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns {
    pub reasons: bool,
    pub parts: bool,
    pub embeddings: bool,
}

pub struct Predicted {
    pub account: Account,
    /// How many rows had each class, in the order of [`Classes::name`](flowsift_detect::model::Classes::name).
    pub counts: Vec<u64>,
    /// Where the model names applications.
    pub usage: Option<Usage>,
}

#[derive(Default)]
struct Line<'a> {
    number: u64,
    /// Its place in the data. Like the judgement, it is `None` for a row that was skipped.
    row: Option<usize>,
    judgement: Option<Judgement>,
    reasons: Option<Vec<Reason>>,
    /// Its row of the model's details.
    details: Option<(Arc<Frame>, usize)>,
    flow: Option<&'a Flow>,
}

struct Lines<'a> {
    model: &'a Model,
    columns: Columns,
    /// Flows that were made from packets are in no file that their number could point to.
    tells_flows: bool,
    tells_effects: bool,
    /// Their names, without rows.
    details: Frame,
    identifiers: Vec<(String, &'a Series)>,
}

impl<'a> Layout for Lines<'a> {
    type Row = Line<'a>;

    fn cells(&self, line: &Line<'a>, cells: &mut impl Cells) {
        cells.number::<0>("row", Some(line.number));
        cells.text("prediction", line.judgement.map(|it| self.model.classes().name(it.class)));
        cells.real("score", line.judgement.map_or(f32::NAN, |it| it.score));
        if self.columns.reasons {
            cells.text("reasons", line.reasons.as_deref().map(Reason::joined).as_deref());
        }
        if self.tells_effects {
            cells.text("effects", line.reasons.as_deref().map(Reason::joined_effects).as_deref());
        }
        if self.columns.parts {
            part_cells(line.judgement.map(|it| it.parts), cells);
        }
        for (name, series) in &self.identifiers {
            cells.text(name, line.row.and_then(|row| series.text(row)).as_deref());
        }
        if self.tells_flows {
            let (flow, ports) = (line.flow, line.flow.and_then(|flow| flow.ports));
            cells.time(
                "start",
                flow.filter(|flow| flow.source.timing.has_start()).map(|flow| flow.start),
            );
            cells.text("src_ip", flow.map(|flow| flow.src_ip.to_string()).as_deref());
            cells.number::<0>("src_port", ports.map(|ports| ports.src.into()));
            cells.text("dst_ip", flow.map(|flow| flow.dst_ip.to_string()).as_deref());
            cells.number::<0>("dst_port", ports.map(|ports| ports.dst.into()));
            cells.number::<0>("proto", flow.and_then(|flow| flow.proto).map(u64::from));
        }
        let (details, row) = line.details.as_ref().map_or((&self.details, 0), |it| (&it.0, it.1));
        details.cells(row, cells);
    }
}

/// Its name, unless one of our usual columns has that, or a `further` one.
pub fn identifier_heading<'a>(name: &str, further: impl IntoIterator<Item = &'a str>) -> String {
    const OURS: [&str; 11] = [
        "row",
        "prediction",
        "score",
        "reasons",
        "effects",
        "distance",
        "rank",
        "kind",
        "severity",
        "file",
        "line",
    ];
    let is_taken = OURS.into_iter().chain(further).any(|ours| ours.eq_ignore_ascii_case(name));
    if is_taken { format!("input_{name}") } else { name.into() }
}

pub(crate) fn part_cells(parts: Option<Parts>, cells: &mut impl Cells) {
    let values = parts
        .map_or([f32::NAN; 4], |it| [it.attack, it.distance, it.surprises[0], it.surprises[1]]);
    for (name, value) in ["attack_chance", "distance", "attack_surprise", "distance_surprise"]
        .into_iter()
        .zip(values)
    {
        cells.real(name, value);
    }
}

pub fn predict(
    model: &Model,
    inputs: Inputs,
    settings: MeterSettings,
    columns: Columns,
    format: Format,
    out: impl Write + Send,
) -> Result<Predicted, Error> {
    let mut dataset = Dataset::read_unlabelled(model, inputs, settings, model.is_detector())?;
    let account = dataset.take_account();
    let (data, examples) = (dataset.data(), &dataset.examples);
    // Before anything is written.
    model.check_data(&data)?;

    let wanted =
        Details { shares: columns.reasons, scores: columns.parts, embeddings: columns.embeddings };
    let details = model.details(&data, &[], wanted)?;
    let heading = |name: &str| identifier_heading(name, details.columns().iter().map(|it| &*it.0));
    let identifiers = examples.identifiers.columns().iter();
    let identifiers = identifiers.map(|(name, series)| (heading(name), series)).collect();
    let layout = Lines {
        model,
        columns,
        tells_flows: !account.intakes.is_empty(),
        tells_effects: columns.reasons
            && model.describe().fused.is_some_and(|it| it.explained.is_some()),
        details,
        identifiers,
    };
    let mut writer = Writer::new(out, format, layout, &Line::default())?;

    let skipped =
        |numbers: std::ops::Range<u64>| numbers.map(|number| Line { number, ..Line::default() });
    let (mut counts, mut next) = (vec![0; model.classes().names.len() + 1], 1);
    let mut usage = Usage::of(model, &LocalNetworks::default());
    for rows in data.all_rows().chunks(ROWS_PER_ROUND) {
        let judged: Vec<_> = rows.iter().copied().zip(model.judge(&data, rows)?.rows).collect();
        let reasons = columns
            .reasons
            .then(|| model.explain(&data, &judged, &examples.aliases))
            .transpose()?;
        let mut reasons = reasons.into_iter().flatten();
        let details = Arc::new(model.details(&data, rows, wanted)?);
        let mut lines = Vec::with_capacity(rows.len());
        for (place, (row, judgement)) in judged.into_iter().enumerate() {
            let (number, flow) =
                (examples.numbers[row], examples.flows.get(row).and_then(Option::as_ref));
            lines.extend(skipped(next..number));
            let (reasons, details) = (reasons.next(), Some((details.clone(), place)));
            lines.push(Line {
                number,
                row: Some(row),
                judgement: Some(judgement),
                reasons,
                details,
                flow,
            });
            counts[judgement.class as usize] += 1;
            if let Some((usage, flow)) = usage.as_mut().zip(flow) {
                usage.add(flow, judgement.class);
            }
            next = number + 1;
        }
        writer.write(&lines)?;
    }
    writer.write(&skipped(next..examples.last_number + 1).collect::<Vec<_>>())?;
    writer.finish()?;
    Ok(Predicted { account, counts, usage })
}
