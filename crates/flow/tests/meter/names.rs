//! Server names from TLS hellos and DNS answers.

use crate::frames::*;

const RESOLVER: End = ([10, 0, 0, 53], 53);

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

/// The name comes after `padding` bytes of another extension.
pub fn hello(name: &[u8], padding: usize) -> Vec<u8> {
    let server_name = with_length(&with_length(&[&[0], &with_length(name)[..]].concat()));
    let extensions =
        [&[0, 21], &with_length(&vec![0; padding])[..], &[0, 0], &server_name].concat();
    let body =
        [&[3, 3][..], &[0; 33], &with_length(&[0x13, 1]), &[1, 0], &with_length(&extensions)]
            .concat();
    [&[0x16, 3, 1][..], &with_length(&[&[1, 0], &with_length(&body)[..]].concat())].concat()
}

fn query(name: &str) -> Vec<u8> {
    let labels =
        name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
    [0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0].into_iter().chain(labels).chain([0, 0, 1, 0, 1]).collect()
}

/// An alias, and then the server's address.
pub fn answer(seconds: f64, client: End, name: &str) -> Sent {
    let mut message = query(name);
    (message[2], message[7]) = (0x81, 2);
    message.extend([0xC0, 12, 0, 5, 0, 1, 0, 0, 0, 9, 0, 3, 1, b'x', 0]);
    message.extend([1, b'x', 0, 0, 1, 0, 1, 0, 0, 0, 9, 0, 4].into_iter().chain(SERVER.0));
    at(seconds, udp(RESOLVER, client, &message))
}

fn names(sent: &[Sent]) -> Vec<Option<String>> {
    let mut flows = meter(sent);
    flows.sort_by_key(|flow| flow.start);
    flows
        .iter()
        .filter(|flow| flow.proto == Some(6))
        .map(|flow| flow.server_name.as_deref().map(String::from))
        .collect()
}

#[test]
fn a_hello_names_the_server_ahead_of_dns_even_across_segments() {
    let hello = hello(b"Shop.Example", 3000);
    let segments = hello
        .chunks(1400)
        .zip(0..)
        .map(|(part, index)| at(1.0, tcp(CLIENT, SERVER, ".", index * 1400, part)));
    let sent: Vec<_> = [answer(0.0, CLIENT, "cdn.example")].into_iter().chain(segments).collect();
    assert_eq!(names(&sent), [Some("shop.example".into())]);
}

#[test]
fn a_flow_takes_the_answer_that_its_client_got_before_it() {
    let other = ([10, 0, 0, 7], 40_000);
    let connect = |seconds, from| at(seconds, tcp(from, SERVER, ".", 1, b"x"));
    let sent = [
        answer(0.0, CLIENT, "first.example"),
        answer(0.5, other, "others.example"),
        connect(1.0, CLIENT),
        answer(2.0, CLIENT, "second.example"),
        connect(3.0, (CLIENT.0, 40_001)),
        connect(4.0, other),
        connect(5.0, ([10, 0, 0, 8], 40_000)),
    ];
    assert_eq!(
        names(&sent),
        ["first", "second", "others", "second"].map(|label| Some(format!("{label}.example")))
    );
}

#[test]
fn names_hold_only_harmless_characters() {
    let sent = [at(0.0, tcp(CLIENT, SERVER, ".", 1, &hello(b"=a\x1b[2J,\"<b>\xff", 0)))];
    assert_eq!(names(&sent), [Some("%3da%1b%5b2j%2c%22%3cb%3e%ff".into())]);
}

#[test]
fn long_queries_are_counted() {
    let long = format!("{}.t.example", "a".repeat(40));
    let sent =
        ["www.example", &long, &long].map(|name| at(0.0, udp(CLIENT, RESOLVER, &query(name))));
    let queries = only_flow(&sent).dns.unwrap();
    assert_eq!((&*queries.longest, queries.long_count), (&*long, 2));
}
