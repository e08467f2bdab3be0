//! How a column's kind is decided, and what its profile says.

mod common;

use common::{load, open, seeded, shown, values};
use flowsift_table::{Column, ColumnProfile, Kind, Plan, Strays, Summary};
use proptest::prelude::*;

/// Column `x` has each value so many times.
fn file(runs: &[(&str, usize)]) -> String {
    runs.iter()
        .fold("n,x\n".into(), |file, (value, count)| file + &format!("1,{value}\n").repeat(*count))
}

fn profile(runs: &[(&str, usize)]) -> ColumnProfile {
    load(file(runs)).profile.columns.remove(1)
}

fn levels(column: &ColumnProfile) -> Vec<(&str, u64)> {
    column.levels.iter().map(|level| (&*level.text, level.count)).collect()
}

#[test]
fn a_few_words_leave_numbers_as_numbers() {
    let column = profile(&[("3", 20), ("oops", 1), ("N/A", 2), ("", 1), ("1.0", 5), ("1", 1)]);
    assert_eq!((column.kind, column.missing), (Kind::Number, 4));
    assert_eq!(
        column.warnings(),
        ["line 22, column 'x': 'oops' is not a number, and is read as a gap"]
    );
    assert_eq!(levels(&column), [("3", 20), ("1", 6)]);
    let summary =
        Summary { count: 26, min: 1.0, max: 3.0, sum: 66.0, is_whole: true, is_increasing: false };
    assert_eq!(column.numbers, Some(summary));
    assert_eq!(
        profile(&[("oops", 1), ("2", 4)]).strays,
        Strays { count: 1, first: Some((2, "oops".into())) }
    );
}

#[test]
fn the_whole_file_decides_the_kind() {
    assert_eq!(profile(&[("", 100_000), ("2.5", 3)]).numbers.unwrap().sum, 7.5);
    assert_eq!(profile(&[("", 100_000), ("2024-01-02", 3)]).kind, Kind::Time);
    assert_eq!(profile(&[("pending", 2000), ("4", 100_000)]).kind, Kind::Number);
    let mixed = [("4", 80_000), ("red", 10_000), ("4", 1), ("blue", 10_000)];
    let column = profile(&mixed);
    assert_eq!(levels(&column), [("4", 80_001), ("red", 10_000), ("blue", 10_000)]);
    assert!(column.warnings()[0].starts_with("line 80002, column 'x': 'red' makes it categories"));
    assert_eq!(values(&load(file(&mixed)), "x")[79_999..80_001], ["4", "red"]);
}

#[test]
fn gap_words_are_categories_among_categories() {
    let column = profile(&[("EU", 2), ("NA", 5), ("None", 1), ("-", 1)]);
    assert_eq!(
        (levels(&column), column.missing),
        (vec![("EU", 2), ("NA", 5), ("None", 1), ("-", 1)], 0)
    );
}

#[test]
fn codes_keep_their_digits() {
    assert_eq!(levels(&profile(&[("02134", 2), ("94110", 8)])), [("02134", 2), ("94110", 8)]);
    let cards = [("9111111111111111111", 1), ("9111111111111111112", 1)];
    assert_eq!(levels(&profile(&cards)), cards.map(|(card, _)| (card, 1)));
    let counter = profile(&[("5", 500), ("18446744073709551615", 1)]);
    assert_eq!((counter.kind, counter.rounded.count), (Kind::Number, 1));
}

#[test]
fn slips_of_typing_are_pointed_out() {
    assert!(profile(&[("fraud", 9), ("FRAUD.", 1)]).warnings()[0].contains("'fraud' and 'FRAUD.'"));
    assert!(profile(&[("12 kg", 2), ("3.5 kg", 1)]).warnings()[0].contains("units"));
    assert!(profile(&[("ShADadfF", 2), ("ShADadFf", 1)]).warnings().is_empty());
}

#[test]
fn a_plan_overrides_the_evidence() {
    let mut plan = Plan::default();
    plan.declare("a", Kind::Category);
    plan.declare("b", Kind::Number);
    plan.declare("c", Kind::Time);
    plan.adjust_times("c", |time| time + 1_000_000_000);
    assert_eq!(
        shown(&open("a,b,c\n1.10,007,60\n1.1,008,1970-01-02\n").load(&plan).unwrap()),
        [
            "a Category: 1.10|1.1",
            "b Number: 7|8",
            "c Time: 1970-01-01T00:01:01.000000Z|1970-01-02T00:00:01.000000Z"
        ]
    );
}

#[test]
fn row_numbers_increase_and_have_many_levels() {
    let rows: String = (0..100_000).map(|row| format!("{row},{},u{row}\n", row % 60_000)).collect();
    let table = load(format!("id,again,user\n{rows}"));
    let increases = |column: usize| table.profile.columns[column].numbers.unwrap().is_increasing;
    assert_eq!((increases(0), increases(1)), (true, false));
    assert!(table.profile.columns.iter().all(|column| column.has_many_levels));
    assert_eq!(values(&table, "user")[99_999], "u99999");
}

#[test]
fn free_text_is_kept_whole() {
    let user =
        |row: usize| if row % 7 == 3 { String::new() } else { format!("user {}", row % 5000) };
    let rows: String = (0..300_000).map(|row| format!("1,{}\n", user(row))).collect();
    let table = load(format!("n,user\n{rows}"));
    let (profile, Column::Categories(users)) = (&table.profile.columns[1], &table.columns[1])
    else {
        panic!("not categories")
    };
    assert_eq!((users.levels().len(), profile.missing, profile.warnings()), (5000, 42_857, vec![]));
    assert!(values(&table, "user").into_iter().eq((0..300_000).map(user)));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_profile_agrees_with_the_values(
        runs in prop::collection::vec(
            ("|NA|-?[1-9][0-9]{0,11}|0\\.[0-9]|0[0-9]|[a-c]{1,40}|2024-01-0[1-9]", prop_oneof![1..5usize, 1..30_000usize]),
            1..6,
        ),
    ) {
        let file = file(&runs.iter().map(|(value, count)| (&**value, *count)).collect::<Vec<_>>());
        let table = load(&file);
        prop_assert_eq!(&open(&file).profile(&Plan::default()).unwrap(), &table.profile);
        let (column, values) = (&table.profile.columns[1], values(&table, "x"));
        let count = |text: &str| values.iter().filter(|value| *value == text).count() as u64;
        prop_assert_eq!(column.missing, count(""));
        prop_assert!(column.levels.iter().all(|level| level.count == count(&level.text)));
        prop_assert_eq!(column.levels.iter().map(|level| level.count).sum::<u64>() + column.missing, table.profile.rows);
    }
}
