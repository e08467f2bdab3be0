use flowsift_netflow::{Collector, Fault, Protocol, message_length, recognise};

use crate::build::*;

pub fn examples() -> Vec<(Protocol, Vec<u8>)> {
    let rate = [number(1, 4, 0), number(48, 1, 1), number(50, 4, 10)];
    let sampled = flow(&[number(48, 1, 1), number(4, 1, 1), number(11, 2, 8), number(22, 4, 5)]);
    let packet = [variable(315, &ethernet_frame()[..60]), number(154, 8, 1 << 63)];
    let sample = flow_sample(64, &[sampled_header(1, &ethernet_frame())]);
    let long_set = set(258, &values(&flow_of(1)).repeat(300));
    vec![
        (Protocol::NetflowV5, v5(30, 0)),
        (Protocol::NetflowV9, V9.flow(&sampled)),
        (Protocol::NetflowV9, V9.options(&rate)),
        (Protocol::NetflowV5, v5(1, 0)),
        (Protocol::NetflowV9, V9.message(&[data(256, &sampled), vec![0; 37]])),
        (Protocol::Sflow, sflow(&[tagged(2, &[0; 12]), sample.clone()])),
        (Protocol::Ipfix, IPFIX.flow(&packet)),
        (Protocol::NetflowV9, V9.message(std::slice::from_ref(&long_set))),
        (Protocol::Sflow, sflow(&vec![sample; 10])),
        (Protocol::NetflowV9, V9.message(&[data(257, &sampled), vec![0; 2]])),
        (Protocol::Ipfix, IPFIX.message(&[long_set])),
        (Protocol::NetflowV9, V9.flow(&flow_of(1))),
    ]
}

#[test]
fn messages_are_recognised_alone_and_at_the_head_of_a_file() {
    let examples = examples();
    for (index, (protocol, message)) in examples.iter().enumerate() {
        let file: Vec<u8> =
            examples[index..].iter().flat_map(|it| it.1.clone()).take(2048).collect();
        assert_eq!([recognise(message), recognise(&file)], [Some(*protocol); 2], "{index}");
    }
}

#[test]
fn dns_with_a_version_for_its_id_is_not_recognised() {
    let names: [&[u8]; 4] = [
        b"\x01a\x02io\0",
        b"\x03www\x07example\x03com\0",
        b"\x07example\x03com\0",
        b"\x04mail\x02eu\x1ea-rather-long-label-for-a-host\x0canother-part\x07example\x03com\0",
    ];
    let edns = [0, 0, 41, 4, 208, 0, 0, 0, 0, 0, 0];
    for id in [0, 5, 9, 10] {
        for flags in [0, 0x0010, 0x0100, 0x0120, 0x8180, 0x8400] {
            for name in names {
                let query =
                    [&halves(&[id, flags, 1, 0, 0, 1]), name, &halves(&[1, 1]), &edns].concat();
                assert_eq!(recognise(&query), None, "{query:?}");
            }
        }
    }
}

#[test]
fn a_file_is_cut_the_same_however_it_is_read() {
    let messages: Vec<_> = examples().into_iter().map(|example| example.1).collect();
    let file = messages.concat();
    for step in [1, 7, 1000, file.len()] {
        let (mut buffer, mut found) = (Vec::new(), Vec::<Vec<u8>>::new());
        for chunk in file.chunks(step).chain([&[][..]]) {
            buffer.extend(chunk);
            while let Some(length) = message_length(&buffer, chunk.is_empty()) {
                found.push(buffer.drain(..length).collect());
            }
        }
        assert_eq!(found, messages, "{step}");
    }
    assert_eq!(decode(&[file]), decode(&messages));
}

#[test]
fn what_is_no_message_is_passed_on_to_be_reported() {
    assert_eq!(message_length(b"hello", false), None);
    assert_eq!(message_length(b"hello", true), Some(5));
    assert_eq!(message_length(&[1; 70_000], false), Some(65_535));
    assert_eq!(message_length(&v5(2, 0)[..100], true), Some(100));
    let error = Collector::default().decode(UNKNOWN_EXPORTER, None, b"hello", &mut Vec::new());
    assert_eq!(error.unwrap_err().fault, Fault::UnknownVersion);
}
