//! Files that other programs wrote. Needs `python3` with pandas, pyarrow, Polars and openpyxl:
//! `cargo test -p flowsift-table --test peers -- --ignored`.

mod common;

use std::fs::{self, File};
use std::process::Command;

use common::{load, shown};
use flowsift_table::{Input, Options, Plan, Reader};

#[test]
#[ignore = "extra: needs pandas, pyarrow, Polars and openpyxl"]
fn files_of_other_programs_are_read_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers.py");
    let status = Command::new("python3").arg(script).arg(folder.path()).status();
    assert!(status.expect("python3 should be installed").success());

    let at = "2024-03-01T12:30:15.000000Z";
    let types = folder.path().join("types");
    assert_eq!(
        shown(&load(fs::read(&types).unwrap())),
        [
            &format!("ms Time: {at}|"),
            &format!("ns Time: {at}|"),
            "date Time: 2024-03-01T00:00:00.000000Z|",
            "clock Number: 90|",
            "s Number: 90|",
            "millis Number: 1.5|",
            "micros Number: 0.25|",
            "nanos Number: 0.084044|",
            "decimal Number: -12.34|",
            "u32 Number: 4294967295|",
            "u64 Category: 18446744073709551615|",
            "half Number: 1.5|",
            "flag Category: true|",
            "list Category: 1 3|",
            "flow.bytes Number: 5|",
            "flow.tags Category: a b|",
            "nothing Number: |",
        ]
    );
    fs::remove_file(types).unwrap();

    let columns = [
        ("amount Number", "1.5||-1234.25"),
        ("shop Category", "Café, \"Rouge\"|two\nlines|"),
        ("at Time", &format!("{at}||{at}")),
    ];
    let expected = columns.map(|(name, three)| format!("{name}: {}", [three; 3000].join("|")));
    let paths: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(paths.len(), 16);
    for path in paths {
        let reader = Reader::open(Input::File(File::open(&path).unwrap()), &Options::default());
        let table = reader.and_then(|reader| reader.load(&Plan::default()));
        assert!(table.is_ok_and(|table| shown(&table) == expected), "{}", path.display());
    }
}
