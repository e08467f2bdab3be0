//! `--rules`

use crate::applications::{applications, folder};
use crate::payments::trained;

const RULES: &str = "\u{feff}# Limits\r\nlarge: Amount > 5,000\r\ncustomer id = 7 and age < 200\r\ncountry = FR\r\n";

#[test]
fn a_rule_that_fires_is_a_reason_and_is_listed_beyond_the_budget() {
    let folder = folder();
    folder.write("rules.txt", RULES);
    let run = folder.line("scan all.csv --rules rules.txt --format json");
    assert!(run.stderr.contains("Rule 'customer id = 7 and age < 200' fires on 29 rows."));
    assert!(run.stderr.contains("Rule 'country = FR' fires on 0 rows."));
    let incidents = run.json_lines();
    assert_eq!(incidents.len(), 1 + 29 + 20);
    let large = incidents.iter().find(|it| it["row"] == 11).unwrap();
    assert_eq!(large["reasons"][0]["text"], "rule 'Amount > 5,000' (large) fires: amount is 9,400");
    assert_eq!(
        (&large["reasons"][0]["value"], &large["reasons"][1]["feature"]),
        (&9400.0.into(), &"amount".into())
    );
    assert_eq!(incidents.iter().find(|it| it["row"] == 8).unwrap()["severity"], "medium");
    assert_eq!(folder.listed("all.csv --rules rules.txt --top 5").len(), 5);
}

#[test]
fn a_model_keeps_its_rules_until_others_are_given() {
    let folder = folder();
    folder
        .write("rules.txt", RULES)
        .write("others.txt", "customer id = 8")
        .write("new.csv", applications(10, 1));
    folder.line("train all.csv -o m --rules rules.txt --contamination 0.1%").succeeded();
    for (options, row) in [("", 8), ("--rules others.txt", 9)] {
        let lines = folder
            .line(&format!("predict m new.csv --explain --format jsonl {options}"))
            .json_lines();
        let outliers: Vec<_> =
            lines.iter().filter(|line| line["prediction"] == "outlier").collect();
        assert!(outliers.len() == 1 && outliers[0]["row"] == row, "{outliers:?}");
        assert!(outliers[0]["score"].as_f64() > Some(0.5));
        assert!(outliers[0]["reasons"].as_str().unwrap().starts_with("rule 'customer id = "));
        assert_eq!(folder.listed(&format!("new.csv --model m {options}")), [row]);
    }
    assert!(folder.line("inspect m").stdout.contains("Amount > 5,000; customer id = 7"));
}

#[test]
fn a_rules_file_may_be_in_any_encoding() {
    let folder = folder();
    folder.write("all.csv", applications(2000, 0).replace("KP", "Côte d'Ivoire"));
    let wide = "\u{feff}country = côte d'ivoire".encode_utf16().flat_map(u16::to_le_bytes);
    for rules in [b"country = C\xf4te d'Ivoire".to_vec(), wide.collect()] {
        let run = folder.write("rules.txt", rules).line("scan all.csv --rules rules.txt");
        assert!(run.stdout.contains("fires on 1 row."), "{run:?}");
    }
}

#[test]
#[cfg(unix)]
fn rules_may_come_through_a_pipe() {
    let arguments = ["scan", "new.csv", "--model", "m", "--rules", "/dev/stdin"];
    let run = trained("--method forest").pipe(b"payment_id = p2000", &arguments);
    assert!(run.succeeded().stdout.contains("fires on 1 row."));
}

#[test]
fn rules_add_to_a_classifier() {
    let folder = trained("--method forest");
    folder.write("rules.txt", "payment_id in (p2000, p2003)");
    let lines = folder.line("predict m new.csv --rules rules.txt --format jsonl").json_lines();
    let classes: Vec<_> =
        lines[..4].iter().map(|line| line["prediction"].as_str().unwrap()).collect();
    assert_eq!(classes, ["unknown", "normal", "normal", "Theft"]);
}

#[test]
fn a_bad_rule_is_refused_with_its_place() {
    let folder = folder();
    folder.write("typo.txt", "age > 1\ntotal > 5").write("prose.txt", "\nflag big ones");
    folder.refuses("scan all.csv --rules typo.txt", "line 2: there is no column 'total'");
    folder.refuses(
        "train all.csv -o m --rules prose.txt",
        "prose.txt: line 2: 'flag big ones' is no rule",
    );
    folder.refuses("scan all.csv --rules absent.txt", "absent.txt");
    folder.refuses("scan all.csv --rules typo.txt -o typo.txt", "typo.txt");
    assert_eq!(folder.read("typo.txt"), "age > 1\ntotal > 5");
}
