//! Order, failure and damage, whatever the format.

mod common;

use std::io::{self, Cursor, Read};

use common::{load, load_with, open, seeded, shown, streamed};
use flowsift_table::{
    BadRows, Cells, Format, Input, Layout, Options, Plan, ReadError, Reader, Writer,
};
use proptest::prelude::*;
use proptest::sample::Index;

fn open_stream(stream: impl Read + Send + 'static) -> Reader {
    Reader::open(Input::Stream(Box::new(stream)), &Options::default()).unwrap()
}

/// Calls a function for each read.
struct Reads<F>(F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for Reads<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0(buffer)
    }
}

fn endless(row: &'static str) -> impl Read + Send {
    let mut bytes = row.bytes().cycle();
    Reads(move |buffer: &mut [u8]| {
        Ok(buffer.iter_mut().zip(&mut bytes).map(|(to, from)| *to = from).count())
    })
}

#[test]
fn threads_and_read_sizes_change_nothing() {
    let rows: String =
        (1..80_000).map(|row| format!("{},w{}\n", 1.0 / f64::from(row), row % 9)).collect();
    let file = format!("x,y\n{rows}");
    let expected = load(&file);
    for threads in [1, 5] {
        let mut rest = Cursor::new(file.clone());
        let trickle = Reads(move |buffer: &mut [u8]| (&mut rest).take(777).read(buffer));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let table = pool.install(|| open_stream(trickle).load(&Plan::default())).unwrap();
        assert_eq!(table.profile, expected.profile);
        assert!(shown(&table) == shown(&expected));
    }
}

#[test]
fn a_stream_that_breaks_off_gives_its_whole_rows() {
    let failing =
        |error: fn() -> io::Error| b"a,b\n1,2\n3,45".chain(Reads(move |_: &mut [u8]| Err(error())));
    let (rows, remarks) =
        streamed(open_stream(failing(|| io::Error::other("bad checksum"))), &["b"]);
    assert_eq!((rows, remarks.cut_off), (vec!["2: 2".to_owned()], Some("bad checksum".into())));
    let input = Input::Stream(Box::new(failing(|| io::Error::from_raw_os_error(5))));
    assert!(matches!(Reader::open(input, &Options::default()), Err(ReadError::Io(_))));
}

#[test]
fn an_endless_stream_stops_on_an_error() {
    let stopped = open_stream(b"a,b\n".chain(endless("1,2\n"))).stream(
        &["a"],
        |_| (),
        |()| Err(ReadError::Empty),
    );
    assert!(matches!(stopped, Err(ReadError::Empty)));
    let all_bad = open_stream(b"a,b\n".chain(endless("1,2,3\n"))).profile(&Plan::default());
    assert!(matches!(all_bad, Err(ReadError::ManyBadRows { line: 2, .. })));
}

#[test]
fn only_many_bad_rows_stop_a_read() {
    let stops = |(bad, good)| {
        let mut rows = BadRows::default();
        (0..bad).for_each(|line| rows.add(line, "cause"));
        rows.check(good).is_err()
    };
    assert_eq!([(0, 0), (2, 1), (5, 5), (1000, 99_000)].map(stops), [false; 4]);
    assert_eq!([(1, 0), (3, 2), (6, 20), (11_000, 89_000)].map(stops), [true; 4]);
}

struct Sample;

impl Layout for Sample {
    type Row = u64;

    fn cells(&self, &row: &u64, cells: &mut impl Cells) {
        cells.number::<2>("price", (row != 1).then_some(row * 125));
        cells.time("at", (row != 2).then_some(1_700_000_000_000_000_001 + row as i64));
        cells.text("shop", Some(["a, \"b\"", "c"][row as usize % 2]));
    }
}

fn written(format: Format, rows: u64) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(&mut file, format, Sample, &0).unwrap();
    writer.write(&(0..rows).collect::<Vec<_>>()).unwrap();
    writer.finish().unwrap();
    file
}

#[test]
fn what_is_written_is_read_back() {
    let at = "at Time: 2023-11-14T22:13:20.000000001Z|2023-11-14T22:13:20.000000002Z|";
    let long = shown(&load(written(Format::Csv, 70_000)));
    for format in [Format::Csv, Format::JsonLines, Format::Parquet] {
        assert_eq!(
            shown(&load(written(format, 3))),
            ["price Number: 0||2.5", at, "shop Category: a, \"b\"|c|a, \"b\""]
        );
        assert!(shown(&load(written(format, 70_000))) == long);
    }
    assert_eq!(streamed(open(written(Format::Parquet, 2)), &["shop", "absent"]).0[1], "2: c|");
}

/// Either outcome is fine, if it is not a panic and the table is whole.
fn check_outcome(file: &[u8]) {
    if let Ok(table) = load_with(file, &Options::default()) {
        let columns = table.profile.columns.iter();
        let mut lengths = columns.map(|column| common::values(&table, &column.name).len());
        assert!(lengths.all(|length| length as u64 == table.profile.rows));
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn damage_causes_no_panic(sample in 0..4usize, changes in prop::collection::vec(any::<(Index, u8)>(), 1..4)) {
        let mut file = match [Format::Csv, Format::JsonLines, Format::Parquet].get(sample) {
            Some(format) => written(*format, 20),
            None => common::workbook(&[("Data", &[&["a", "b"], &["1", "x"]])]),
        };
        changes.iter().for_each(|(at, byte)| *at.get_mut(&mut file) = *byte);
        check_outcome(&file);
    }

    #[test]
    fn noise_causes_no_panic(
        start in "|a,b\n|\\[\\{|\\{\"a\":|#fields\ta\tb\n|@attribute a real\n@attribute b \\{x\\}\n@data\n",
        noise in "([ ,;\t\r\n\"'{}\\[\\]:#%\\\\.é-]|[0-9]{1,20}|a|Total|#fields\t|#separator |Jan|\"a\":){0,60}",
    ) {
        check_outcome((start + &noise).as_bytes());
    }
}
