//! Reads tables from memory, and shows them as text that is easy to compare.
#![allow(dead_code, reason = "each test file uses a part")]

use std::io::{Cursor, Write};

use flowsift_table::{Cell, Column, Input, Options, Plan, ReadError, Reader, Remarks, Rows, Table};
use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

pub fn open_with(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Reader, ReadError> {
    Reader::open(Input::Stream(Box::new(Cursor::new(bytes.as_ref().to_vec()))), options)
}

pub fn open(bytes: impl AsRef<[u8]>) -> Reader {
    open_with(bytes, &Options::default()).unwrap()
}

pub fn load_with(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Table, ReadError> {
    open_with(bytes, options)?.load(&Plan::default())
}

pub fn load(bytes: impl AsRef<[u8]>) -> Table {
    load_with(bytes, &Options::default()).unwrap()
}

pub fn error(bytes: impl AsRef<[u8]>) -> String {
    load_with(bytes, &Options::default()).unwrap_err().to_string()
}

/// A gap is empty.
pub fn values(table: &Table, name: &str) -> Vec<String> {
    let shown = |cell: Option<Cell>| cell.map(|cell| cell.to_string()).unwrap_or_default();
    match table.column(name).unwrap_or_else(|| panic!("no column {name}")) {
        Column::Numbers(all) => {
            all.iter().map(|it| shown((!it.is_nan()).then_some(Cell::Number(it)))).collect()
        }
        Column::Times(all) => all.iter().map(|time| shown(time.map(Cell::Time))).collect(),
        Column::Categories(all) => {
            all.iter().map(|code| code.map_or("", |code| all.level(code)).into()).collect()
        }
    }
}

/// Each column as "name Kind: a|b|c".
pub fn shown(table: &Table) -> Vec<String> {
    let columns = table.profile.columns.iter();
    columns
        .map(|it| format!("{} {:?}: {}", it.name, it.kind, values(table, &it.name).join("|")))
        .collect()
}

/// Each row as "line: a|b|c", or "line! cause".
pub fn streamed(reader: Reader, columns: &[&str]) -> (Vec<String>, Remarks) {
    let parse = |rows: Rows| {
        let mut shown = Vec::new();
        rows.for_each(|line, row| {
            shown.push(match row {
                Ok(cells) => format!(
                    "{line}: {}",
                    cells.iter().map(Cell::to_string).collect::<Vec<_>>().join("|")
                ),
                Err(cause) => format!("{line}! {cause}"),
            })
        });
        shown
    };
    let mut all = Vec::new();
    let remarks = reader.stream(columns, parse, |rows| {
        all.extend(rows);
        Ok::<_, ReadError>(())
    });
    (all, remarks.unwrap())
}

/// An xlsx file. A cell is a number if it reads as one, a date after `@`, an error after `#`, and
/// otherwise text; `'` forces text.
pub fn workbook(sheets: &[(&str, &[&[&str]])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, content: String| {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    };
    let link = |id: &str, kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationship Id="{id}" Type="{kind}" Target="{target}"/>"#)
    };
    let (mut list, mut links) = (String::new(), String::new());
    for (id, (name, rows)) in sheets.iter().enumerate() {
        list += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="s{id}"/>"#);
        links += &link(&format!("s{id}"), "worksheet", &format!("worksheets/{id}.xml"));
        let row = |cells: &&[&str]| {
            format!("<row>{}</row>", cells.iter().map(sheet_cell).collect::<String>())
        };
        let rows: String = rows.iter().map(row).collect();
        add(
            &format!("xl/worksheets/{id}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        );
    }
    let root = link("w", "officeDocument", "xl/workbook.xml");
    add("_rels/.rels", format!("<Relationships>{root}</Relationships>"));
    add("xl/workbook.xml", format!("<workbook><sheets>{list}</sheets></workbook>"));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    let formats = r#"<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs>"#;
    add("xl/styles.xml", format!("<styleSheet>{formats}</styleSheet>"));
    zip.finish().unwrap().into_inner()
}

fn sheet_cell(value: &&str) -> String {
    match value.split_at_checked(1) {
        None => "<c/>".into(),
        Some(("@", serial)) => format!(r#"<c s="1"><v>{serial}</v></c>"#),
        Some(("#", _)) => format!(r#"<c t="e"><v>{value}</v></c>"#),
        _ if value.parse::<f64>().is_ok() => format!("<c><v>{value}</v></c>"),
        _ => format!(r#"<c t="inlineStr"><is><t>{}</t></is></c>"#, value.trim_start_matches('\'')),
    }
}
