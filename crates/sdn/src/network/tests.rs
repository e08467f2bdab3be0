//! Switches that are played by hand, on a clock that the tests set.

use etherparse::PacketBuilder;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const FLOW_MOD: u8 = 14;
const PACKET_OUT: u8 = 13;
const CONTROLLER: [u8; 4] = [0xff, 0xff, 0xff, 0xfd];

struct Lab {
    network: Network,
    now: Nanos,
    /// What polls list besides the entries of flows.
    misses: Option<(u64, u64)>,
}

/// A message from the controller.
struct Sent {
    kind: u8,
    xid: u32,
    body: Vec<u8>,
}

impl Sent {
    /// These three are of a flow-mod.
    fn cookie(&self) -> u64 {
        u64::from_be_bytes(*self.body.first_chunk().unwrap())
    }

    fn command(&self) -> u8 {
        self.body[17]
    }

    fn has(&self, bytes: &[u8]) -> bool {
        self.body[40..].windows(bytes.len()).any(|window| window == bytes)
    }
}

fn frame(from: u8, to: u8, ports: [u16; 2]) -> Vec<u8> {
    let (mac, mut frame) = (|host| [2, 0, 0, 0, 0, host], Vec::new());
    let builder =
        PacketBuilder::ethernet2(mac(from), mac(to)).ipv4([10, 0, 0, from], [10, 0, 0, to], 64);
    builder.udp(ports[0], ports[1]).write(&mut frame, &[0; 58]).unwrap();
    frame
}

fn counters(cookie: u64, packets: u64) -> [[u8; 8]; 3] {
    [cookie, packets, packets * 100].map(u64::to_be_bytes)
}

impl Lab {
    fn new(first_packets: u32, most_entries: usize) -> Self {
        let settings = Settings { first_packets, most_entries, new_flows: 100, limits: vec![500] };
        Self {
            network: Network::new(settings, SECOND),
            now: SECOND,
            misses: Some((cookie::MISS, 9)),
        }
    }

    fn say(&mut self, link: Link, kind: u8, xid: u32, body: &[u8]) -> Result<(), Cause> {
        let length = (8 + body.len() as u16).to_be_bytes();
        let message = [&[4, kind][..], &length, &xid.to_be_bytes(), body].concat();
        self.network.receive(link, &mut &message[..], self.now)
    }

    fn connect(&mut self) -> Link {
        self.network.connect(([127, 0, 0, 1], 1).into(), self.now)
    }

    /// Hosts 1 and 2 are known, at the ports of those numbers.
    fn join(&mut self, id: u64) -> (Link, Vec<Sent>) {
        let link = self.connect();
        self.say(link, 0, 0, &[]).unwrap();
        self.say(link, 6, 0, &[&id.to_be_bytes()[..], &[0; 16]].concat()).unwrap();
        for host in [1, 2] {
            self.packet_in(
                link,
                cookie::MISS,
                host.into(),
                &[&[0xff; 6][..], &[2, 0, 0, 0, 0, host, 8, 6]].concat(),
            );
        }
        (link, self.sent(link))
    }

    fn sent(&mut self, link: Link) -> Vec<Sent> {
        let mut bytes = Vec::new();
        self.network.collect(link, &mut bytes).unwrap();
        let mut rest = &bytes[..];
        let all = std::iter::from_fn(|| Envelope::take(&mut rest).unwrap());
        all.map(|it| Sent { kind: it.kind, xid: it.xid, body: it.body.into() }).collect()
    }

    fn flow_mods(&mut self, link: Link) -> Vec<Sent> {
        self.sent(link).into_iter().filter(|sent| sent.kind == FLOW_MOD).collect()
    }

    fn packet_in(&mut self, link: Link, cookie: u64, port: u32, frame: &[u8]) {
        let (length, by_action) = ((frame.len() as u16).to_be_bytes(), [1, 0]);
        let matching = [&[0, 1, 0, 12, 0x80, 0, 0, 4][..], &port.to_be_bytes(), &[0; 6]].concat();
        let body = [&[0xff; 4][..], &length, &by_action, &cookie.to_be_bytes(), &matching, frame];
        self.say(link, 10, 0, &body.concat()).unwrap();
    }

    /// A flow from host 1 to host 2, and its entry.
    fn open(&mut self, link: Link, port: u16) -> Sent {
        self.packet_in(link, cookie::MISS, 1, &frame(1, 2, [port, 443]));
        self.flow_mods(link).pop().unwrap()
    }

    fn remove(&mut self, link: Link, cookie: u64, packets: u64) {
        let [cookie, packets, bytes] = counters(cookie, packets);
        self.say(link, 11, 0, &[cookie, [0; 8], [0; 8], packets, bytes, [0; 8]].concat()).unwrap();
    }

    /// Answers the next poll, with one part for each entry and an empty last one.
    fn poll(&mut self, link: Link, entries: &[(u64, u64)]) {
        self.pass(1);
        let xid = self.sent(link).iter().rfind(|it| it.kind == 18 && it.body[1] == 1).unwrap().xid;
        for &(cookie, packets) in entries.iter().chain(&self.misses.clone()) {
            let start = [[0, 1, 0, 1, 0, 0, 0, 0], [0, 56, 0, 0, 0, 0, 0, 0], [0; 8], [0; 8]];
            let part = [&start[..], &counters(cookie, packets), &[[0; 8]]].concat().concat();
            self.say(link, 19, xid, &part).unwrap();
        }
        self.say(link, 19, xid, &[0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
    }

    fn pass(&mut self, seconds: Nanos) {
        self.now += seconds * SECOND;
        self.network.keep_time(self.now);
    }

    /// The packets that the analysis has been given of IP, and their IP bytes.
    fn delivered(&self) -> [u64; 2] {
        let delivery = &self.network.delivery;
        let seen = delivery.frames().map(|frame| [1, frame.bytes.len() as u64 - 14]);
        let counted = delivery.counted.iter().map(|it| [it.packets.into(), it.ip_bytes]);
        seen.chain(counted).fold([0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]])
    }
}

#[test]
fn first_packets_are_mirrored_and_the_rest_are_counted() {
    let mut lab = Lab::new(3, 10);
    let (link, _) = lab.join(1);
    let entry = lab.open(link, 5000);
    assert!(entry.has(&CONTROLLER));
    lab.packet_in(link, entry.cookie(), 1, &frame(1, 2, [5000, 443]));
    assert!(lab.sent(link).is_empty(), "a copy is not forwarded again");
    lab.packet_in(link, entry.cookie(), 1, &frame(1, 2, [5000, 443]));
    let [change] = &lab.flow_mods(link)[..] else { panic!() };
    assert_eq!((change.command(), change.has(&CONTROLLER)), (2, false));

    // Counters may lag behind the copies.
    lab.poll(link, &[(entry.cookie(), 1)]);
    assert_eq!(lab.delivered(), [3, 3 * 86]);
    lab.poll(link, &[(0x77, 1000), (entry.cookie(), 12)]);
    assert_eq!(lab.delivered(), [13, 13 * 86]);
    lab.remove(link, entry.cookie(), 20);
    assert_eq!(lab.delivered(), [21, 21 * 86]);
    assert!(
        lab.network.entries.by_cookie.is_empty() && lab.network.entries.conversations.is_empty()
    );
}

#[test]
fn a_flow_through_two_switches_is_counted_once() {
    let mut lab = Lab::new(20, 10);
    let [first, second] = [1, 2].map(|id| lab.join(id).0);
    let entries = [first, second].map(|link| lab.open(link, 5000));
    assert_eq!(entries.each_ref().map(|entry| entry.has(&CONTROLLER)), [true, false]);
    lab.remove(second, entries[0].cookie(), 1000);
    lab.remove(second, entries[1].cookie(), 9);
    lab.remove(first, entries[0].cookie(), 9);
    assert_eq!(lab.delivered()[0], 10);
}

#[test]
fn another_switch_takes_over_the_counting_when_the_first_has_lost_the_flow() {
    let mut lab = Lab::new(0, 10);
    let [first, second] = [1, 2].map(|id| lab.join(id).0);
    let [gone, kept] = [first, second].map(|link| lab.open(link, 5000).cookie());
    (1..=6).for_each(|second_of_flow| lab.poll(second, &[(kept, second_of_flow)]));
    lab.remove(first, gone, 6);
    assert_eq!(lab.delivered()[0], 7);
    [7, 17].into_iter().for_each(|packets| lab.poll(second, &[(kept, packets)]));
    assert_eq!(lab.delivered()[0], 17);
}

#[test]
fn a_switch_that_comes_back_tells_its_last_counts_and_gets_its_drops_again() {
    let mut lab = Lab::new(0, 10);
    let (link, _) = lab.join(1);
    let entry = lab.open(link, 5000);
    let scope = Scope::Host([10, 0, 0, 7].into(), None);
    lab.network.obey(Order::Drop { scope, seconds: 100 }, lab.now);
    lab.network.disconnect(link, Cause::Closed);
    lab.pass(30);

    let (link, sent) = lab.join(1);
    let changes: Vec<_> = sent.iter().filter(|it| it.kind == FLOW_MOD).collect();
    assert_eq!((changes[0].command(), &changes[0].body[8..11]), (3, &[0xff, 0xff, 0][..]));
    let drop = changes.iter().find(|it| it.has(&[10, 0, 0, 7])).unwrap();
    assert_eq!(drop.body[20..22], [0, 70], "the time that is left");
    assert_ne!(lab.open(link, 5000).cookie(), entry.cookie());
    lab.remove(link, entry.cookie(), 8);
    assert_eq!(lab.delivered()[0], 10);

    lab.packet_in(link, cookie::MISS, 3, &frame(7, 2, [1, 2]));
    assert!(lab.sent(link).is_empty(), "a packet on its way is dropped too");
}

#[test]
fn a_switch_that_was_wiped_is_equipped_again() {
    let mut lab = Lab::new(0, 10);
    let (link, _) = lab.join(1);
    lab.poll(link, &[]);
    assert!(lab.flow_mods(link).is_empty());
    lab.misses = None;
    lab.poll(link, &[]);
    assert!(lab.flow_mods(link).iter().map(Sent::cookie).eq([cookie::MISS]));
}

#[test]
fn silent_peers_are_probed_and_given_up() {
    let mut lab = Lab::new(0, 10);
    let (mute, (link, _)) = (lab.connect(), lab.join(1));
    lab.pass(6);
    assert!(lab.sent(link).iter().any(|sent| sent.kind == 2));
    lab.say(link, 3, 0, &[]).unwrap();
    lab.pass(14);
    assert_eq!(lab.network.collect(mute, &mut Vec::new()), Err(Cause::NoHandshake));
    assert_eq!(lab.network.collect(link, &mut Vec::new()), Ok(()));
    lab.pass(2);
    assert_eq!(lab.network.collect(link, &mut Vec::new()), Err(Cause::Stalled));
}

#[test]
fn entries_are_bounded_and_those_that_vanish_are_forgotten() {
    let mut lab = Lab::new(0, 5);
    let (link, _) = lab.join(1);
    (0..50).for_each(|port| lab.packet_in(link, cookie::MISS, 1, &frame(1, 2, [port, 443])));
    let sent = lab.sent(link);
    let of_kind = |kind| sent.iter().filter(move |it| it.kind == kind);
    assert_eq!((of_kind(FLOW_MOD).count(), of_kind(PACKET_OUT).count()), (5, 50));
    assert_eq!((lab.network.totals.without_entry, lab.delivered()[0]), (45, 50));

    let kept = of_kind(FLOW_MOD).next().unwrap().cookie();
    (0..12).for_each(|_| lab.poll(link, &[(kept, 0)]));
    assert!(lab.network.entries.by_cookie.keys().eq([&kept]));
    lab.network.disconnect(link, Cause::Closed);
    lab.pass(61);
    assert!(lab.network.entries.conversations.is_empty());
}

#[test]
fn one_flow_from_ever_new_mac_addresses_gets_few_entries() {
    let mut lab = Lab::new(0, 10_000);
    let (link, _) = lab.join(1);
    for number in 0..1000_u16 {
        let mut forged = frame(1, 2, [5000, 443]);
        forged[8..10].copy_from_slice(&number.to_be_bytes());
        lab.packet_in(link, cookie::MISS, 1, &forged);
    }
    assert_eq!((lab.flow_mods(link).len(), lab.delivered()[0]), (128, 1000));
}

#[test]
fn entries_follow_a_host_that_moves() {
    let mut lab = Lab::new(0, 10);
    let (link, _) = lab.join(1);
    let output = |port: u8| [0, 0, 0, 16, 0, 0, 0, port];
    assert!(lab.open(link, 5000).has(&output(2)));
    lab.packet_in(link, cookie::MISS, 7, &frame(2, 1, [1, 2]));
    let changes = lab.flow_mods(link);
    // By the destination, and by the source.
    for (deletion, field) in changes.iter().zip([6, 8]) {
        assert!(deletion.command() == 3 && deletion.has(&[field, 6, 2, 0, 0, 0, 0, 2]));
    }
    assert!(lab.open(link, 5000).has(&output(7)));
}

#[test]
fn a_treatment_outlasts_a_flows_entry_and_that_of_a_host_ends_on_time() {
    let mut lab = Lab::new(0, 10);
    let (link, _) = lab.join(1);
    let (queue, dscp) = ([0, 21, 0, 8, 0, 0, 0, 3], [0x80, 0, 16, 1, 46]);
    let entry = lab.open(link, 5000);
    let key = lab.network.entries.by_cookie[&entry.cookie()].key;
    lab.network
        .obey(Order::TreatFlow(key, Treatment { queue: Some(3), ..Default::default() }), lab.now);
    assert!(lab.flow_mods(link)[0].has(&queue));
    lab.remove(link, entry.cookie(), 0);
    assert!(lab.open(link, 5000).has(&queue) && !lab.open(link, 5001).has(&queue));

    let (scope, treatment) = (
        Scope::Host([10, 0, 0, 1].into(), None),
        Treatment { dscp: Some(46), ..Default::default() },
    );
    lab.network.obey(Order::TreatHost { scope, treatment, seconds: 2 }, lab.now);
    for is_marked in [true, false] {
        lab.pass(1);
        let changes = lab.flow_mods(link);
        assert!(changes.len() == 2 && changes.iter().all(|it| it.has(&dscp) == is_marked));
        assert_eq!(changes.iter().filter(|it| it.has(&queue)).count(), 1);
    }
}

#[test]
fn packet_ins_from_others_entries_are_left_alone() {
    let mut lab = Lab::new(0, 10);
    let (link, _) = lab.join(1);
    lab.packet_in(link, 0x77, 1, &frame(1, 2, [1, 2]));
    assert!(lab.sent(link).is_empty() && lab.delivered() == [0, 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn no_message_causes_a_panic(
        kind in prop_oneof![0..30_u8, Just(19)],
        topic in prop_oneof![Just(1_u8), Just(9), Just(11)],
        mut body in vec(prop_oneof![Just(0), Just(56), Just(255), any::<u8>()], 0..150),
        changes in vec((0..100_usize, any::<u8>()), 0..6),
        length in 0..130_usize,
        packets in prop_oneof![0..9_u64, Just(u64::MAX / 100)],
    ) {
        let mut lab = Lab::new(2, 10);
        let (link, sent) = lab.join(1);
        let entry = lab.open(link, 5000);
        let mut frame = frame(1, 2, [5000, 443]);
        changes.into_iter().for_each(|(at, byte)| frame[at % 45] = byte);
        frame.truncate(length);
        [cookie::MISS, entry.cookie()].into_iter().for_each(|it| lab.packet_in(link, it, 1, &frame));
        lab.remove(link, entry.cookie(), packets);
        body.iter_mut().zip([0, topic]).for_each(|(byte, own)| *byte = own);
        let _ = lab.say(link, kind, sent.iter().find(|it| it.kind == 18).unwrap().xid, &body);
        lab.pass(1);
        lab.sent(link);
    }
}
