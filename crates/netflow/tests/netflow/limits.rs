use flowsift_netflow::{Cause, Collector};

use crate::build::*;

#[test]
fn the_oldest_waiting_sets_make_room() {
    let (mut run, sets) = (Run::default(), 1200);
    let padding = bytes(210, &[1; 60_000]);
    let record = |packets| [flow_of(packets), vec![padding.clone()]].concat();
    for index in 0..sets {
        run.feed(&V9.message(&[data(256, &record(index))]));
    }
    let evicted = run.collector.counts().of(Cause::EvictedSet);
    assert!((1..200).contains(&evicted), "{evicted}");
    let released = run.feed(&V9.message(&[V9.template(256, &record(0))]));
    assert_eq!(packets(released), Vec::from_iter(evicted..sets));
}

#[test]
fn the_oldest_templates_make_room() {
    let mut run = Run::default();
    let templates: Vec<_> = (256..1256).map(|id| V9.template(id, &flow_of(0))).collect();
    for domain in 0..100 {
        run.feed(&Export { domain, ..V9 }.message(&templates));
    }
    assert!(run.collector.counts().of(Cause::EvictedDefinition) > 0);
    for (domain, expected) in [(0, 0), (50, 1), (99, 1)] {
        let message = Export { domain, ..V9 }.message(&[data(256, &flow_of(1))]);
        assert_eq!(run.feed(&message).len(), expected);
    }
}

#[test]
fn records_that_wait_for_a_rate_leave_unscaled_at_the_cap() {
    let (mut run, record) = (Run::default(), flow(&[number(48, 1, 1)]));
    let message = V9.message(&[V9.template(256, &record), set(256, &values(&record).repeat(5000))]);
    for _ in 0..30 {
        run.feed(&message);
    }
    assert_eq!(run.records.len(), 150_000);
    assert_eq!(run.collector.counts().of(Cause::UnknownRate), 150_000);
}

#[test]
fn thousands_of_empty_fields_are_accepted() {
    let elements = [vec![bytes(1, &[]); 16_000], flow_of(1)].concat();
    let template = V9.message(&[V9.template(256, &elements)]);
    let (records, _) =
        decode(&[template, V9.message(&[set(256, &values(&elements).repeat(5000))])]);
    assert_eq!(packets(&records), [1; 5000]);
}

#[test]
fn a_collector_can_move_between_threads() {
    let collector = Collector::default();
    assert_eq!(std::thread::spawn(move || collector.counts().records).join().unwrap(), 0);
}
