use flowsift_netflow::{Cause, Collector, Fault};

use crate::build::*;

/// As long as [`flow_of`], in another order.
fn reordered(packets: u64) -> Vec<Element> {
    flow_of(packets).into_iter().rev().collect()
}

fn template(export: Export, elements: &[Element]) -> Vec<u8> {
    export.message(&[export.template(256, elements)])
}

fn only_data(export: Export, elements: &[Element]) -> Vec<u8> {
    export.message(&[data(256, elements)])
}

#[test]
fn templates_belong_to_an_exporter_a_version_and_a_domain() {
    let other_domain = Export { domain: 2, ..V9 };
    for (exporter, export) in
        [([192, 0, 2, 2].into(), V9), (EXPORTER, IPFIX), (EXPORTER, other_domain)]
    {
        let mut run = Run::default();
        run.feed(&template(V9, &flow_of(0)));
        run.feed_from(exporter, &template(export, &reordered(0)));
        run.feed(&only_data(V9, &flow_of(1)));
        run.feed_from(exporter, &only_data(export, &reordered(2)));
        assert_eq!(packets(&run.records), [1, 2]);
    }
}

#[test]
fn a_redefinition_holds_from_where_it_stands() {
    let (old, new) = (flow_of(1), reordered(2));
    let sets = [V9.template(256, &old), data(256, &old), V9.template(256, &new), data(256, &new)];
    assert_eq!(packets(&decode(&[V9.message(&sets)]).0), [1, 2]);
}

#[test]
fn a_withdrawn_template_is_not_used() {
    let withdrawal = |set_id, id| IPFIX.message(&[set(set_id, &halves(&[id, 0]))]);
    for (set_id, id, is_withdrawn) in [(2, 256, true), (2, 2, true), (2, 257, false), (3, 3, false)]
    {
        let mut run = Run::default();
        run.feed(&template(IPFIX, &flow_of(0)));
        run.feed(&withdrawal(set_id, id));
        assert_eq!(run.feed(&only_data(IPFIX, &flow_of(1))).is_empty(), is_withdrawn);
        assert_eq!(packets(run.feed(&IPFIX.flow(&flow_of(2)))).last(), Some(&2));
    }
}

#[test]
fn data_waits_for_its_template_and_keeps_its_own_time() {
    let mut run = Run::default();
    run.feed(&only_data(V9, &flow_of(1)));
    run.feed(&only_data(V9.later(900), &flow_of(2)));
    assert_eq!(packets(run.feed(&V9.later(1800).flow(&flow_of(3)))), [1, 2, 3]);
    let (records, counts) = run.finish();
    assert_eq!((records[0].end, notes(&counts)), (EXPORTED, vec![]));
}

#[test]
fn a_template_that_never_comes_is_named() {
    let (_, counts) = decode(&[only_data(V9, &flow_of(1)), only_data(IPFIX, &flow_of(1))]);
    let text =
        "2 data sets whose template never came (first: NetFlow v9 template 256 from 192.0.2.1)";
    assert_eq!(notes(&counts), [(text.into(), true)]);
}

#[test]
fn files_from_different_days_keep_their_templates_apart_in_any_order() {
    let later = V9.later(100 * DAY);
    let messages = [
        template(V9, &flow_of(0)),
        only_data(V9, &flow_of(1)),
        template(later, &reordered(0)),
        only_data(later, &reordered(2)),
    ];
    for order in [[1, 0, 3, 2], [1, 3, 2, 0], [0, 2, 1, 3], [3, 0, 1, 2]] {
        let mut run = Run::default();
        for index in order {
            run.feed_from(UNKNOWN_EXPORTER, &messages[index]);
        }
        run.records.sort_by_key(|record| record.end);
        assert_eq!(packets(&run.records), [1, 2]);
    }
}

#[test]
fn a_template_in_daily_use_stays_current() {
    let mut run = Run::default();
    run.feed(&template(IPFIX, &flow_of(0)));
    for day in 1..10 {
        assert_eq!(packets(run.feed(&only_data(IPFIX.later(day * DAY), &flow_of(1)))), [1]);
    }
}

#[test]
fn an_old_template_stands_in_if_it_fits() {
    let (old, later) = (template(IPFIX, &flow_of(0)), IPFIX.later(15 * DAY));
    assert_eq!(packets(&decode(&[old.clone(), only_data(later, &flow_of(1))]).0), [1]);

    let mut run = Run::default();
    run.feed(&old);
    assert_eq!(run.feed(&only_data(later, &flow_of(1))), []);
    assert_eq!(packets(run.feed(&only_data(later.later(61), &flow_of(2)))), [1, 2]);

    let (records, counts) = decode(&[old, only_data(later, &flow(&[number(2, 8, 1)]))]);
    assert_eq!((records.len(), counts.of(Cause::NoTemplate)), (0, 1));
}

#[test]
fn padding_and_reserved_sets_are_passed_over() {
    let padded_template = set(0, &[&V9.template(256, &flow_of(0))[4..], &[0; 6]].concat());
    let padded_data = set(256, &[values(&flow_of(1)), vec![0; 40]].concat());
    let message = V9.message(&[padded_template, set(77, &[1; 8]), padded_data, vec![0; 101]]);
    let (records, counts) = decode(&[message]);
    assert_eq!((packets(&records), notes(&counts)), (vec![1], vec![]));
}

#[test]
fn a_fault_is_located_and_spoils_no_more_than_it_must() {
    let named = flow(&[number(2, 4, 1), variable(82, b"eth0")]);
    let (good, bad_value) = (data(256, &named), set(256, &values(&named)[..15]));
    for (bad, fault, template, offset, kept) in [
        (bad_value, Fault::CutShort, Some(256), 78, 2),
        (set(2, &halves(&[257, 2, 8, 4])), Fault::CutShort, Some(257), 73, 2),
        (set(2, &halves(&[255, 1, 8, 4])), Fault::ReservedTemplateId, Some(255), 65, 2),
        (set(2, &halves(&[257, 1, 8, 0])), Fault::EmptyTemplate, Some(257), 65, 2),
        (halves(&[256, 3]), Fault::BadLength(3), None, 61, 1),
        (halves(&[257, 900]), Fault::CutShort, Some(257), 86, 1),
    ] {
        let message =
            IPFIX.message(&[IPFIX.template(256, &named), good.clone(), bad, good.clone()]);
        let (mut collector, mut records) = (Collector::default(), Vec::new());
        let error = collector.decode(EXPORTER, None, &message, &mut records).unwrap_err();
        assert_eq!((error.fault, error.template, error.offset), (fault, template, offset));
        assert_eq!(records.len(), kept, "{error}");
        assert!(error.to_string().starts_with("IPFIX message from 192.0.2.1"));
    }
}
