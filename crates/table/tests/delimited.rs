//! CSV and its relatives, as people save them.

mod common;

use common::{error, load, load_with, open, open_with, seeded, shown, streamed, values};
use flowsift_table::{Options, ReadError};
use proptest::prelude::*;

const CLEAN: &str = "shop,amount,items\nCafé Rouge,12.5,1\nAcme,1234.25,2\nAcme,-3,30\n";

#[test]
fn every_way_of_saving_gives_the_clean_result() {
    let expected = shown(&load(CLEAN));
    assert_eq!(
        expected[..2],
        ["shop Category: Café Rouge|Acme|Acme", "amount Number: 12.5|1234.25|-3"]
    );
    let german = CLEAN.replace(',', ";").replace('.', ",");
    let texts = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', "\n,,\n"),
        CLEAN.replace(',', ",,"),
        CLEAN.replace('é', "e\u{301}"),
        CLEAN.replace("1234.25", "\"$1,234.25\"").replace("-3", "(3)"),
        CLEAN.replace("items\n", "items\n,EUR,\n"),
        CLEAN.replace("1\nAcme", "1\n\u{feff}shop,amount,items\nAcme"),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        format!("Payments, March 2024\n\n{CLEAN}"),
        format!("Payments,,\n,,\nExported,2024-03-01,\n{CLEAN}"),
        format!("# made by a tool\n# version 2\n{CLEAN}"),
        format!("{CLEAN}Total,1243.75,33\n"),
        format!("{CLEAN}Summary\nrows,sum\n3,1243.75\n"),
        format!("{CLEAN}\nEnd of report"),
        format!("sep=;\n{german}"),
        format!("Zahlungen, März\n\n{}", german.replace("1234", "1.234")),
        german,
    ];
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order).collect()
    };
    let latin = CLEAN.chars().map(|letter| letter as u8).collect();
    let encoded = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), latin];
    for file in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let table = load(&file);
        assert_eq!(shown(&table), expected, "{}", file.escape_ascii());
        assert_eq!(table.profile.bad_rows.count(), 0, "{}", file.escape_ascii());
    }
}

#[test]
fn names_are_made_unique() {
    assert_eq!(open(", x,x ,x.1,x\n0,1,2,3,4\n").names(), ["column_1", "x", "x.2", "x.1", "x.3"]);
}

#[test]
fn a_first_row_with_numbers_is_data() {
    let mut reader = open("0,tcp,http,181,normal\n2,udp,other,146,smurf\n");
    assert!(!reader.has_header());
    reader.rename(vec!["duration".into()]);
    assert_eq!(
        streamed(reader, &["column_5", "absent", "duration"]).0,
        ["1: normal||0", "2: smurf||2"]
    );
    assert_eq!(shown(&load("66,12;28,5\n42,7;69,25\n"))[1], "column_2 Number: 28.5|69.25");
}

#[test]
fn a_stray_word_does_not_make_the_first_row_a_header() {
    for header in ["name,score,age", ",score,age"] {
        let table = load(format!("{header}\nBob,absent,unknown\nAl,5,30\nCy,6,31\nDi,7,32\n"));
        assert_eq!(values(&table, "score"), ["", "5", "6", "7"]);
    }
}

#[test]
fn numbers_that_count_columns_or_years_are_names() {
    assert_eq!(open("0,1,2\n0.5,7,3\n").names(), ["0", "1", "2"]);
    assert_eq!(open("land,2019,2020\nPeru,5,6\n").names(), ["land", "2019", "2020"]);
    let options = Options { has_header: Some(false), ..Options::default() };
    assert_eq!(load_with("0,1,2\n0.5,7,3\n", &options).unwrap().profile.rows, 2);
}

#[test]
fn spaces_separate_even_one_line() {
    let row = "2 123456789010 eni-1235b8ca 10.0.0.1 - 1418530010 ACCEPT OK\n";
    assert_eq!(streamed(open(row), &["column_4", "column_8"]).0, ["1: 10.0.0.1|OK"]);
    let header = "version account-id interface-id srcaddr srcport start action log-status\n";
    assert_eq!(open(header).names().len(), 8);
    assert_eq!(values(&load(format!("{header}{row}")), "action"), ["ACCEPT"]);
}

#[test]
fn odd_shapes_are_tables() {
    assert_eq!(shown(&load("a,b\n")), ["a Number: ", "b Number: "]);
    assert_eq!(shown(&load("Sales, by day\n\nunit price\n1.5\n2\n")), ["unit price Number: 1.5|2"]);
    assert_eq!(shown(&load("at\n2024-01-02 10:00\n2024-01-03 11:00\n")).len(), 1);
    let row = |cell: fn(usize) -> String| (0..5000).map(cell).collect::<Vec<_>>().join(",") + "\n";
    let wide = load(row(|at| format!("x{at}")) + &row(|at| format!("{}", at % 7)).repeat(40));
    assert_eq!((wide.columns.len(), values(&wide, "x4999")), (5000, vec!["1".into(); 40]));
}

#[test]
fn stray_quotes_swallow_no_rows() {
    let file = "item,n\n5\" disk,1\n\"open,2\nplain,3\n\"a \"b\" c\",4\n\"two\nlines\",5\nlast,6";
    assert_eq!(
        streamed(open(file), &["item", "n"]).0,
        [
            "2: 5\" disk|1",
            "3: \"open|2",
            "4: plain|3",
            "5: a \"b\" c|4",
            "6: two\nlines|5",
            "8: last|6"
        ]
    );
}

#[test]
fn bad_rows_have_their_line() {
    let table = load("a,b,c\n1,2,3\n\n4,5\n6,7,8\n1,2,3\n9,1");
    let causes = [4, 7].map(|line| (line, "it has 2 fields, not 3".to_owned()));
    assert_eq!(table.profile.bad_rows.examples(), causes);
    assert_eq!([0, 1, 2, 3].map(|row| table.line(row)), [Some(2), Some(5), Some(6), None]);
}

#[test]
fn a_line_cut_off_within_words_is_no_footer() {
    assert_eq!(load(format!("{CLEAN}Café Ro")).profile.bad_rows.count(), 1);
}

#[test]
fn unquoted_decimal_commas_are_named() {
    for file in ["shop,amount\nAcme,12,5\nAcme,3,25\nBolt,7,1\n", "amount\n12,5\n3,25\n7,1\n"] {
        let message = error(file);
        assert!(message.contains("line 2") && message.contains("decimal"), "{message}");
    }
}

#[test]
fn other_files_are_not_tables() {
    let prose = "Notes on the capture\n\nWe recorded this on a Tuesday, in the lab, with the\nhelp of two students. It has some gaps in it.\nAsk us about them if they matter to you.\n";
    let binary: Vec<_> =
        (0..4000u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    for file in
        [b"", &b" \n\n"[..], prose.as_bytes(), &binary, b"<!DOCTYPE html>\n<p>1</p>", b"%PDF-1.7\n"]
    {
        let error = open_with(file, &Options::default()).err();
        assert!(
            matches!(error, Some(ReadError::Empty | ReadError::NotATable(_))),
            "{}",
            file.escape_ascii()
        );
    }
}

#[test]
fn limits_are_named() {
    assert!(error(format!("a,b\n1,{}", "x".repeat(65 << 20))).contains("64 MiB"));
    assert!(error("a,".repeat(100_001) + "a\n").contains("100000 columns"));
}

#[test]
fn windows_text_may_first_occur_deep_in_a_file() {
    let file =
        [&b"label,n\n"[..], &b"BENIGN,1\n".repeat(50_000), b"Web Attack \x96 XSS,2\n"].concat();
    assert_eq!(load(file).profile.columns[0].levels[1].text, "Web Attack – XSS");
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn quoted_fields_survive_block_borders(
        rows in prop::collection::vec(["[ab,;\"\n ]{0,90}", "[ab\"\n,]{0,3}"], 1..30),
        quotes_all: bool,
    ) {
        let quoted = |text: &String| match quotes_all || text.contains([',', '"', '\n']) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text.clone(),
        };
        let (mut file, mut expected, mut line) = (String::from("n,x,y\n"), Vec::new(), 2);
        for [x, y] in rows.iter().cycle().take(20_000) {
            file += &format!("7,{},{}\n", quoted(x), quoted(y));
            expected.push(format!("{line}: {}|{}", x.trim(), y.trim()));
            line += 1 + x.matches('\n').count() + y.matches('\n').count();
        }
        let options = Options { separator: Some(b','), ..Options::default() };
        prop_assert!(streamed(open_with(file, &options).unwrap(), &["x", "y"]).0 == expected);
    }
}
