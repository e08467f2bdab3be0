//! The detector as a stream: its answers depend on the flows alone, and its state is bounded.

use flowsift_detect::{Detector, Digest, Incident, Kind, Policy, Severity, Share};
use flowsift_engine::Error;
use flowsift_flow::{Flow, MeterSettings};
use flowsift_ingest::{Inputs, Options, Purpose, read_flows};
use flowsift_synth::{CASES, Case, Loudness, inbound_noise};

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

#[test]
fn flows_that_are_supposed_count_until_they_are_taken_back() {
    let (flows, policy) =
        (merged(&["ssh-break-in", "udp-flood", "fixed-beacon"]), Policy::default());
    let (ended, open) = flows.split_at(flows.len() / 2);
    let [mut supposing, mut whole] = [ended, &flows].map(|flows| {
        let mut detector = Detector::default();
        detector.observe(flows);
        detector
    });
    let before = serde_json::to_string(&supposing).unwrap();
    open.chunks(500).for_each(|some| supposing.suppose(some));
    assert_eq!(supposing.assess(&policy), whole.assess(&policy));
    supposing.take_back();
    assert!(serde_json::to_string(&supposing).unwrap() == before);

    whole.forget_before(flows.last().unwrap().end + 1);
    assert!(whole.fullness() == 0.0 && whole.assess(&policy).incidents.is_empty());
}

fn found_by_shares(flows: &[Flow], count: u8) -> Vec<Incident> {
    let detector = |index| {
        let share = Share::new(index, count).unwrap();
        let own: Vec<_> =
            flows.iter().filter(|flow| share.owners(flow).contains(&index)).cloned().collect();
        let mut detector = Detector::of_share(share);
        detector.observe(&own);
        detector
    };
    let detectors: Vec<_> = (0..count).map(detector).collect();
    let (mut digests, mut found): (Vec<Option<Digest>>, _) = (Vec::new(), Vec::new());
    // What one hears changes what it tells, for two rounds.
    for _ in 0..3 {
        let assess = |(index, detector): (usize, &Detector)| {
            let others = digests.iter().enumerate().filter(|(other, _)| *other != index);
            let others: Vec<_> = others.filter_map(|(_, digest)| digest.as_ref()).collect();
            let (mut assessment, digest) = detector.assess_with(&Policy::default(), &others);
            assessment.incidents.retain(|incident| detector.share().reports(incident));
            (digest, assessment.incidents)
        };
        (digests, found) = detectors.iter().enumerate().map(assess).collect::<(Vec<_>, Vec<_>)>();
    }
    found.concat()
}

#[test]
fn shares_find_together_what_one_detector_finds() {
    let cases = CASES.iter().map(|case| (case.name, case.generate(1, Loudness::Moderate, true)));
    for ((name, generated), count) in
        cases.chain([("noise", inbound_noise(1))]).zip([2, 3, 16].into_iter().cycle())
    {
        let flows = flows_of(&generated.pcap);
        let [alone, shared] = [1, count].map(|count| {
            let outline = |it: Incident| {
                (it.id, it.severity, (it.score * 1e6).round() as u64, it.flows, it.summary)
            };
            let mut outlines: Vec<_> =
                found_by_shares(&flows, count).into_iter().map(outline).collect();
            outlines.sort();
            outlines
        });
        assert_eq!(shared, alone, "{name} in {count} shares");
    }
}
