//! Numbers and times as people write them.

mod common;

use common::{error, load, load_with, open, open_with, seeded, values};
use flowsift_table::{
    Cell, Column, DateOrder, DecimalMark, Kind, Options, Plan, Spelling, Unreadable,
};
use jiff::tz::{TimeZone, offset};
use proptest::prelude::*;

fn text(value: &str) -> Cell<'_> {
    Cell::Text(value.as_bytes())
}

fn time(value: &str) -> Result<String, Unreadable> {
    Spelling::default().time(text(value)).map(|time| Cell::Time(time.unwrap()).to_string())
}

#[test]
fn numbers_may_be_dressed_up() {
    let spellings = [
        "-1234.5",
        "-1,234.5",
        "-1.234,5",
        "−1 234,5",
        "-1\u{a0}234,5",
        "-1'234.5",
        "(1,234.50)",
        "1234.5-",
        "-$1,234.50",
        "$-1234.5",
        "-1.234,50 €",
        "EUR -1234.5",
        "-123450%",
        "-1.2345E+3",
        "-１２３４.５",
    ];
    for spelling in spellings {
        assert_eq!(Spelling::default().number(text(spelling)), Ok(Some(-1234.5)), "{spelling}");
    }
    for gap in ["NaN", "Infinity", "-inf", "NA", "n/a", "NULL", "None", "-", "?", "#N/A", "#DIV/0!"]
    {
        assert_eq!(Spelling::default().number(text(gap)), Ok(None), "{gap}");
    }
    for word in
        ["12abc", "1,2,3", "192.168.100.200", "1 2", "$", "--5", "e5", "2024-01-02", "1e999"]
    {
        assert_eq!(Spelling::default().number(text(word)), Err(Unreadable::Number(word.into())));
    }
}

#[test]
fn counts_are_whole() {
    let count = |value| Spelling::default().count(text(value));
    assert_eq!(["80", "80.0", "8e1", "0x0050"].map(count), [(); 4].map(|()| Ok(Some(80))));
    assert_eq!((count("1,234"), count("-")), (Ok(Some(1234)), Ok(None)));
    assert!(["-1", "1.5", "http"].map(count).iter().all(Result::is_err));
}

#[test]
fn times_have_many_spellings() {
    let spellings = [
        "2024-12-31T15:30:00Z",
        "2024-12-31T17:30:00.000+0200",
        "2024-12-31 10:30:00-05:00",
        "2024/12/31 15:30",
        "31.12.2024 15:30",
        "12/31/24 3:30 PM",
        "31-Dec-24 15:30:00",
        "December 31st, 2024 3:30pm",
        "Tue, 31 Dec 2024 15:30:00 GMT",
        "Tue Dec 31 15:30:00 UTC 2024",
        "31/Dec/2024:16:30:00 +0100",
        "1735659000",
        "1735659000000",
        "1735659000000000",
        "1735659000000000000",
        "1.735659e9",
        "20241231153000",
    ];
    for spelling in spellings {
        assert_eq!(time(spelling).as_deref(), Ok("2024-12-31T15:30:00.000000Z"), "{spelling}");
    }
    assert_eq!(time("1601998366.785668123").unwrap(), "2020-10-06T15:32:46.785668123Z");
    assert_eq!(time("7/7/2017 12:05 AM").unwrap(), "2017-07-07T00:05:00.000000Z");
    assert_eq!(time("6/7/2017"), Err(Unreadable::DateOrder("6/7/2017".into())));
    for word in
        ["2024-02-30", "1.2.10", "10.0.0.1", "2024-12-31 25:00", "2024-12-31 10:00 XYZ", "May"]
    {
        assert_eq!(time(word), Err(Unreadable::Time(word.into())));
    }
}

#[test]
fn the_zone_applies_only_where_none_is_written() {
    let options = Options { time_zone: Some(TimeZone::fixed(offset(2))), ..Options::default() };
    let table = load_with("at,n\n2024-01-02 10:00,1\n2024-01-02 10:00Z,2\n", &options).unwrap();
    assert_eq!(
        values(&table, "at"),
        ["2024-01-02T08:00:00.000000Z", "2024-01-02T10:00:00.000000Z"]
    );
}

#[test]
fn an_open_decimal_mark_is_an_error_until_something_settles_it() {
    let file = "id;amount\n1;5\n2;1.234\n";
    let message = "line 3, column 'amount': '1.234' could have decimals or thousands; give --decimal point or --decimal comma";
    assert_eq!(error(file), message);
    assert_eq!(open(file).spelling("amount", Kind::Number).unwrap_err().to_string(), message);
    let options = Options { decimal_mark: Some(DecimalMark::Comma), ..Options::default() };
    assert_eq!(values(&load_with(file, &options).unwrap(), "amount")[1], "1234");
    assert_eq!(values(&load(file.replace(';', ",")), "amount")[1], "1.234");
    for (last, expected) in [("3;2,5", "1234"), ("3;0.125", "1.234"), ("3,5;2", "1234")] {
        let table = load(format!("{file}{}{last}\n", "7;7\n".repeat(100_000)));
        assert_eq!(values(&table, "amount")[1], expected);
        assert_eq!(table.profile.columns[1].levels[1].text, expected);
    }
}

#[test]
fn an_open_date_order_is_an_error_until_something_settles_it() {
    let file = "day,n\n7/7/2017,1\n6/7/2017,2\n";
    assert!(error(file).starts_with("line 3, column 'day': '6/7/2017' could have the day"));
    let second_day = |file: &str, given| {
        let mut reader =
            open_with(file, &Options { date_order: given, ..Options::default() }).unwrap();
        reader.set_date_order(DateOrder::DayFirst);
        values(&reader.load(&Plan::default()).unwrap(), "day")[1][..10].to_owned()
    };
    assert_eq!(second_day(file, None), "2017-07-06");
    assert_eq!(second_day(file, Some(DateOrder::MonthFirst)), "2017-06-07");
    assert_eq!(
        second_day(&format!("{file}{}6/30/2017,4\n", "7/7/2017,3\n".repeat(50_000)), None),
        "2017-06-07"
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn loaded_numbers_match_the_standard_library(
        numbers in prop::collection::vec("-?(0|[1-9][0-9]{0,14})(\\.[0-9]{1,20})?(e-?[0-9])?", 50),
        has_commas: bool,
    ) {
        let file = format!("x;y\n0.5;0\n{};0\n", numbers.join(";0\n"));
        let table = load(if has_commas { file.replace('.', ",") } else { file });
        let Column::Numbers(loaded) = &table.columns[0] else { panic!("not numbers") };
        let expected: Vec<f64> = numbers.iter().map(|number| number.parse().unwrap()).collect();
        prop_assert_eq!(loaded.iter().skip(1).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn loading_reads_odd_text_as_a_spelling_does(cells in prop::collection::vec("[0-9]{0,9}[-.:/e]?[0-9]{0,9}[-.+]?[0-9]{0,2}", 50)) {
        let mut plan = Plan::default();
        plan.declare("x", Kind::Number);
        let reader = open(format!("x,y\n0.5,0\n{},0\n", cells.join(",0\n")));
        let spelling = reader.spelling("x", Kind::Number).unwrap();
        let table = reader.load(&plan).unwrap();
        let read = |cell: &String| spelling.number(text(cell)).ok().flatten().map_or(String::new(), |it| (it + 0.0).to_string());
        let loaded = values(&table, "x").into_iter().skip(1).map(|it| if it == "-0" { "0".into() } else { it });
prop_assert_eq!(loaded.collect::<Vec<_>>(), cells.iter().map(read).collect::<Vec<_>>());
    }

    #[test]
    fn printed_times_are_read_back(nanos in -4_000_000_000_000_000_000..i64::MAX) {
        prop_assert_eq!(Spelling::default().time(text(&Cell::Time(nanos).to_string())), Ok(Some(nanos)));
    }
}
