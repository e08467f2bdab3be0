//! Outliers without labels: `scan` on a table, and detectors in `train`, `predict` and `compare`.

use crate::applications::{ODD, applications, folder};
use crate::payments::{edited, payments};
use crate::program::{Folder, pipe};

#[test]
fn the_odd_rows_come_first_with_their_identifiers_and_reasons() {
    let folder = folder();
    let incidents = folder.line("scan all.csv --format json").json_lines();
    assert_eq!(incidents.len(), 20);
    for (row, identifier, reason) in ODD {
        let incident = incidents[..6].iter().find(|it| it["row"] == row).expect(reason);
        assert_eq!(incident["identifiers"]["application_id"], identifier);
        assert_eq!((&incident["line"], &incident["kind"]), (&(row + 1).into(), &"anomaly".into()));
        assert_ne!(incident["severity"], "low", "{incident}");
        let reasons = incident["reasons"].as_array().unwrap();
        assert!(reasons[0]["text"].as_str().unwrap().starts_with(reason), "{incident}");
        let sum: f64 = reasons.iter().map(|it| it["contribution"].as_f64().unwrap()).sum();
        assert!((sum - incident["score"].as_f64().unwrap()).abs() < 1e-3);
    }
    let text = folder.line("scan all.csv").succeeded().stdout;
    assert!(text.contains("row 11 (application_id 000010, customer id 10) stands out"), "{text}");
    assert!(text.contains("Not scored: application_id (identifier) and customer id (identifier)."));
    assert_eq!(folder.line("scan all.csv --fail-on medium").status, 1);
}

#[test]
fn identifiers_and_labels_are_never_scored() {
    let folder = folder();
    let disguised = edited(&applications(2000, 0), |number, cells| {
        let more = ["account", "batch", "is_fraud", "outcome"].map(String::from);
        let odd = u64::from(number == 500);
        let own = [400_000_000 + number as u64 % 900 + odd * 500_000_000, odd * 999, odd, odd];
        cells.extend(if number == 0 { more } else { own.map(|it| it.to_string()) });
        if number == 500 {
            (cells[0], cells[1]) = ("99999999999999999999".into(), "123456".into());
        }
    });
    folder.write("more.csv", disguised);
    for method in ["auto", "des-hbos", "knn"] {
        assert_eq!(
            folder
                .listed(&format!("more.csv --id batch --label outcome --top 50 --method {method}")),
            folder.listed(&format!("all.csv --top 50 --method {method}"))
        );
    }
    assert!(folder.listed("more.csv --top 5").contains(&500));
    let all = folder.line("scan more.csv --top 2000 --format csv").succeeded().stdout;
    assert!(all.contains(",500,99999999999999999999,900000500,123456,"));
    folder.refuses("scan all.csv --id nothing", "nothing");
}

#[test]
fn running_numbers_cards_and_names_are_shown_and_times_of_day_are_scored() {
    let invoices = |first: u64| -> String {
        let line = |row: u64| {
            let (hour, minute) = if row == 20 { (3, 12) } else { (8 + row * 7 % 9, row * 13 % 60) };
            let (card, name) = (4_111_000_000_000_000_001 + first + row % 40, first + row % 280);
            let (amount, number) = (50 + row * 37 % 41, first + row);
            format!(
                "{card},Person {name},{number},{hour}:{minute:02},{},{amount}\n",
                5411 + row % 2
            )
        };
        ["Card Number,Name,Beleg,Time,MCC,Amount\n".into()]
            .into_iter()
            .chain((0..300).map(line))
            .collect()
    };
    let folder = Folder::new();
    folder
        .write("march.csv", invoices(1000))
        .write("april.csv", invoices(1300))
        .write("rules", "time < 6:00");
    let text = folder.line("scan march.csv --top 1 --rules rules").succeeded().stdout;
    assert!(
        text.contains("row 21 (Beleg 1020, Name Person 1020, Card Number 4111000000000001021)"),
        "{text}"
    );
    assert!(
        text.contains("Time is 03:12; usually 08:") && text.contains("fires on 1 row."),
        "{text}"
    );
    let said = folder.line("train march.csv -o m").succeeded().stderr;
    assert!(
        said.contains("Not scored: Card Number (identifier), Name (identifier) and Beleg"),
        "{said}"
    );
    assert_eq!(folder.listed("april.csv --model m"), folder.listed("march.csv --model m"));
    assert_eq!(folder.listed("april.csv --model m")[0], 21);
    let features = folder.json("inspect m")["features"].clone();
    assert_eq!([0, 1, 2].map(|at| features[at]["type"].clone()), ["time", "category", "number"]);
}

#[test]
fn in_a_small_table_the_outlier_is_not_usual() {
    let run = pipe(b"amount\n110\n120\n9000\n135\n125\n115\n", &["scan", "-"]).succeeded();
    assert!(
        run.stdout.contains("row 3 stands out\n     why      amount is 9,000; usually 115 to 135"),
        "{run:?}"
    );
    assert!(run.stderr.contains("with only 6 rows"));
}

#[test]
fn a_budget_sets_how_many_rows_are_listed() {
    let folder = folder();
    let all = folder.listed("all.csv --top 5000");
    assert_eq!(all.len(), 2000);
    for (budget, rows) in
        [("--top 3", 3), ("--contamination 0.1", 200), ("--contamination 2.5%", 50)]
    {
        assert_eq!(folder.listed(&format!("all.csv {budget}")), all[..rows]);
    }
    let text = folder.line("scan all.csv --top 30").succeeded().stdout;
    assert!(text.contains("#30 ") && !text.contains("#31 "));
    assert!(folder.line("scan all.csv --top 1").stdout.contains("of medium severity or more"));
    assert_eq!(folder.write("few.csv", applications(100, 0)).listed("few.csv").len(), 10);
    folder.refuses("scan all.csv --top 0", "--top");
    folder.refuses("scan all.csv --contamination 70%", "at most 50%");
}

#[test]
fn a_table_without_odd_rows_is_quiet() {
    let table = edited(&applications(2000, 0), |_, cells| drop(cells.remove(2)));
    let lines: Vec<_> = table.lines().collect();
    let table = [&lines[..1], &lines[50..]].concat().join("\n");
    let run = pipe(table.as_bytes(), &["scan", "-", "--fail-on", "medium"]).succeeded();
    assert!(run.stdout.starts_with("Verdict: no row stands out") && run.stdout.contains("#1 low"));
    assert!(pipe(b"id,amount\n", &["scan", "-"]).succeeded().stdout.contains("holds no rows"));
    let alone = format!("amount\n{}900\n", "5\n6\n7\n".repeat(100));
    assert!(pipe(alone.as_bytes(), &["scan", "-"]).stdout.contains("#1 high anomaly: row 301 "));
}

#[test]
fn the_way_a_table_is_saved_changes_nothing() {
    let (folder, table) = (folder(), applications(2000, 0));
    let european =
        format!("Applications in March\n\n{}", table.replace(',', ";").replace('.', ","));
    let (first, second) = table.split_at(table.find("001000,").unwrap());
    folder.write("european.csv", european.replace('\n', "\r\n")).write("parts/a.csv", first);
    folder.write("parts/b.csv", format!("{}\n{second}", table.lines().next().unwrap()));
    for input in ["european.csv", "parts", "all.csv --threads 1"] {
        assert_eq!(folder.listed(input), folder.listed("all.csv"), "{input}");
    }
    assert!(folder.line("scan parts").stdout.contains("line 12 of parts/a.csv"));
}

#[test]
fn a_list_for_a_spreadsheet_keeps_text_as_text() {
    let folder = Folder::new();
    folder.write("all.csv", applications(500, 0).replace("000010,", "=1+1\u{1b}[0m,"));
    folder.line("scan all.csv --top 4 -o review.csv").succeeded();
    let review = folder.read("review.csv");
    assert!(review.starts_with(
        "rank,row,application_id,customer id,kind,severity,score,reasons,file,line\n"
    ));
    assert!(review.lines().count() == 5 && review.contains("'=1+1"), "{review}");
    assert!(!folder.line("scan all.csv").stdout.contains('\u{1b}'));
    folder.refuses("scan all.csv --format eve", "EVE alerts need addresses");
    folder.refuses("scan all.csv --method forest", "needs labels");
}

#[test]
fn a_model_finds_the_same_in_new_rows() {
    let folder = folder();
    folder.write("new.csv", applications(60, 1));
    for method in ["auto", "des-hbos"] {
        folder
            .line(&format!("train all.csv -o m --method {method} --contamination 5%"))
            .succeeded();
        assert_eq!(
            folder.listed("all.csv --model m --top 30"),
            folder.listed(&format!("all.csv --method {method} --top 30"))
        );
        let lines = folder.line("predict m new.csv --explain --format jsonl").json_lines();
        for (row, identifier, _) in ODD {
            let line = &lines[row as usize - 1];
            assert_eq!(
                (&line["prediction"], &line["application_id"]),
                (&"outlier".into(), &identifier.into()),
                "{method}: {line}"
            );
        }
        assert!(lines[10]["reasons"].as_str().unwrap().starts_with(ODD[0].2));
        assert!(lines.iter().filter(|line| line["prediction"] == "normal").count() > 45);
        assert!(folder.line("inspect m").stdout.contains("training rows, so guard it"));
    }
    folder.line("calibrate m all.csv -o m --false-alarms 20%").succeeded();
    assert_eq!(folder.listed("all.csv --model m").len(), 400);
}

#[test]
fn detectors_are_measured_against_labels_that_they_never_see() {
    let folder = Folder::new();
    let table = payments(0..2000);
    let is_kept = |(number, line): &(usize, &str)| *number < 200 || line.ends_with("normal");
    let rare: Vec<_> = table.lines().enumerate().filter(is_kept).map(|it| it.1).collect();
    folder.write("rare.csv", rare.join("\n"));
    let result =
        folder.json("compare rare.csv --methods bulk,des-hbos:detectors=10,boost --seeds 2");
    for method in result["methods"].as_array().unwrap() {
        assert!(method["roc_auc"]["mean"].as_f64() > Some(0.95), "{}", method["method"]);
    }
    folder.write("bare.csv", edited(&rare.join("\n"), |_, cells| drop(cells.pop())));
    folder.line("train rare.csv -o with --method iforest").succeeded();
    folder.line("train bare.csv -o without --method iforest").succeeded();
    let scores = |model: &str| folder.line(&format!("predict {model} rare.csv")).succeeded().stdout;
    assert_eq!(scores("with"), scores("without"));
    assert!(
        folder.json("eval with rare.csv")["methods"][0]["roc_auc"]["mean"].as_f64() > Some(0.8)
    );
}
