//! Whether a live source gives a model all that it needs.

use flowsift_detect::model::Model;
use flowsift_detect::words::list;
use flowsift_flow::Flow;
use flowsift_ingest::flow_features;

/// More would send much of the traffic through the controller.
const MOST_PACKETS: u32 = 100;
/// The columns of the flow record that hold for a flow whose later packets were only counted.
const COUNTED_COLUMNS: [&str; 11] = [
    "proto",
    "dst_port",
    "packets_out",
    "packets_in",
    "bytes_out",
    "bytes_in",
    "payload_bytes_out",
    "payload_bytes_in",
    "duration_ms",
    "packets_per_second",
    "bytes_per_second",
];

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error(
        "the model reads a table's own columns, and live traffic comes as flows; train it with --features flows"
    )]
    OfColumns,
    #[error(
        "the model needs {0}, which takes every packet of a flow, and a switch only counts the \
        later ones. To name applications, train with no benign class (end label rules with `unknown`); \
        to find attacks, train on flow logs, and leave such columns out with --ignore"
    )]
    EveryPacket(String),
    #[error(
        "the model reads each flow's first {0} packets, and a switch is asked for {MOST_PACKETS} \
        at most; train it with --set packets=20"
    )]
    ManyPackets(u32),
    #[error(
        "the model names a flow only once it has ended; train it with --set samples=packets, or \
        on flow logs with --set samples=seconds"
    )]
    TooLate,
    #[error(
        "the model needs packet statistics, which this source lacks; train it on logs or exports of this kind"
    )]
    NoStatistics,
}

/// `example` is a flow of the source, if any has come.
pub fn check_live(model: &Model, example: Option<&Flow>) -> Result<(), Unfit> {
    let is_lacking = |flow| flow_features(&[flow], &model.columns()).is_err();
    if !model.reading().is_of_flows {
        Err(Unfit::OfColumns)
    } else if !model.classes().has_benign && model.samples().is_none() {
        Err(Unfit::TooLate)
    } else if example.is_some_and(is_lacking) {
        Err(Unfit::NoStatistics)
    } else {
        Ok(())
    }
}

pub fn check_for_switch(model: &Model) -> Result<(), Unfit> {
    check_live(model, None)?;
    let mut lacking = model.columns();
    lacking.retain(|(name, _)| !COUNTED_COLUMNS.contains(&&**name));
    let names = lacking.iter().take(3).map(|(name, _)| format!("'{name}'"));
    match model.needs().packets {
        _ if !lacking.is_empty() => Err(Unfit::EveryPacket(list(names, lacking.len() as u64))),
        packets if packets > MOST_PACKETS => Err(Unfit::ManyPackets(packets)),
        _ => Ok(()),
    }
}
