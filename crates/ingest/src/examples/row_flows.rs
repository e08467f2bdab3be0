//! Loads a table, and makes a flow of each row in the same pass.

use flowsift_flow::{Flow, Volume};
use flowsift_table::{BadRows, Reader, Rows, Table};

use super::View;
use crate::entry::Entry;
use crate::inspect::Outline;
use crate::log::mapping::Mapping;
use crate::log::row::{Rejection, Row};
use crate::schema::Schema;
use crate::{Options, Problem, Warning};

#[derive(Default)]
pub struct RowFlows {
    /// For each row of the table, if it has addresses.
    pub flows: Vec<Option<Flow>>,
    /// Each row's number among all rows, the table's bad ones included.
    pub numbers: Vec<u64>,
    pub last_number: u64,
    /// Rows of the table that should be flows, but cannot be read as such.
    bad: BadRows,
}

pub fn load(
    reader: Reader,
    schema: &Schema,
    outline: &Outline,
    options: &Options,
) -> Result<(Table, RowFlows), Problem> {
    let mapping = outline
        .has_flows
        .then(|| Mapping::new(schema, &reader, &outline.fields, options))
        .transpose()?;
    let columns = mapping.iter().flat_map(|mapping| &mapping.columns);
    let columns: Vec<&str> = columns.map(|column| &*column.name).collect();
    let parse = |rows: Rows<'_>| {
        let mut block = RowFlows::default();
        rows.for_each(|line, cells| {
            block.last_number += 1;
            let Ok(cells) = cells else { return };
            block.numbers.push(block.last_number);
            let Some(mapping) = &mapping else { return };
            let mut flow = None;
            let read =
                (schema.read)(&Row { mapping, cells, line }, &mut |entry| flow = as_flow(entry));
            if let Err(Rejection::Bad(cause)) = read {
                block.bad.add(line, cause);
            }
            block.flows.push(flow);
        });
        block
    };
    let (table, blocks) = reader.load_with(&outline.plan, &columns, parse)?;

    let mut all = RowFlows::default();
    for block in blocks {
        all.flows.extend(block.flows);
        all.numbers.extend(block.numbers.iter().map(|number| all.last_number + number));
        all.last_number += block.last_number;
        all.bad.merge(block.bad);
    }
    Ok((table, all))
}

/// A row of one direction stays a row, since pairing would lose its place and its label.
fn as_flow(entry: Entry) -> Option<Flow> {
    match entry {
        Entry::Flow(flow) => Some(flow),
        Entry::Record(record, source) => {
            let (packets, bytes) = (record.forward.packets.into(), record.forward.bytes.into());
            Some(Flow {
                ports: record.ports,
                proto: record.proto,
                outbound: Volume { packets, bytes, ..Volume::default() },
                source,
                ..Flow::between(record.src_ip, record.dst_ip, record.start, record.end)
            })
        }
        Entry::Name { .. } => None,
    }
}

impl RowFlows {
    /// Fails where the flows are the features, and too many of them are bad.
    pub fn warnings(&self, input: &str, view: View) -> Result<Vec<Warning>, Problem> {
        let remark = |text| Warning::Remark { input: input.into(), text };
        if view == View::Columns {
            let first = self.bad.examples().first().map(|(line, cause)| {
                format!("line {line}: {cause}, so the row is no flow ({} in all)", self.bad.count())
            });
            return Ok(first.map(remark).into_iter().collect());
        }
        self.bad.check(self.flows.len() as u64 - self.bad.count())?;
        let mut warnings = Warning::about_table(input, &self.bad, &Default::default());
        let others =
            self.flows.iter().filter(|flow| flow.is_none()).count() as u64 - self.bad.count();
        warnings.extend(
            (others > 0).then(|| remark(format!("rows skipped as they are no IP flows: {others}"))),
        );
        Ok(warnings)
    }
}
