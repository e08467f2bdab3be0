use flowsift_netflow::Cause;

use crate::build::*;

fn sampled_by(id: u64) -> Vec<Element> {
    flow(&[number(2, 4, 1), number(48, 2, id)])
}

fn sampler(id: u64, rate: u64) -> Vec<Element> {
    vec![number(1, 4, 0), number(48, 1, id), number(50, 4, rate)]
}

#[test]
fn every_form_of_rate_applies_in_a_record_and_in_options() {
    for (rate, expected) in [
        (vec![number(34, 4, 100)], 300),
        (vec![number(34, 4, 0), number(50, 4, 100)], 300),
        (vec![number(305, 4, 1), number(306, 4, 99)], 300),
        (vec![number(305, 4, 2), number(306, 4, 3)], 8),
        (vec![number(305, 4, 100)], 300),
        (vec![number(307, 4, 10), number(308, 4, 990)], 300),
        (vec![number(305, 4, 1), number(309, 4, 2), number(310, 4, 200)], 300),
        (vec![bytes(311, &0.01f64.to_be_bytes())], 300),
        (vec![bytes(311, &0.01f32.to_be_bytes())], 300),
        (vec![number(305, 4, 1), number(306, 4, 0)], 3),
        (vec![number(34, 4, 0)], 3),
    ] {
        let in_record = IPFIX.record(&[flow_of(3), rate.clone()].concat());
        assert_eq!(in_record.forward.packets, Some(expected), "{rate:?}");
        assert_eq!(in_record.is_sampled, expected != 3);
        let options = IPFIX.options(&[&[number(149, 4, 1)], &rate[..]].concat());
        assert_eq!(Run::default().feed(&[options, IPFIX.flow(&flow_of(3))].concat()), [in_record]);
    }
}

#[test]
fn each_sampler_has_its_own_rate() {
    let records = [1, 2, 2, 0, 1].map(|id| values(&sampled_by(id))).concat();
    let flows = V9.message(&[V9.template(256, &sampled_by(1)), set(256, &records)]);
    let (one, two, changed) = (sampler(1, 10), sampler(2, 20), sampler(1, 30));
    let messages = [V9.options(&one), V9.options(&two), flows.clone(), V9.options(&changed), flows];
    assert_eq!(packets(&decode(&messages).0), [10, 20, 20, 1, 10, 30, 20, 20, 1, 30]);
}

#[test]
fn a_rate_may_be_for_a_template_or_an_interface() {
    let of_template = |id| IPFIX.options(&[number(145, 2, id), number(34, 4, id)]);
    let flows = IPFIX.flow(&flow_of(1));
    assert_eq!(
        packets(&decode(&[of_template(257), flows.clone(), of_template(256), flows]).0),
        [1, 256]
    );

    let of_interface = |index| V9.options(&[number(2, 4, index), number(34, 4, index)]);
    let through = |index| V9.flow(&[flow_of(1), vec![number(10, 2, index)]].concat());
    assert_eq!(
        packets(&decode(&[of_interface(5), of_interface(7), through(5), through(7)]).0),
        [5, 7]
    );
}

#[test]
fn a_sampler_serves_all_domains_of_its_own_exporter_only() {
    let (options, flows) =
        (Export { domain: 6, ..V9 }.options(&sampler(1, 10)), V9.flow(&sampled_by(1)));
    for (announcer, sender, expected) in [
        (EXPORTER, EXPORTER, 10),
        (EXPORTER, [192, 0, 2, 2].into(), 1),
        (UNKNOWN_EXPORTER, UNKNOWN_EXPORTER, 1),
    ] {
        let mut run = Run::default();
        run.feed_from(announcer, &options);
        run.feed_from(sender, &flows);
        assert_eq!(packets(&run.finish().0), [expected]);
    }
}

#[test]
fn records_wait_for_their_samplers_rate() {
    let mut run = Run::default();
    assert_eq!(run.feed(&V9.flow(&sampled_by(1))), []);
    assert_eq!(run.feed(&V9.options(&sampler(2, 20))), []);
    assert_eq!(packets(run.feed(&V9.later(30).options(&sampler(1, 10)))), [10]);
}

#[test]
fn records_wait_for_a_rate_that_an_options_template_promised() {
    let (mut run, rate) = (Run::default(), [number(144, 4, 2), number(34, 4, 1000)]);
    run.feed(&IPFIX.message(&[IPFIX.options_template(300, &rate)]));
    assert_eq!(run.feed(&IPFIX.flow(&flow_of(1))), []);
    assert_eq!(packets(run.feed(&IPFIX.message(&[data(300, &rate)]))), [1000]);
}

#[test]
fn options_apply_to_their_whole_message() {
    let rate = [bytes(1, &[]), number(34, 4, 100)];
    let sets = [
        V9.template(256, &flow_of(1)),
        data(256, &flow_of(1)),
        data(300, &rate),
        V9.options_template(300, &rate),
    ];
    assert_eq!(packets(Run::default().feed(&V9.message(&sets))), [100]);
}

#[test]
fn the_wait_for_a_rate_ends_after_a_minute() {
    let mut run = Run::default();
    let released =
        [0, 60, 61, 62].map(|seconds| run.feed(&V9.later(seconds).flow(&sampled_by(1))).len());
    assert_eq!(released, [0, 0, 3, 1]);
    run.feed(&V9.options(&sampler(1, 10)));
    run.feed(&V9.flow(&sampled_by(1)));
    let (records, counts) = run.finish();
    assert_eq!((packets(&records), counts.of(Cause::UnknownRate)), (vec![1, 1, 1, 1, 10], 4));
}
