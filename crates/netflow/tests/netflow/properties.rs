use flowsift_netflow::{Cause, Collector, message_length, recognise};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::build::*;
use crate::framing::examples;

fn edgy_byte() -> impl Strategy<Value = u8> {
    prop_oneof![Just(0), Just(255), any::<u8>()]
}

fn mutated_message() -> impl Strategy<Value = Vec<u8>> {
    let edits = vec((any::<Index>(), edgy_byte()), 0..4);
    (select(examples()), edits, any::<Option<Index>>()).prop_map(
        |((_, mut message), edits, cut)| {
            for (at, byte) in edits {
                *at.get_mut(&mut message) = byte;
            }
            message.truncate(cut.map_or(usize::MAX, |cut| cut.index(message.len())));
            message
        },
    )
}

fn element() -> impl Strategy<Value = Element> {
    let id = prop_oneof![1..50u16, 148..184u16, 298..326u16];
    let value =
        select(&[0, 1, 2, 4, 4, 8, 8, 16][..]).prop_flat_map(|length| vec(edgy_byte(), length));
    (id, value, 0..8).prop_map(|(id, value, form)| match form {
        0 => variable(id, &value),
        _ => bytes(id, &value),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damaged_messages_are_counted_and_give_orderly_records(
        messages in vec(mutated_message(), 1..8),
        received: Option<i64>,
    ) {
        let (mut collector, mut records, mut errors) = (Collector::default(), Vec::new(), 0);
        for message in &messages {
            if let Err(error) = collector.decode(EXPORTER, received, message, &mut records) {
                prop_assert!(error.offset <= message.len());
                errors += 1;
            }
            let length = message_length(message, true);
            prop_assert!(length.map_or(message.is_empty(), |n| (1..=message.len()).contains(&n)));
            prop_assert!(recognise(message).is_none() || message.len() > 20);
        }
        collector.finish(&mut records);
        prop_assert!(records.iter().all(|record| record.start <= record.end));
        prop_assert_eq!(collector.counts().records, records.len() as u64);
        prop_assert!(collector.counts().of(Cause::Malformed) >= errors);
    }

    #[test]
    fn any_fields_give_the_same_record_before_and_after_their_template(
        elements in vec(element(), 0..30),
        options in vec(element(), 0..10),
        export in select(&[V9, IPFIX][..]),
    ) {
        let elements = flow(&elements);
        let options = export.options(&[&[number(1, 4, 1)], &options[..]].concat());
        let template = export.message(&[export.template(256, &elements)]);
        let data = export.message(&[data(256, &elements)]);
        let (records, _) = decode(&[options.clone(), template.clone(), data.clone()]);
        prop_assert_eq!(records.len(), 1);
        prop_assert!(records[0].start <= records[0].end);
        prop_assert_eq!(records, decode(&[data, options, template]).0);
    }

    #[test]
    fn noise_after_a_version_is_not_recognised(
        version in select(vec![&[0, 5][..], &[0, 9], &[0, 10], &[0, 0, 0, 5]]),
        noise in vec(any::<u8>(), 0..1400),
    ) {
        prop_assert_eq!(recognise(&[version, &noise].concat()), None);
    }
}
