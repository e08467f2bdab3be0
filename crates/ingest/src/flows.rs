//! Any inputs as one stream of flows.

use std::io;

use flowsift_flow::{Flow, Meter, MeterSettings, Pairer, SettingsError};

use crate::assemble::Assembler;
use crate::content::Content;
use crate::entry::{self, Entry, Origin, Packed};
use crate::exports::Exports;
use crate::log::Log;
use crate::metering::meter_captures;
use crate::sort::Sorter;
use crate::{Error, Forced, Inputs, Intake, Warning, source};

const CAPTURES: Origin = 0;
const EXPORTS: Origin = 1;
/// Small enough to stay in the cache.
const ENTRIES_PER_BATCH: usize = 8192;

/// Gives `take` all the flows, a batch at a time, in order of their ends give or take the idle
/// timeout. Captures alone are metered as they are read. Anything else is first read to its end
/// and sorted, as logs need not be in order.
pub fn read_flows<E: From<Error> + From<SettingsError> + Send>(
    inputs: Inputs,
    settings: MeterSettings,
    take: impl FnMut(&[Flow]) -> Result<(), E> + Send,
) -> Result<Intake, E> {
    let (files, mut warnings) = (inputs.count(), inputs.warnings.clone());
    let is_metered =
        inputs.others.is_empty() && !matches!(inputs.options.forced, Some(Forced::Exports));
    let mut intake = if is_metered {
        meter_captures(inputs.captures, Meter::new(settings)?, take)?
    } else {
        let pairer = Pairer::new(settings)?;
        let (sorter, mut intake) = gather::<E>(inputs, settings)?;
        // Staying inside the pool spares each round a hand-over from the calling thread.
        rayon::scope(|_| assemble(sorter, pairer, &mut intake, take))?;
        intake
    };
    warnings.append(&mut intake.warnings);
    Ok(Intake { files, warnings: Warning::without_repeats(warnings), ..intake })
}

/// Gives `take` flows that are in memory, in order of their ends.
pub fn replay_flows<'a, E: From<Error> + From<SettingsError> + Send>(
    flows: impl Iterator<Item = &'a Flow>,
    settings: MeterSettings,
    take: impl FnMut(&[Flow]) -> Result<(), E> + Send,
) -> Result<Intake, E> {
    let (mut sorter, mut intake) = (Sorter::default(), Intake::default());
    add_flows(flows, &mut sorter)?;
    assemble(sorter, Pairer::new(settings)?, &mut intake, take)?;
    Ok(intake)
}

fn add_flows<'a>(flows: impl Iterator<Item = &'a Flow>, sorter: &mut Sorter) -> Result<(), Error> {
    let mut packed = Packed::default();
    flows.for_each(|flow| packed.push(CAPTURES, &Entry::Flow(flow.clone())));
    sorter.add(&packed).map_err(Error::sorting)
}

fn gather<E: From<Error> + From<SettingsError>>(
    inputs: Inputs,
    settings: MeterSettings,
) -> Result<(Sorter, Intake), E> {
    let Inputs { mut captures, others, options, purpose, progress, .. } = inputs;
    let (mut sorter, mut exports, mut intake) =
        (Sorter::default(), Exports::new(EXPORTS), Intake::default());
    if matches!(options.forced, Some(Forced::Exports)) {
        exports.read_captures(&mut captures, &mut sorter)?;
        intake.warnings = captures.warnings;
    } else if captures.count > 0 {
        let Intake { packets, evicted, warnings, .. } =
            meter_captures(captures, Meter::new(settings)?, |flows| {
                add_flows(flows.iter(), &mut sorter)
            })?;
        intake = Intake { packets, evicted, warnings, ..intake };
    }

    let mut kinds = Vec::new();
    for mut input in others {
        let name = source::name(&input.path);
        let read = match input.open(&options, Some(&progress))? {
            Content::Table(reader, schema) => {
                let kind = (schema.name, reader.container());
                let index = kinds.iter().position(|other| *other == kind).unwrap_or_else(|| {
                    kinds.push(kind);
                    kinds.len() - 1
                });
                let origin = EXPORTS + 1 + index as Origin;
                Log { name, reader: *reader, schema, origin, options: &options, purpose }
                    .read(&mut sorter, &mut intake)
            }
            Content::Exports(source) | Content::Capture(source) => {
                exports.read_raw(&name, source, purpose, &mut sorter)
            }
        };
        read.map_err(|problem| Error::at(&input.path, problem))?;
    }
    exports.finish(&mut sorter, &mut intake)?;
    Ok((sorter, intake))
}

fn assemble<E: From<Error> + Send>(
    sorter: Sorter,
    pairer: Pairer,
    intake: &mut Intake,
    mut take: impl FnMut(&[Flow]) -> Result<(), E> + Send,
) -> Result<(), E> {
    let mut assembler = Assembler::new(pairer, sorter.contents, std::mem::take(intake));
    let mut sorted = sorter.finish().map_err(Error::sorting)?;
    let (mut filling, mut filled, mut more) = (Vec::new(), Vec::new(), true);
    while more {
        let fill = || {
            filling.clear();
            sorted.read(ENTRIES_PER_BATCH, |packed| {
                let (origin, entry) = entry::unpack(packed).map_err(io::Error::other)?;
                assembler.push(origin, entry, &mut filling);
                Ok(())
            })
        };
        let (taken, read) = rayon::join(|| take(&filled), fill);
        taken?;
        more = read.map_err(Error::sorting)?;
        std::mem::swap(&mut filling, &mut filled);
    }
    *intake = assembler.flush(&mut filled);
    take(&filled)
}
