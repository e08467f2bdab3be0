//! The meter against tshark, on every public capture.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;

use super::{captures_in, data, tshark};
use crate::program::flows;

/// Packets and IP bytes, by Community ID.
type Totals = BTreeMap<String, (u64, u64)>;

fn ours(capture: &Path) -> Vec<Value> {
    flows(&std::fs::read(capture).unwrap(), &[])
}

fn number(flow: &Value, column: &str) -> u64 {
    flow[column].as_u64().unwrap()
}

fn our_totals(capture: &Path) -> Totals {
    let mut totals = Totals::new();
    for flow in ours(capture) {
        let total =
            totals.entry(flow["community_id"].as_str().unwrap_or_default().into()).or_default();
        total.0 += number(&flow, "packets_out") + number(&flow, "packets_in");
        total.1 += number(&flow, "bytes_out") + number(&flow, "bytes_in");
    }
    totals
}

fn tshark_totals(capture: &Path) -> Totals {
    let fields = [
        "frame.protocols",
        "communityid",
        "ip.len",
        "ipv6.plen",
        "ip.reassembled_in",
        "ipv6.reassembled.in",
    ];
    // These would make tshark look inside what flowsift meters from outside.
    let opaque =
        ["sflow", "openflow", "teredo", "cmd"].map(|protocol| ["--disable-protocol", protocol]);
    let rows = tshark(
        capture,
        &[&["-2", "-d", "udp.port==8472,vxlan"], opaque.as_flattened()].concat(),
        &fields,
    );
    let mut totals = Totals::new();
    for row in &rows {
        let Some(length) = innermost_length(row) else { continue };
        // A fragment belongs to the flow of its datagram, which tshark shows at the last one.
        let last_fragment = row[4..].iter().find_map(|frame| frame.parse::<usize>().ok());
        let whole = last_fragment.map_or(row, |frame| &rows[frame - 1]);
        if ip_layers(whole).len() == ip_layers(row).len() {
            let total = totals.entry(whole[1].clone()).or_default();
            *total = (total.0 + 1, total.1 + length);
        }
    }
    totals
}

/// The IP headers down to the transport, leaving out those that an error or a report quotes.
fn ip_layers(row: &[String]) -> Vec<&str> {
    let carriers =
        row[0].split(':').take_while(|layer| !["tcp", "icmp", "icmpv6", "cflow"].contains(layer));
    carriers.filter(|layer| ["ip", "ipv6"].contains(layer)).collect()
}

fn innermost_length(row: &[String]) -> Option<u64> {
    let layers = ip_layers(row);
    let innermost = *layers.last()?;
    let depth = layers.iter().filter(|&&layer| layer == innermost).count() - 1;
    let (lengths, header) = if innermost == "ip" { (&row[2], 0) } else { (&row[3], 40) };
    Some(lengths.split(',').nth(depth)?.parse::<u64>().ok()? + header)
}

/// The captures on which the two differ, for the reasons in `docs/flows.md`, and how many more
/// packets and bytes flowsift counts in all.
const DIFFERENCES: [(&str, i64, i64); 9] = [
    // tshark gives fragments of an incomplete datagram an id without ports.
    ("pcpp-ip4_fragments.pcap", 0, 0),
    ("zeek-ipv4-fragmented-3.pcap", 0, 0),
    // The same in a tunnel, so for 4 packets it has the outer length, not the inner.
    ("zeek-gtp-gtp1_gn_normal_incl_fragmentation.pcap", 0, -80),
    // It gives IPv6 without ports no id.
    ("tcpdump-ipv6_no_next_header.pcap", 0, 0),
    ("zeek-ip6_esp.pcap", 0, 0),
    // It takes the protocol for the id from the outer header, where the inner has no ports.
    ("tcpdump-erspan-type-i-4.pcap", 0, 0),
    // It cuts 4 bytes off FabricPath frames.
    ("zeek-cisco-fabric-path.pcap", 0, 0),
    // A jumbogram's length field is 0.
    ("tcpdump-bigtcp-ipv6-hbh.pcap", 0, 80_040),
    // One packet's extension header runs past its end, and flowsift skips it as malformed.
    ("zeek-ipv6-mobility-dst-opts.pcap", -1, -76),
];

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA and tshark"]
fn packets_and_bytes_per_community_id_agree() {
    let disagreement = |capture: &PathBuf| {
        let (ours, theirs) = (our_totals(capture), tshark_totals(capture));
        let sum = |totals: &Totals| {
            totals
                .values()
                .fold((0, 0), |sum, total| (sum.0 + total.0 as i64, sum.1 + total.1 as i64))
        };
        let surplus = (sum(&ours).0 - sum(&theirs).0, sum(&ours).1 - sum(&theirs).1);
        let agrees = match DIFFERENCES.iter().find(|(name, ..)| capture.ends_with(name)) {
            Some(&(_, packets, bytes)) => ours != theirs && surplus == (packets, bytes),
            None => ours == theirs,
        };
        (!agrees).then(|| format!("{capture:?}: flowsift has {surplus:?} more"))
    };
    let captures = captures_in(&data());
    let failures: Vec<String> = captures.par_iter().filter_map(disagreement).collect();
    println!("compared {} captures", captures.len());
    assert!(captures.len() > 100 && failures.is_empty(), "{failures:#?}");
}

/// The TCP packets over IPv4, by Community ID.
fn plain_packets(capture: &Path) -> BTreeMap<String, Vec<Vec<String>>> {
    let fields = [
        "communityid",
        "frame.time_epoch",
        "ip.src",
        "tcp.srcport",
        "ip.len",
        "tcp.len",
        "tcp.flags",
        "tls.handshake.extensions_server_name",
    ];
    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    for row in tshark(capture, &["-Y", "tcp && ip && !icmp"], &fields) {
        by_id.entry(row[0].clone()).or_default().push(row);
    }
    by_id
}

/// Minimum, mean, sample standard deviation and maximum.
fn summary(values: &[f64]) -> [Option<f64>; 4] {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let extreme = |pick| values.iter().copied().reduce(pick);
    [
        extreme(f64::min as fn(f64, f64) -> f64),
        (count > 0.0).then_some(mean),
        (count > 1.0).then_some(variance.sqrt()),
        extreme(f64::max),
    ]
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA and tshark"]
fn statistics_and_names_agree_with_the_packets_that_tshark_lists() {
    let (mut compared, mut named) = (0, 0);
    for name in ["netflix.pcap.gz", "teams.pcap.gz", "alexa-app.pcapng.gz", "sites.pcapng.gz"] {
        let capture = data().join("apps/ndpi").join(name);
        let by_id = plain_packets(&capture);
        for flow in ours(&capture) {
            let Some(packets) = by_id.get(flow["community_id"].as_str().unwrap()) else { continue };
            let nanos = |row: &&Vec<String>| row[1].replace('.', "").parse::<i64>().unwrap();
            let is_whole =
                packets.len() as u64 == number(&flow, "packets_out") + number(&flow, "packets_in");
            if !is_whole || !packets.iter().is_sorted_by_key(|row| nanos(&row)) {
                continue;
            }
            for (side, is_client) in [("out", true), ("in", false)] {
                let rows: Vec<_> =
                    packets.iter().filter(|row| (flow["src_ip"] == *row[2]) == is_client).collect();
                let sizes: Vec<f64> = rows.iter().map(|row| row[4].parse().unwrap()).collect();
                let gaps: Vec<f64> = rows
                    .windows(2)
                    .map(|pair| (nanos(&pair[1]) - nanos(&pair[0])) as f64 / 1e6)
                    .collect();
                for (stem, unit, values) in [("size", "", sizes), ("gap", "_ms", gaps)] {
                    for (statistic, expected) in
                        ["min", "mean", "std", "max"].into_iter().zip(summary(&values))
                    {
                        let found = flow[format!("{stem}_{side}_{statistic}{unit}")].as_f64();
                        let is_close =
                            found.zip(expected).map_or(found == expected, |(found, expected)| {
                                (found - expected).abs() < 0.0011
                            });
                        assert!(is_close, "{stem} {side} {statistic}: {expected:?} in {flow}");
                    }
                }
                let payload: u64 = rows.iter().map(|row| row[5].parse::<u64>().unwrap_or(0)).sum();
                assert_eq!(number(&flow, &format!("payload_bytes_{side}")), payload, "{flow}");
                for (bit, flag) in
                    ["fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"].into_iter().enumerate()
                {
                    let with_flag = rows.iter().filter(|row| {
                        u16::from_str_radix(&row[6][2..], 16).unwrap() >> bit & 1 == 1
                    });
                    assert_eq!(
                        number(&flow, &format!("{flag}_{side}")),
                        with_flag.count() as u64,
                        "{flow}"
                    );
                }
            }
            if let Some(hello) = packets.iter().find(|row| !row[7].is_empty()) {
                assert_eq!(flow["server_name"], hello[7].to_lowercase());
                named += 1;
            }
            compared += 1;
        }
    }
    assert!(compared > 200 && named > 100, "{compared} flows, {named} named");
}
