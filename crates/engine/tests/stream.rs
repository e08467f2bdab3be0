//! The detector as a stream: its answers depend on the flows alone, and its state is bounded.

use flowsift_detect::{Detector, Kind, Policy, Severity};
use flowsift_engine::Error;
use flowsift_flow::{Flow, MeterSettings};
use flowsift_ingest::{Inputs, Options, Purpose, read_flows};
use flowsift_synth::{Case, Loudness};

fn flows_of(pcap: &[u8]) -> Vec<Flow> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, pcap).unwrap();
    let mut all = Vec::new();
    let keep = |flows: &[Flow]| {
        all.extend_from_slice(flows);
        Ok::<_, Error>(())
    };
    let inputs = Inputs::open(&[file.path().into()], Options::default(), Purpose::Flows).unwrap();
    read_flows(inputs, MeterSettings::default(), keep).unwrap();
    all
}

fn loud(name: &str) -> Vec<Flow> {
    flows_of(&Case::named(name).unwrap().generate(1, Loudness::Loud, true).pcap)
}

fn merged(names: &[&str]) -> Vec<Flow> {
    let mut flows: Vec<Flow> = names.iter().flat_map(|name| loud(name)).collect();
    flows.sort_by_key(|flow| flow.end);
    flows
}

#[test]
fn batches_and_restarts_change_nothing() {
    let flows =
        merged(&["internet-sweep", "dns-tunnel", "ssh-break-in", "udp-flood", "fixed-beacon"]);
    let mut at_once = Detector::with_capacity(6000);
    at_once.observe(&flows);
    let expected = at_once.assess(&Policy::default());
    assert!(expected.incidents.len() >= 5 && expected.seen.forgotten > 0);

    let mut piecemeal = Detector::with_capacity(6000);
    for (index, batch) in flows.chunks(777).enumerate() {
        piecemeal.observe(batch);
        if index % 10 == 0 {
            piecemeal = serde_json::from_str(&serde_json::to_string(&piecemeal).unwrap()).unwrap();
        }
    }
    assert_eq!(piecemeal.assess(&Policy::default()), expected);
}

#[test]
fn an_incident_shows_while_it_lasts_and_keeps_its_id() {
    let (flows, mut detector) = (loud("fixed-beacon"), Detector::default());
    let mut sightings = Vec::new();
    for batch in flows.chunks(flows.len() / 8) {
        detector.observe(batch);
        let incidents = detector.assess(&Policy::default()).incidents;
        sightings.extend(incidents.into_iter().find(|incident| incident.kind == Kind::Beacon));
    }
    assert!(sightings.len() >= 5 && sightings[0].flows < sightings[4].flows);
    assert!(sightings.iter().all(|incident| incident.id == sightings[0].id));
}

#[test]
fn a_scan_larger_than_the_capacity_is_one_incident_and_evicts_no_beacon() {
    let flows = merged(&["internet-sweep", "fixed-beacon"]);
    let [(roomy, roomy_size), (tight, tight_size)] = [1_000_000, 2000].map(|capacity| {
        let mut detector = Detector::with_capacity(capacity);
        detector.observe(&flows);
        let mut incidents = detector.assess(&Policy::default()).incidents;
        incidents.retain(|incident| incident.severity >= Severity::Medium);
        incidents.sort_by_key(|incident| incident.kind);
        (incidents, serde_json::to_string(&detector).unwrap().len())
    });
    assert!(tight_size * 2 < roomy_size);
    assert!(tight.iter().map(|incident| incident.kind).eq([Kind::Scan, Kind::Beacon]));
    for (tight, roomy) in tight.iter().zip(&roomy) {
        assert!(
            tight.id == roomy.id && tight.flows.abs_diff(roomy.flows) * 20 <= roomy.flows,
            "{tight:#?} {roomy:#?}"
        );
    }
}
