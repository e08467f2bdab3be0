//! UNSW-NB15: the raw files, and the training and testing sets, which have no addresses.

use flowsift_flow::Ports;
use flowsift_flow::protocol::ICMP;

use super::{PLAIN, Schema, Take, argus, has_addresses_at};
use crate::entry::Entry;
use crate::log::Field::*;
use crate::log::row::{Read, Row};

const RAW_COLUMNS: &str = "srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss \
    dloss service Sload Dload Spkts Dpkts swin dwin stcpb dtcpb smeansz dmeansz trans_depth \
    res_bdy_len Sjit Djit Stime Ltime Sintpkt Dintpkt tcprtt synack ackdat is_sm_ips_ports \
    ct_state_ttl ct_flw_http_mthd is_ftp_login ct_ftp_cmd ct_srv_src ct_srv_dst ct_dst_ltm \
    ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm attack_cat Label";

pub static UNSW_NB15: Schema = Schema {
    name: "unsw-nb15",
    title: "UNSW-NB15",
    signatures: &[&["sttl", "sbytes", "ct_srv_src"]],
    headerless: |reader| has_addresses_at(reader, 49, [0, 2]).then_some(RAW_COLUMNS),
    fields: &[
        (Start, &["Stime"]),
        (End, &["Ltime"]),
        (Duration, &["dur"]),
        (SrcIp, &["srcip"]),
        (SrcPort, &["sport"]),
        (DstIp, &["dstip"]),
        (DstPort, &["dsport"]),
        (Proto, &["proto"]),
        (PacketsOut, &["Spkts"]),
        (PacketsIn, &["Dpkts"]),
        // Unlike other Argus files, these count IP bytes.
        (BytesOut, &["sbytes"]),
        (BytesIn, &["dbytes"]),
        (State, &["state"]),
    ],
    read,
    labels: &["attack_cat", "label"],
    identifiers: &["id"],
    class: |label| match label {
        "" => "Normal".into(),
        "Backdoors" => "Backdoor".into(),
        other => other.into(),
    },
    ..PLAIN
};

fn read(row: &Row<'_>, take: Take<'_>) -> Read<()> {
    let mut flow = row.flow()?;
    // The ports of ICMP rows hold nothing of use.
    if row.text(State) == Some(b"ECO") {
        flow.ports = Some(Ports::of_icmp(ICMP, 8, 0));
    }
    argus::add_state(&mut flow, row.text(State));
    take(Entry::Flow(flow));
    Ok(())
}
