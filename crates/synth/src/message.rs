//! The application messages that are stored whole, because a flow meter reads names from them.

use std::net::IpAddr;

/// What a DNS lookup asks for, and finds.
#[derive(Clone, Copy)]
pub enum Answer {
    Address(IpAddr),
    /// A TXT record with this many characters.
    Text(u32),
    NoSuchName,
}

pub fn dns_query(id: u16, name: &str, answer: Answer) -> Vec<u8> {
    dns_question([id, 0x0100, 1, 0, 0, 0], name, answer)
}

pub fn dns_response(id: u16, name: &str, answer: Answer) -> Vec<u8> {
    let data = match answer {
        Answer::NoSuchName => return dns_question([id, 0x8183, 1, 0, 0, 0], name, answer),
        Answer::Address(IpAddr::V4(ip)) => ip.octets().to_vec(),
        Answer::Address(IpAddr::V6(ip)) => ip.octets().to_vec(),
        Answer::Text(len) => {
            vec![b'x'; len as usize].chunks(255).flat_map(|text| with_len(1, text)).collect()
        }
    };
    let (name_pointer, class, ttl) = (0xc00c, 1, 60);
    [
        dns_question([id, 0x8180, 1, 1, 0, 0], name, answer),
        words(&[name_pointer, record_type(answer), class, 0, ttl]),
        with_len(2, &data),
    ]
    .concat()
}

fn dns_question(header: [u16; 6], name: &str, answer: Answer) -> Vec<u8> {
    let labels = name.split('.').flat_map(|label| with_len(1, label.as_bytes())).collect();
    [words(&header), labels, vec![0], words(&[record_type(answer), 1])].concat()
}

fn record_type(answer: Answer) -> u16 {
    match answer {
        Answer::Address(IpAddr::V4(_)) | Answer::NoSuchName => 1,
        Answer::Address(IpAddr::V6(_)) => 28,
        Answer::Text(_) => 16,
    }
}

/// A TLS ClientHello, padded to 517 bytes as browsers and OpenSSL pad theirs.
pub fn client_hello(server_name: Option<&str>) -> Vec<u8> {
    let extension = |kind, body: &[u8]| [words(&[kind]), with_len(2, body)].concat();
    let (server_name_kind, padding_kind, versions_kind) = (0, 21, 43);
    let mut extensions = server_name.map_or_else(Vec::new, |name| {
        let host_name = [vec![0], with_len(2, name.as_bytes())].concat();
        extension(server_name_kind, &with_len(2, &host_name))
    });
    extensions.extend(extension(versions_kind, &with_len(1, &[3, 4, 3, 3])));

    let (version, random, session_id) = (vec![3, 3], vec![0x5a; 32], with_len(1, &[0x5a; 32]));
    let ciphers = with_len(2, &words(&[0x1301, 0x1302, 0x1303, 0xc02b, 0xc02f]));
    let mut body = [version, random, session_id, ciphers, with_len(1, &[0])].concat();
    // The headers of the record, the handshake, the extension list and the padding itself.
    let framing = 5 + 4 + 2 + 4;
    let padding = vec![0; 517 - framing - body.len() - extensions.len()];
    extensions.extend(extension(padding_kind, &padding));
    body.extend(with_len(2, &extensions));

    let handshake = [vec![1], with_len(3, &body)].concat();
    [vec![22, 3, 1], with_len(2, &handshake)].concat()
}

fn words(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

/// Puts a big-endian length of `width` bytes before `body`.
fn with_len(width: usize, body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes()[4 - width..], body].concat()
}
