//! An incident's filter, given to tshark, selects its packets and few others.

use flowsift_synth::CASES;

use super::tshark;
use crate::captures::case;
use crate::program::{Folder, incidents};

#[test]
#[ignore = "extra: needs tshark"]
fn filters_select_the_packets_of_the_attack() {
    let folder = Folder::new();
    // The generator also writes the lookups and ICMP errors that an attack causes.
    let count = |file: &str, filter: &str| {
        let filter = format!(
            "({filter}) && !(icmp.type == 3) && !(dns.qry.name.len < 45 && dns.qry.type == 1)"
        );
        tshark(&folder.path(file), &["-Y", &filter], &["frame.number"]).len()
    };
    let mut failures = Vec::new();
    for name in CASES
        .iter()
        .filter(|case| case.expect.is_some() && !case.needs_background)
        .map(|case| case.name)
    {
        let among_others = case(name, true).pcap;
        folder.write("alone", case(name, false).pcap).write("among-others", &among_others);
        let filter = incidents(&among_others, &[])[0]["filter"].as_str().unwrap().to_owned();
        let (attack, selected, with_others) =
            (count("alone", "frame"), count("alone", &filter), count("among-others", &filter));
        assert!(attack > 0);
        if selected * 100 < attack * 95 || with_others * 100 > attack * 125 {
            failures.push(format!(
                "{name}: {selected} of {attack} packets, {with_others} with others, by {filter}"
            ));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
