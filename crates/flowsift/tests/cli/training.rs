//! `train`, `predict`, `calibrate` and `inspect` of a model, on tables.

use crate::payments::{edited, payments, trained};
use crate::program::Folder;

fn predictions(folder: &Folder, input: &str) -> Vec<String> {
    let lines = folder.line(&format!("predict m {input} --format jsonl")).json_lines();
    lines.iter().map(|line| line["prediction"].as_str().unwrap_or_default().into()).collect()
}

fn count(predictions: &[String], first: usize, name: &str) -> usize {
    predictions.iter().skip(first).step_by(10).filter(|it| *it == name).count()
}

#[test]
fn predictions_follow_the_rows_and_spell_classes_as_the_file_does() {
    let folder = trained("");
    let run = folder.line("predict m new.csv --explain").succeeded();
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!((lines[0], lines.len()), ("row,prediction,score,reasons", 401));
    assert!(
        lines[4].starts_with("4,Theft,0.") && lines[4].contains("\"amount is 9,"),
        "{}",
        lines[4]
    );
    assert!(lines[8].contains("channel is pump, as in no normal row; usually "), "{}", lines[8]);
    let found = predictions(&folder, "new.csv");
    assert_eq!([count(&found, 3, "Theft"), count(&found, 7, "skimming")], [40, 40]);
    assert!(found.iter().filter(|it| *it == "normal").count() > 300);
    assert!(run.stderr.contains("Scored 400 rows: normal ("), "{}", run.stderr);
}

#[test]
fn binary_and_unlabelled_models_have_their_own_words() {
    let found = predictions(&trained("--binary --method forest"), "new.csv");
    assert_eq!([count(&found, 3, "attack"), count(&found, 0, "benign")], [40, 40]);

    let folder = trained("");
    let normal: String = payments(0..2000)
        .lines()
        .filter(|it| !it.ends_with("Theft"))
        .map(|it| format!("{it}\n"))
        .collect();
    folder.write("normal.csv", edited(&normal, |_, cells| drop(cells.pop())));
    assert!(
        folder.line("train normal.csv -o m").succeeded().stderr.contains("no labels were used")
    );
    let found = predictions(&folder, "new.csv");
    assert!(count(&found, 3, "outlier") > 35 && count(&found, 0, "normal") > 35);
    folder.refuses("train normal.csv -o m --method forest", "forest needs labels");
}

#[test]
fn the_same_rows_and_seed_give_the_same_file() {
    let folder = trained("--seed 5");
    let table = payments(0..2000);
    folder.write(
        "typed.csv",
        format!(
            "March\r\n\r\n{}",
            table.replace(',', ";").replace(".5;", ",5;").replace('\n', "\r\n")
        ),
    );
    folder.write("a.csv", payments(0..900)).write("b.csv", payments(900..2000));
    let model = |options: &str| {
        folder.line(&format!("train {options} -o again")).succeeded();
        std::fs::read(folder.path("again")).unwrap()
    };
    let first = std::fs::read(folder.path("m")).unwrap();
    assert!(
        model("typed.csv --seed 5 --threads 1") == first && model("a.csv b.csv --seed 5") == first
    );
    assert!(model("old.csv --seed 6") != first);
}

#[test]
fn columns_match_in_any_order_and_spelling() {
    let folder = trained("--method logistic");
    let new = payments(2000..2400);
    folder.write(
        "other.csv",
        edited(&new.to_uppercase(), |_, cells| {
            cells.pop();
            cells.reverse();
        }),
    );
    assert_eq!(
        folder.line("predict m other.csv").succeeded().stdout,
        folder.line("predict m new.csv").stdout
    );

    folder.write("unseen.csv", new.replace("phone", "app"));
    assert_eq!(count(&predictions(&folder, "unseen.csv"), 3, "Theft"), 40);
    folder.write("lacking.csv", edited(&new, |_, cells| drop(cells.drain(1..3))));
    folder.refuses(
        "predict m lacking.csv",
        "lacking.csv: lacks columns that the training rows have: amount, channel",
    );
    folder.write(
        "words.csv",
        edited(&new, |line, cells| cells[3] = if line > 0 { "few" } else { "items" }.into()),
    );
    folder.refuses("predict m words.csv", "line 2, column 'items': 'few' is not a number");
    folder.write(
        "empty.csv",
        edited(&new, |line, cells| cells[1].truncate(if line > 0 { 0 } else { 9 })),
    );
    assert!(
        folder
            .line("predict m empty.csv")
            .succeeded()
            .stderr
            .contains("no row has a value for 'amount'")
    );
}

#[test]
fn a_bad_row_keeps_its_number() {
    let folder = trained("--method boost");
    let broken = edited(&payments(2000..2400), |line, cells| {
        cells.extend((line == 2).then(|| "one,too,many".into()))
    });
    let run = folder.write("broken.csv", broken).line("predict m broken.csv").succeeded();
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!((lines[2], lines.len()), ("2,,", 401));
    assert!(
        lines[4].starts_with("4,Theft") && run.stderr.contains("skipped 1 bad row: line 3"),
        "{run:?}"
    );
}

#[test]
fn labels_may_be_numbers_gaps_and_other_words() {
    let folder = Folder::new();
    let table =
        payments(0..600).replace("label", "verdict").replace("normal", "1").replace("Theft", "-1");
    folder.write("t.csv", table.replace("skimming", ""));
    let run =
        folder.line("train t.csv -o m --label Verdict --benign 1.0 --method forest").succeeded();
    assert!(run.stderr.contains("left out 60 rows without a label"), "{}", run.stderr);
    assert!(folder.line("predict m t.csv").stdout.contains("\n4,-1,"));
    assert_eq!(folder.json("eval m t.csv")["methods"][0]["recall"]["mean"], 1.0);
    folder.refuses("train t.csv -o m --label verdict --binary", "name it with --benign");
    folder.refuses(
        "train t.csv -o m --label verdict --benign ok",
        "no row has the class 'ok'; the classes are 1, -1",
    );
    folder.refuses("train t.csv -o m --label payment_id", "more than 256 classes");
}

#[test]
fn users_text_stays_text() {
    let folder = Folder::new();
    folder.write(
        "t.csv",
        payments(0..300).replace("Theft", "=cmd()").replace("amount", "@\x1b[2Jsum"),
    );
    let run = folder.line("train t.csv -o m").succeeded();
    let predicted = folder.line("predict m t.csv --explain").succeeded().stdout;
    assert!(predicted.contains("\n4,\"'=cmd()\",") && predicted.contains(",\"'@"), "{predicted}");
    let shown = ["inspect m", "eval m t.csv", "scan t.csv --model m"]
        .map(|it| folder.line(it).succeeded().stdout);
    assert!(!shown.concat().contains('\x1b') && !run.stderr.contains('\x1b'));
}

#[test]
fn inspect_shows_what_was_learned() {
    let folder = trained("--method pca-forest --ignore branch --set criterion=entropy");
    let model = folder.json("inspect m");
    let names: Vec<_> = model["features"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    assert_eq!(names, ["amount", "channel", "items", "paid"]);
    assert_eq!(
        (&model["settings"]["criterion"], &model["classes"][0]["rows"]),
        (&"entropy".into(), &1600.into())
    );
    assert!(model["pca"]["trials"].as_array().unwrap().len() > 10);
    let text = folder.line("inspect m").succeeded().stdout;
    assert!(
        text.contains("eigenvalue")
            && text.contains("channel=pump")
            && text.contains("validation accuracy"),
        "{text}"
    );
}

#[test]
fn calibrating_changes_the_rate_of_false_alarms() {
    let folder = trained("");
    folder.write("later.csv", payments(3000..5000));
    let rate = |model: &str| {
        folder.json(&format!("eval {model} new.csv"))["methods"][0]["false_positive_rate"]["mean"]
            .as_f64()
            .unwrap()
    };
    let run = folder.line("calibrate m later.csv -o loose --false-alarms 20%").succeeded();
    assert!(
        run.stderr.contains("left out 400 rows not labelled as benign")
            && run.stderr.contains("on 1,600 normal rows")
    );
    assert!(
        rate("m") < 0.08 && (0.12..0.3).contains(&rate("loose")),
        "{} and {}",
        rate("m"),
        rate("loose")
    );
    assert!(
        folder
            .line("calibrate m old.csv -o m")
            .succeeded()
            .stderr
            .contains("100% of these rows were trained on")
    );
}

#[test]
fn mistakes_are_named_and_lose_nothing() {
    let folder = trained("--method naive-bayes");
    let whole = std::fs::read(folder.path("m")).unwrap();
    let (mut flipped, mut newer) = (whole.clone(), whole.clone());
    (flipped[100], newer[16]) = (!whole[100], 2);
    folder.write("cut", &whole[..200]).write("flipped", flipped).write("newer", newer);
    for (command, cause) in [
        ("predict cut new.csv", "cut: is a damaged model: it is cut off"),
        ("inspect flipped", "flipped: is a damaged model: its checksum does not match"),
        (
            "scan new.csv --model newer",
            "is a model of format 2, and this flowsift reads those up to 1",
        ),
        ("eval new.csv m", "new.csv: is not a flowsift model"),
        ("eval m new.csv -o m", "would be overwritten"),
        ("train old.csv -o old.csv", "would be overwritten"),
        ("train old.csv -o m --method frost", "no method 'frost'; they are auto, pca-forest"),
        ("train old.csv -o m --set tree=5", "auto has no setting 'tree'; it has balance, depth"),
        ("train old.csv -o m --set trees=many", "'many' is no value for trees"),
        ("train old.csv -o m --set trees=0", "`trees` must be from 1"),
        ("train old.csv -o m --ignore amout", "has no column 'amout'"),
        ("train old.csv -o m --false-alarms 0.5", "write 0.5% or 50%"),
        ("train old.csv -o m --ignore amount,channel,items,branch,paid", "no column is left"),
        ("train old.csv -o m --features flows", "no column that is known to hold src_ip"),
    ] {
        folder.refuses(command, cause);
    }
    assert!(std::fs::read(folder.path("m")).unwrap() == whole);
}

#[test]
fn a_scan_of_a_table_lists_rows() {
    let folder = trained("");
    let incidents =
        folder.line("scan new.csv --model m --format json --min-severity medium").json_lines();
    let thefts: Vec<_> = incidents.iter().filter(|it| it["kind"] == "Theft").collect();
    assert!(thefts.len() == 40 && thefts.iter().all(|it| it["row"].as_u64().unwrap() % 10 == 4));
    let reason = &incidents.iter().find(|it| it["kind"] == "skimming").unwrap()["reasons"][0];
    assert_eq!((&reason["feature"], &reason["value"]), (&"channel".into(), &"pump".into()));
    assert_eq!(folder.line("scan new.csv --model m --fail-on high").status, 1);
    folder.refuses("scan new.csv --model m --format eve", "EVE alerts need addresses");
}

#[test]
fn hours_are_those_of_the_models_time_zone() {
    let folder = Folder::new();
    let at_night = |table: String| {
        edited(&table, |_, cells| {
            if cells[6] == "Theft" {
                (cells[1], cells[5]) = ("50".into(), format!("{} 03:00", &cells[5][..10]));
            }
        })
    };
    folder
        .write("old.csv", at_night(payments(0..800)))
        .write("local.csv", at_night(payments(0..20)));
    folder.write("utc.csv", at_night(payments(0..20)).replace(" 03:00", "T11:00Z"));
    folder.line("train old.csv -o m --method forest --time-zone America/Los_Angeles").succeeded();
    for input in ["local.csv", "utc.csv"] {
        let run = folder.line(&format!("predict m {input} --explain")).succeeded();
        assert!(
            run.stdout.contains("paid is Friday 03:00; usually 08:00 to 17:00"),
            "{}",
            run.stdout
        );
        assert_eq!(count(&predictions(&folder, input), 3, "Theft"), 2);
    }
}

#[test]
fn categories_that_programs_rewrite_still_match_and_others_are_told_of() {
    let folder = Folder::new();
    let spelled = |[shop, web, phone]: [&str; 3]| {
        payments(0..900).replace("shop", shop).replace("web", web).replace("phone", phone)
    };
    folder
        .write("old.csv", spelled(["True", "False", "00123"]))
        .write("same.csv", spelled(["1", "0", "123"]));
    folder.write("other.csv", spelled(["a", "b", "c"])).line("train old.csv -o m").succeeded();
    let run = folder.line("predict m old.csv").succeeded();
    assert!(
        run.stdout == folder.line("predict m same.csv").stdout
            && run.stderr.contains("these rows were trained on")
    );
    assert!(
        folder
            .line("predict m other.csv")
            .stderr
            .contains("many values of 'channel' are not in the training rows")
    );
}

#[test]
fn the_label_and_the_identifiers_are_told_from_the_features() {
    let folder = Folder::new();
    let table = edited(&payments(0..600), |line, cells| {
        let is_fraud = if cells[6] == "normal" { "N" } else { "Y" };
        (cells[0], cells[6]) = ((line * 7 % 601).to_string(), is_fraud.into());
        cells.push((line * 7919 % 100_003).to_string());
    });
    let rows = table.split_once('\n').unwrap().1;
    folder
        .write("t.csv", format!(",amount,class,items,branch,paid,Fraud Flag,card_number\n{rows}"));
    let run = folder.line("train t.csv -o m").succeeded();
    assert!(
        run.stderr.contains("with 5 features, labelled by 'Fraud Flag'")
            && !run.stderr.contains("warning"),
        "{run:?}"
    );
    folder.write("t.csv", folder.read("t.csv").replace(",N,", ",fine,"));
    assert!(
        folder
            .line("train t.csv -o m")
            .succeeded()
            .stderr
            .contains("neither of the classes 'fine' and 'Y' is known as benign")
    );
    folder.refuses("train t.csv -o m --ignore FraudFlag --benign fine", "has no label column");
}

#[test]
fn later_files_fill_an_empty_column_and_cannot_add_one() {
    let folder = Folder::new();
    folder.write(
        "a.csv",
        edited(&payments(0..200), |line, cells| cells[2].truncate(if line > 0 { 0 } else { 9 })),
    );
    folder.write(
        "b.csv",
        edited(&payments(200..600), |line, cells| {
            cells.push(if line > 0 { (line % 5).to_string() } else { "fee".into() })
        }),
    );
    let run = folder.line("train a.csv b.csv -o m --method forest").succeeded();
    assert!(
        run.stderr.contains("b.csv: left out columns that the first file lacks: fee"),
        "{run:?}"
    );
    assert_eq!(count(&predictions(&folder, "b.csv"), 7, "skimming"), 40);
    folder.refuses(
        "train b.csv a.csv -o m",
        "a.csv: lacks a column that the training rows have: fee",
    );
}
