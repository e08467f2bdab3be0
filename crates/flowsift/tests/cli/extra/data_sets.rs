//! Public tables against the rows, columns and classes that their manifests state.

use serde_json::Value;

use super::data;
use crate::program::Folder;

fn inspect(file: &str) -> Value {
    let path = data().join(file);
    let run = Folder::new().run(&["inspect", path.to_str().unwrap(), "--format", "json"]);
    assert!(!run.stderr.contains("line "), "{}", run.stderr);
    run.json_lines().remove(0)
}

fn manifest(folder: &str) -> String {
    std::fs::read_to_string(data().join(folder).join("MANIFEST.md")).unwrap()
}

fn number(text: &str) -> u64 {
    text.trim().replace(',', "").parse().unwrap_or_else(|_| panic!("'{text}' is no number"))
}

/// The rows of each label as the file spells it, most first.
fn label_counts(table: &Value) -> Vec<u64> {
    let classes = table["classes"].as_array().unwrap().iter();
    let labels = classes.flat_map(|class| class["labels"].as_object().unwrap().values());
    let mut counts: Vec<u64> = labels.map(|rows| rows.as_u64().unwrap()).collect();
    counts.sort_by(|one, other| other.cmp(one));
    counts
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA"]
fn intrusion_data_sets_match_their_manifest() {
    let (manifest, mut checked) = (manifest("ids"), 0);
    for section in manifest.split("\n### ").skip(1).filter(|text| text.contains("- classes")) {
        let file = section.lines().next().unwrap();
        let table = inspect(&format!("ids/{file}"));
        assert_ne!(table["schema"], "table", "{file}");
        let stated = section.lines().filter_map(|line| line.strip_prefix("- classes: "));
        let mut stated = stated.map(|line| {
            line.split(", `")
                .map(|class| number(class.rsplit('`').next().unwrap()))
                .collect::<Vec<_>>()
        });
        let counts = label_counts(&table);
        assert!(stated.any(|stated| stated == counts), "{file}: {counts:?}");
        assert_eq!(table["rows"], counts.iter().sum::<u64>(), "{file}");
        let shape =
            section.lines().find_map(|line| line.split_once(" rows, ")?.1.split_once(" columns"));
        let width = table["columns"].as_array().unwrap().len() as u64;
        assert_eq!(width, shape.map_or(79, |(columns, _)| number(columns)), "{file}");
        if table["schema"] == "nsl-kdd" {
            assert_eq!(
                table["classes"].as_array().unwrap().len(),
                if file.contains("arff") { 2 } else { 5 }
            );
        }
        checked += 1;
    }
    assert_eq!(checked, 29);
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA"]
fn outlier_tables_match_their_manifest() {
    let (manifest, mut checked) = (manifest("outliers"), 0);
    for line in manifest.lines().filter(|line| line.starts_with("| ")) {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let (file, rows, outliers) = match cells[2].split_once(" rows") {
            _ if cells[1].starts_with("adbench/") => {
                (cells[1].to_owned(), cells[3], Some(cells[5]))
            }
            Some((rows, rest)) => {
                (format!("credit/{}.csv.gz", cells[1]), rows, rest.split(' ').nth(1))
            }
            None => continue,
        };
        let table = inspect(&format!("outliers/{file}"));
        let found = table["classes"].as_array().unwrap().iter().find(|class| class["name"] == "1");
        assert_eq!(table["rows"], number(rows), "{file}");
        assert_eq!(found.and_then(|class| class["rows"].as_u64()), outliers.map(number), "{file}");
        if file.starts_with("adbench/") {
            let columns = table["columns"].as_array().unwrap().iter();
            let features = columns.filter(|it| it["role"] == "feature" && it["type"] == "number");
            assert_eq!(features.count() as u64, number(cells[4]), "{file}");
        }
        checked += 1;
    }
    assert_eq!(checked, 38);
}

#[test]
#[ignore = "extra: needs FLOWSIFT_DATA"]
fn the_remaining_tables_have_their_stated_rows() {
    let stated = [
        ("apps/iscx2016/flows.csv.gz", 36_836),
        ("apps/iscx2016/arff/scenarioA1-15s-VPN.arff.gz", 18_758),
        ("apps/iscx2016/arff/scenarioB-15s.arff.gz", 18_758),
        ("apps/iscx2016/arff/scenarioB-120s.arff.gz", 10_782),
        ("apps/ndpi/labels.csv.gz", 1923),
        ("apps/nims/NIMS_IMA_sample_data.csv.gz", 1867),
        ("ids/nsl-kdd/Attack_Types.csv.gz", 24),
        ("ids/nsl-kdd/Field_Names.csv.gz", 41),
        ("ids/unsw-nb15/NUSW-NB15_features.csv.gz", 49),
    ];
    for (file, rows) in stated {
        assert_eq!(inspect(file)["rows"], rows, "{file}");
    }
}
