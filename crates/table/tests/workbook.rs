//! Excel's xlsx.

mod common;

use common::{error, load, load_with, open, shown, streamed, workbook};
use flowsift_table::Options;

fn report() -> Vec<u8> {
    let payments: &[&[&str]] = &[
        &["", "Payments in March"],
        &[],
        &["", "day", "amount", "shop"],
        &["", "@45352.5", "1.234", "Acme"],
        &["", "2024-03-02", "'7.5", "12"],
        &["", "@45354", "#DIV/0!", "Bolt"],
        &["", "Total", "8.734"],
    ];
    workbook(&[("Cover", &[&["For the board"]]), ("Payments", payments), ("Empty", &[])])
}

#[test]
fn the_table_is_found_behind_a_cover_and_below_a_title() {
    assert_eq!(open(report()).description(), "xlsx, sheet 'Payments'");
    let table = load(report());
    assert_eq!(
        shown(&table),
        [
            "day Time: 2024-03-01T12:00:00.000000Z|2024-03-02T00:00:00.000000Z|2024-03-03T00:00:00.000000Z",
            "amount Number: 1.234|7.5|",
            "shop Category: Acme|12|Bolt"
        ]
    );
    assert_eq!(table.line(0), Some(4));
    assert_eq!(
        table.profile.remarks.sentences(),
        [
            "skipped 1 title or comment row",
            "skipped 1 footer row",
            "sheets not read: 'Cover'; choose one with --sheet"
        ]
    );
}

#[test]
fn a_sheet_can_be_chosen() {
    let with = |sheet: &str| {
        load_with(report(), &Options { sheet: Some(sheet.into()), ..Options::default() })
    };
    assert_eq!(with("cover").unwrap().profile.columns[0].name, "For the board");
    assert!(with("Sales").unwrap_err().to_string().ends_with("one of: Cover, Payments, Empty"));
}

#[test]
fn a_long_sheet_comes_in_order() {
    let mut rows: Vec<&[&str]> = vec![&["5", "x"]; 5000];
    (rows[0], rows[4999]) = (&["a", "b"], &["Total", "9"]);
    let (rows, remarks) = streamed(open(workbook(&[("Data", &rows)])), &["b"]);
    assert!(rows.into_iter().eq((2..5000).map(|line| format!("{line}: x"))));
    assert_eq!(remarks.footer_rows, 1);
}

#[test]
fn a_cut_off_workbook_is_an_error() {
    assert!(error(&report()[..500]).starts_with("damaged zip file"));
}
