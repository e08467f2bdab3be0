//! Parquet output, as Apache Arrow reads it.

use std::process::Command;

use super::tool;
use crate::program::Folder;

#[test]
#[ignore = "extra: needs pyarrow"]
fn parquet_holds_the_same_values_as_json() {
    // Enough flows for two row groups.
    let mut capture = flowsift_synth::sample();
    flowsift_synth::write_one_packet_flows(&mut capture, 90_000).unwrap();
    let folder = Folder::new();
    folder.write("in.pcap", capture);
    for output in ["out.parquet", "out.jsonl"] {
        folder.run(&["flows", "in.pcap", "--per-second", "-o", output]).succeeded();
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/extra/compare_parquet.py");
    let compared = tool(
        Command::new("python3")
            .arg(script)
            .args([folder.path("out.parquet"), folder.path("out.jsonl")]),
    );
    assert!(compared.trim().parse::<u32>().unwrap() > 90_000);
}
