//! Who the client is, and where one connection ends and the next begins.

use flowsift_flow::MeterSettings;

use crate::frames::*;

#[test]
fn states_are_zeeks() {
    let cases = [
        (">S", "S0"),
        (">S <R.", "REJ"),
        (">S <S. >.", "S1"),
        (">S <S. >. >F. <F. >.", "SF"),
        (">S <S. >. <F. >F. <R", "SF"),
        (">S <S. >. >F.", "S2"),
        (">S <S. >. <F.", "S3"),
        (">S <S. >R", "RSTO"),
        (">S <S. >. <R. >R", "RSTR"),
        (">S >R", "RSTOS0"),
        ("<S. <R", "RSTRH"),
        (">S >F", "SH"),
        ("<S. <F.", "SHR"),
        (">. <.", "OTH"),
    ];
    for (script, state) in cases {
        let flow = only_flow(&conversation(0.0, script));
        assert_eq!((flow.state.unwrap().as_str(), client_of(&flow)), (state, CLIENT), "{script}");
    }
}

#[test]
fn the_syns_sender_is_the_client_even_when_stored_late() {
    for order in [[1, 0, 2, 3], [3, 0, 1, 2]] {
        let sent = conversation(0.0, ">S <S. >. <.");
        let flow = only_flow(&order.map(|index| sent[index].clone()));
        assert_eq!((client_of(&flow), packets(&flow), flow.start), (CLIENT, (2, 2), 0));
        assert!(flow.statistics.unwrap().early_packets[0].signed_size < 0);
    }
    let from_service_port = only_flow(&[at(0.0, tcp((CLIENT.0, 80), SERVER, "S", 0, &[]))]);
    assert_eq!(client_of(&from_service_port), (CLIENT.0, 80));
}

#[test]
fn without_a_handshake_the_service_port_decides_and_then_the_first_packet() {
    for port in [443, 3389] {
        assert_eq!(
            client_of(&only_flow(&[at(0.0, tcp((SERVER.0, port), CLIENT, ".", 0, b"x"))])),
            CLIENT
        );
    }
    assert_eq!(
        client_of(&only_flow(&[at(0.0, udp((SERVER.0, 2049), (CLIENT.0, 799), b"x"))])),
        (CLIENT.0, 799)
    );
    assert_eq!(client_of(&only_flow(&conversation(0.0, "<. >."))), SERVER);
}

#[test]
fn a_ping_and_its_reply_are_one_flow_but_an_error_is_its_own() {
    let icmp =
        |from: End, to: End, kind| at(0.0, ipv4(from.0, to.0, 1, &[kind, 0, 0, 0, 0, 0, 0, 0]));
    let flows = meter(&[
        icmp(SERVER, CLIENT, 0),
        icmp(CLIENT, SERVER, 8),
        icmp(CLIENT, SERVER, 3),
        icmp(SERVER, CLIENT, 3),
    ]);
    let seen: Vec<_> = flows.iter().map(|flow| (client_of(flow), packets(flow))).collect();
    assert_eq!(seen, [((CLIENT.0, 8), (1, 1)), ((CLIENT.0, 3), (1, 0)), ((SERVER.0, 3), (1, 0))]);
}

#[test]
fn roles_survive_both_timeouts() {
    let idle = meter(&[conversation(0.0, ">S <S. >."), conversation(900.0, "<. >.")].concat());
    let settings = MeterSettings { active_timeout: 3, ..MeterSettings::default() };
    let active = meter_with(&conversation(0.0, ">S <S. >. <. >."), settings, 1).flows;
    for flows in [idle, active] {
        let seen: Vec<_> = flows
            .iter()
            .map(|flow| (client_of(flow), flow.continued.unwrap(), packets(flow)))
            .collect();
        assert_eq!(seen, [(CLIENT, false, (2, 1)), (CLIENT, true, (1, 1))]);
    }
    let other = udp(([1; 4], 1), ([2; 4], 2), b"");
    let flows = meter(&[
        at(0.0, udp(CLIENT, SERVER, b"")),
        at(400.0, other),
        at(900.0, udp(SERVER, CLIENT, b"")),
    ]);
    assert_eq!((client_of(&flows[2]), packets(&flows[2])), (CLIENT, (0, 1)));
}

#[test]
fn a_closed_connection_lingers_for_its_last_ack_and_no_longer() {
    let closed = conversation(0.0, ">S <S. >F. <F.");
    assert_eq!(packets(&only_flow(&[closed.clone(), conversation(7.0, ">.")].concat())), (3, 2));
    assert_eq!(meter(&[closed, conversation(9.0, ">.")].concat()).len(), 2);
}

#[test]
fn a_retried_syn_is_the_same_flow_and_a_new_one_is_not() {
    let syn = |seconds, sequence| at(seconds, tcp(CLIENT, SERVER, "S", sequence, &[]));
    assert_eq!(
        packets(&only_flow(
            &[0.0, 1.0, 3.0, 7.0, 15.0, 31.0, 63.0, 127.0].map(|time| syn(time, 7))
        )),
        (8, 0)
    );
    assert_eq!(packets(&only_flow(&conversation(0.0, ">S <R. >S <R. >S <R."))), (3, 3));
    assert_eq!(meter(&[syn(0.0, 1), syn(1.0, 2)]).len(), 2);
    assert_eq!(meter(&conversation(0.0, ">S <S. >F. <F. >S <S.")).len(), 2);
    assert_eq!(meter(&conversation(0.0, ">. <. >S <S.")).len(), 2);
}

#[test]
fn a_full_table_reports_flows_early_and_counts_them() {
    let sent: Vec<_> = (0..5000)
        .map(|port| at(f64::from(port) / 100.0, udp((CLIENT.0, 2000 + port), SERVER, b"")))
        .collect();
    let metered =
        meter_with(&sent, MeterSettings { max_flows: 160, ..MeterSettings::default() }, 100);
    assert_eq!((metered.flows.len(), metered.before_flush, metered.evicted), (5000, 4840, 4840));
}
