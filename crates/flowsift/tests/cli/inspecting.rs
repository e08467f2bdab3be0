//! `inspect`, and what it knows of the research data sets.

use flowsift_synth::sample;
use serde_json::{Value, json};

use crate::program::{Folder, pipe};

fn inspect(content: &[u8], options: &[&str]) -> Value {
    pipe(content, &[&["inspect", "-", "--format", "json"], options].concat()).json_lines().remove(0)
}

/// The columns that are no features, as `name:role`.
fn set_aside(table: &Value) -> String {
    let others =
        table["columns"].as_array().unwrap().iter().filter(|column| column["role"] != "feature");
    let listed: Vec<_> =
        others.map(|column| format!("{}:{}", column["name"], column["role"])).collect();
    listed.join(" ").replace('"', "")
}

fn classes(table: &Value) -> Value {
    let classes = table["classes"].as_array().unwrap().iter();
    classes.map(|class| json!([class["name"], class["rows"], class["verdict"]])).collect()
}

#[test]
fn a_spreadsheet_shows_its_types_roles_gaps_and_classes() {
    let rows = (1..=40).map(|row| {
        let amount = if row == 7 { "pending".into() } else { format!("{row},5") };
        let shop = if row % 4 == 0 { "" } else { "Café" };
        format!(
            "{};{}.01.2024;{amount};{shop};{};{}\n",
            7000 - row,
            row % 28 + 1,
            row % 3,
            u8::from(row > 38)
        )
    });
    let table = "Payments, January\n\nPayment ID;Date;Amount;Shop;branch_id;Class\n".to_owned()
        + &rows.collect::<String>();
    let found = inspect(table.as_bytes(), &[]);
    let columns = found["columns"].as_array().unwrap().iter();
    let kinds: Value = columns.map(|column| json!([column["type"], column["missing"]])).collect();
    assert_eq!(
        kinds,
        json!([
            ["number", 0],
            ["time", 0],
            ["number", 1],
            ["category", 10],
            ["number", 0],
            ["number", 0]
        ])
    );
    assert_eq!((&found["rows"], &found["columns"][2]["sum"]), (&json!(40), &json!(832.5)));
    assert_eq!(set_aside(&found), "Payment ID:identifier Class:label");
    assert_eq!(classes(&found), json!([["0", 38, "benign"], ["1", 2, null]]));

    let run = pipe(table.as_bytes(), &["inspect", "-"]).succeeded();
    assert!(run.stderr.contains("line 10, column 'Amount': 'pending' is not a number"), "{run:?}");
    assert!(
        ["semicolons", "rows     40", "1.5 to 40.5", "Café"]
            .iter()
            .all(|it| run.stdout.contains(it)),
        "{run:?}"
    );

    let told = inspect(table.as_bytes(), &["--label", "shop", "--type", "amount=category"]);
    assert_eq!(
        (set_aside(&told).as_str(), &told["columns"][2]["type"]),
        ("Payment ID:identifier Shop:label", &json!("category"))
    );
}

#[test]
fn nsl_kdd_needs_no_header_and_has_five_classes() {
    let attacks = ["normal", "neptune", "mailbomb", "saint", "worm", "httptunnel"];
    let rows = attacks.map(|attack| format!("0,tcp,http,SF,{}{attack},21\n", "1,".repeat(37)));
    let found = inspect(rows.concat().as_bytes(), &[]);
    assert_eq!(
        (&found["schema"], &found["columns"][4]["name"]),
        (&json!("nsl-kdd"), &json!("src_bytes"))
    );
    assert_eq!(set_aside(&found), "label:label difficulty:label-twin");
    let expected = json!([
        ["dos", 2, null],
        ["normal", 1, "benign"],
        ["probe", 1, null],
        ["r2l", 1, null],
        ["u2r", 1, null]
    ]);
    assert_eq!(classes(&found), expected);

    let names =
        found["columns"].as_array().unwrap()[..41].iter().map(|it| it["name"].as_str().unwrap());
    let header = names.collect::<Vec<_>>().join(",") + ",subclass,last_flag\n";
    let renamed = inspect((header + &rows.concat()).as_bytes(), &[]);
    assert_eq!(set_aside(&renamed), "subclass:label last_flag:label-twin");
}

#[test]
fn raw_unsw_rows_need_no_header_and_an_empty_label_is_normal() {
    let rows =
        [("53", ",0"), ("0x0050", " Fuzzers ,1"), ("-", "Fuzzers,1")].map(|(port, labels)| {
            format!(
                "10.0.0.1,1390,10.0.0.2,{port},udp,CON,{}1421927414,1421927415,{}{labels}\r\n",
                "2,".repeat(22),
                "3,".repeat(17)
            )
        });
    let found = inspect(rows.concat().as_bytes(), &[]);
    let expected = "srcip:address sport:identifier dstip:address Stime:time Ltime:time attack_cat:label Label:label-twin";
    assert_eq!(
        (set_aside(&found).as_str(), &found["columns"][3]["sum"]),
        (expected, &json!(133.0))
    );
    assert_eq!(classes(&found), json!([["Fuzzers", 2, null], ["Normal", 1, "benign"]]));
}

#[test]
fn cicids_has_one_class_however_its_dash_was_garbled() {
    let mut table = b"Flow ID, Timestamp, Flow Duration,Flow Bytes/s, Flow IAT Mean, Fwd IAT Mean, Fwd Header Length, Fwd Header Length, Label\r\n".to_vec();
    for dash in [&b"\x96"[..], b"\xC2\x96", b"\xE2\x80\x93", b"\xEF\xBF\xBD", b"-"] {
        table.extend(
            [b"a,6/7/2017 3:15,1,Infinity,2,3,20,20,Web Attack ", dash, b" XSS\r\n,,,,,,,,\r\n"]
                .concat(),
        );
    }
    table.extend(b"b,6/7/2017 9:15,1,7.5,2,3,32,32,BENIGN\r\n");
    let found = inspect(&table, &[]);
    assert_eq!(
        set_aside(&found),
        "Flow ID:identifier Timestamp:time Fwd Header Length.1:repeat Label:label"
    );
    assert_eq!(classes(&found), json!([["Web Attack - XSS", 5, null], ["BENIGN", 1, "benign"]]));
    let [times, rates] = [1, 3].map(|index| &found["columns"][index]);
    assert_eq!(
        (&times["max"], &rates["missing"], &rates["max"]),
        (&json!("2017-07-06T15:15:00Z"), &json!(5), &json!(7.5))
    );
}

#[test]
fn a_capture_shows_its_packets_and_flows() {
    let (found, flows) = (inspect(&sample(), &[]), &crate::log_formats::METERED);
    let expected = [
        flows.len() as u64,
        crate::captures::packets(&sample()).len() as u64,
        crate::loggers::total(flows, "bytes"),
    ];
    assert_eq!(["flows", "frames", "bytes"].map(|key| found[key].as_u64().unwrap()), expected);
}

#[test]
fn text_from_a_table_cannot_drive_the_terminal() {
    let folder = Folder::new();
    folder.write("a.csv", "amount,na\x1b[2Jme,label\n1,\x1b]0;x\x07,b\x1b[1m\n2,b,c\n");
    let run = folder.run(&["inspect", "a.csv"]).succeeded();
    assert!(
        run.stdout.contains("na\\u{1b}[2Jme") && !run.stdout.contains(['\x1b', '\x07']),
        "{run:?}"
    );
}

#[test]
fn numbers_are_dates_only_under_such_a_name_and_in_such_a_range() {
    let table = "Order Date,unix_time,Time,price\n45322,1706693400,12,45322\n45323,1706693401,45322,45400\n";
    let columns = inspect(table.as_bytes(), &[])["columns"].as_array().unwrap().clone();
    let least: Value = columns.iter().map(|column| column["min"].clone()).collect();
    assert_eq!(least, json!(["2024-01-31T00:00:00Z", "2024-01-31T09:30:00Z", 12.0, 45322.0]));
}
