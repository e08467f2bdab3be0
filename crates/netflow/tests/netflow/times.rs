use flowsift_flow::Nanos;

use crate::build::*;

const NOW: u64 = SECONDS as u64;
const NTP_NOW: u64 = NOW + 2_208_988_800;

/// In milliseconds before the export.
fn ages(export: Export, elements: &[Element]) -> [Nanos; 2] {
    let record = export.record(&flow(elements));
    [record.start, record.end].map(|time| (EXPORTED - time) / MILLISECOND)
}

fn uptimes(first: u32, last: u32) -> Vec<Element> {
    vec![number(22, 4, first.into()), number(21, 4, last.into())]
}

#[test]
fn every_form_of_time_agrees() {
    let (start, end) = (NOW - 5, NOW - 2);
    let ntp = |age: u64| (NTP_NOW - age) << 32;
    for elements in [
        vec![number(150, 4, start), number(151, 4, end)],
        vec![number(152, 8, start * 1000), number(153, 8, end * 1000)],
        vec![number(154, 8, ntp(5)), number(155, 8, ntp(2))],
        vec![number(156, 8, ntp(5)), number(157, 8, ntp(2))],
        vec![number(158, 4, 5_000_000), number(159, 4, 2_000_000)],
        vec![number(150, 4, start), number(161, 4, 3000)],
        vec![number(151, 4, end), number(162, 4, 3_000_000)],
        vec![number(323, 8, end * 1000), number(152, 8, start * 1000)],
        vec![number(322, 4, end), number(161, 4, 3000), number(152, 8, 0)],
        [uptimes(5000, 8000), vec![number(160, 8, (NOW - 10) * 1000)]].concat(),
    ] {
        assert_eq!(ages(IPFIX, &elements), [5000, 2000], "{elements:?}");
    }
    assert_eq!(ages(V9, &uptimes(UPTIME - 5000, UPTIME - 2000)), [5000, 2000]);
}

#[test]
fn ntp_fractions_are_rounded_and_outlast_2036() {
    let start = |id, timestamp| IPFIX.record(&flow(&[number(id, 8, timestamp)])).start;
    assert_eq!(start(154, NTP_NOW << 32 | 4294), EXPORTED + 1000);
    assert_eq!(start(156, NTP_NOW << 32 | 1 << 31 | 4), EXPORTED + 500_000_001);
    assert_eq!(start(156, 4 << 32), 2_085_978_500 * 1000 * MILLISECOND);
}

#[test]
fn uptime_wraps_around() {
    let just_wrapped = Export { uptime: 1000, ..V9 };
    assert_eq!(ages(just_wrapped, &uptimes(u32::MAX - 3999, 500)), [5000, 500]);
    assert_eq!(ages(just_wrapped, &uptimes(u32::MAX - 3999, u32::MAX - 999)), [5000, 2000]);
}

#[test]
fn the_boot_time_may_come_in_options() {
    let booted = NOW * 1000 - (1 << 32) - 10_000;
    let options = IPFIX.options(&[number(149, 4, 1), number(160, 8, booted)]);
    let (records, _) = decode(&[options, IPFIX.flow(&flow(&uptimes(5000, 8000)))]);
    assert_eq!(records[0].end, EXPORTED - 2000 * MILLISECOND);
}

#[test]
fn without_a_usable_time_a_flow_ends_at_its_export() {
    assert_eq!(ages(IPFIX, &[]), [0, 0]);
    assert_eq!(ages(IPFIX, &[number(152, 8, u64::MAX), number(153, 8, 0)]), [0, 0]);
    assert_eq!(ages(IPFIX, &uptimes(5000, 8000)), [3000, 0]);
    assert_eq!(ages(V9, &uptimes(600_000_000, 600_009_000)), [9000, 0]);
    // An exporter with no clock gets the time of receipt.
    assert_eq!(ages(Export { seconds: 0, ..V9 }, &[]), [0, 0]);
}

#[test]
fn a_flow_never_ends_before_it_starts() {
    assert_eq!(ages(IPFIX, &[number(150, 4, NOW - 2), number(151, 4, NOW - 5)]), [2000, 2000]);
    assert_eq!(ages(V9, &uptimes(UPTIME - 2000, UPTIME - 5000)), [5000, 5000]);
}
