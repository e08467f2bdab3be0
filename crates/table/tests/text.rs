//! Text stays text in every format.

use flowsift_table::{Cells, Format, Layout, Writer};

struct Notes;

impl Layout for Notes {
    type Row = &'static str;

    fn cells(&self, note: &Self::Row, cells: &mut impl Cells) {
        cells.text("note", Some(note));
        cells.numbers::<0>("none", Some(std::iter::empty()));
    }
}

const NOTES: [&str; 6] = ["plain", "=1+1", "-2+3", "-1", "say \"hi\",\nthen", "\u{1b}é"];

fn written(format: Format) -> String {
    let mut out = Vec::new();
    let mut writer = Writer::new(&mut out, format, Notes, &"").unwrap();
    writer.write(&NOTES).unwrap();
    writer.finish().unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn csv_quotes_text_and_disarms_formulas() {
    let expected =
        "note,none\nplain,\n\"'=1+1\",\n\"'-2+3\",\n-1,\n\"say \"\"hi\"\",\nthen\",\n\u{1b}é,\n";
    assert_eq!(written(Format::Csv), expected);
}

#[test]
fn json_gives_the_text_back() {
    let lines = written(Format::JsonLines);
    let objects =
        lines.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    assert!(objects.eq(NOTES.map(|note| serde_json::json!({"note": note, "none": []}))));
}
