//! Captures, exports and one-way logs as examples: one for each flow.

use flowsift_flow::{Flow, MeterSettings, SettingsError};
use flowsift_table::{Frame, Words};

use super::{FILE, Labelling, Part, Wanted};
use crate::log::Field;
use crate::{Error, Inputs, Problem, read_flows, source};

pub fn read<E: From<Error> + From<SettingsError> + Send>(
    inputs: Inputs,
    settings: MeterSettings,
    wanted: &Wanted,
) -> Result<Part, E> {
    let input = inputs.paths().next().map(source::name).unwrap_or_default();
    let fail = |problem| Error { input: input.clone(), problem };
    if matches!(wanted.labelling, Labelling::Column(_)) {
        return Err(fail(Problem::NoLabels).into());
    }
    let mut flows = Vec::new();
    let intake = read_flows(inputs, settings, |batch| {
        flows.extend(batch.iter().cloned().map(Some));
        Ok::<_, E>(())
    })?;
    let groups = wanted.group.as_deref().map(|name| groups(&flows, name, &[]));
    let mut classes = Words::default();
    if matches!(wanted.labelling, Labelling::Found { .. }) {
        flows.iter().for_each(|_| classes.push(None));
    }
    let last_number = flows.len() as u64;
    Ok(Part {
        features: Frame::new(flows.len(), Vec::new()),
        classes,
        ports: ports(&flows),
        groups: groups.transpose().map_err(fail)?.unwrap_or_default(),
        times: times(&flows),
        numbers: (1..=last_number).collect(),
        last_number,
        warnings: intake.warnings.clone(),
        intakes: vec![intake],
        flows,
        ..Part::default()
    })
}

pub fn ports(flows: &[Option<Flow>]) -> Vec<Option<u16>> {
    flows.iter().map(|flow| Some(flow.as_ref()?.ports?.dst)).collect()
}

/// The ends, since what is known of a flow's past was known by then.
pub fn times(flows: &[Option<Flow>]) -> Vec<Option<i64>> {
    flows.iter().map(|flow| flow.as_ref()?.timed_end()).collect()
}

/// By the field of a flow that `name` stands for. `columns` are the other names that would have done.
pub fn groups(flows: &[Option<Flow>], name: &str, columns: &[String]) -> Result<Words, Problem> {
    let text: fn(&Flow) -> Option<String> = match name.parse() {
        Ok(Field::SrcIp) if !flows.is_empty() => |flow| Some(flow.src_ip.to_string()),
        Ok(Field::DstIp) if !flows.is_empty() => |flow| Some(flow.dst_ip.to_string()),
        Ok(Field::DstPort) if !flows.is_empty() => |flow| Some(flow.ports?.dst.to_string()),
        _ => {
            let fields = ["src_ip", "dst_ip", "dst_port", FILE].map(String::from);
            let columns = Problem::listed(if columns.is_empty() { &fields } else { columns });
            return Err(Problem::NoColumn { name: name.into(), columns });
        }
    };
    let mut groups = Words::default();
    flows.iter().for_each(|flow| groups.push(flow.as_ref().and_then(text).as_deref()));
    Ok(groups)
}
