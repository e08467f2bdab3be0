//! Models of traffic: their labels, their sources, and `scan --model`.

use flowsift_synth::{Case, Generated, Loudness, office_day};
use serde_json::Value;

use crate::loggers;
use crate::program::{Folder, flows, is_shown};

fn shown(folder: &Folder, command: &str) -> Vec<Value> {
    folder
        .line(&format!("{command} --format json"))
        .json_lines()
        .into_iter()
        .filter(is_shown)
        .collect()
}

fn guessing(seed: u64, background: bool) -> Generated {
    Case::named("ssh-guessing").unwrap().generate(seed, Loudness::Moderate, background)
}

fn class_rows(folder: &Folder) -> Vec<(String, u64)> {
    let class = |it: &Value| (it["class"].as_str().unwrap().into(), it["rows"].as_u64().unwrap());
    folder.json("inspect m")["classes"].as_array().unwrap().iter().map(class).collect()
}

#[test]
fn a_baseline_shows_what_is_new_and_is_quiet_otherwise() {
    for (seed, as_log) in [(1, false), (2, true), (3, false)] {
        let (folder, today) = (Folder::new(), office_day(seed, 2, true));
        for (name, day) in [
            ("monday", &office_day(seed, 0, false)),
            ("tuesday", &office_day(seed, 1, false)),
            ("today", &today),
        ] {
            folder.write(
                name,
                if as_log {
                    loggers::zeek(&flows(&day.pcap, &[])).into_bytes()
                } else {
                    day.pcap.clone()
                },
            );
        }
        folder.line("train monday -o m").succeeded();
        assert_eq!(shown(&folder, "scan today"), Vec::<Value>::new());
        assert_eq!(shown(&folder, "scan tuesday --model m"), Vec::<Value>::new(), "seed {seed}");

        let found = shown(&folder, "scan today --model m");
        assert_eq!(found.len(), 1, "seed {seed}: {found:?}");
        assert_eq!(
            (&found[0]["kind"], &found[0]["src_ip"]),
            (&"anomaly".into(), &today.src.unwrap().to_string().into())
        );
        let reasons = found[0]["reasons"].as_array().unwrap();
        assert!(
            reasons.iter().any(|it| it["text"] == "no host used 4444/tcp in the training traffic"),
            "{reasons:?}"
        );
        let total: f64 = reasons.iter().map(|it| it["contribution"].as_f64().unwrap()).sum();
        assert!((total - found[0]["score"].as_f64().unwrap()).abs() < 1e-3);
        assert!(
            folder
                .line("scan today --model m")
                .stdout
                .contains("New since training: 1 service (4444/tcp).")
        );
        assert_eq!(shown(&folder, "scan today --model m --allow 4444/tcp"), Vec::<Value>::new());
    }
}

#[test]
fn folders_are_classes_and_classes_are_kinds_of_incident() {
    let (folder, new) = (Folder::new(), guessing(9, true));
    folder
        .write("all/benign/monday/a.pcap", office_day(1, 0, false).pcap)
        .write("all/benign/b.pcap", office_day(2, 0, false).pcap);
    for seed in 1..5 {
        folder.write(&format!("all/ssh guessing/{seed}.pcap"), guessing(seed, false).pcap);
    }
    folder.write("new.pcap", &new.pcap).line("train all -o m").succeeded();
    let attacks: usize = (1..5).map(|seed| flows(&guessing(seed, false).pcap, &[]).len()).sum();
    assert_eq!(class_rows(&folder)[1], ("ssh guessing".into(), attacks as u64));

    let found = shown(&folder, "scan new.pcap --model m");
    let of_kind = |kind: &str| {
        found.iter().find(|it| it["kind"] == kind).unwrap_or_else(|| panic!("{found:?}"))
    };
    assert_eq!(
        [&of_kind("ssh guessing")["src_ip"], &of_kind("brute-force")["src_ip"]],
        [&new.src.unwrap().to_string(); 2]
    );
    assert!(
        folder
            .line("scan new.pcap --model m --format eve")
            .stdout
            .contains(r#""kind":["ssh guessing"]"#)
    );
    assert!(folder.json("eval m all")["methods"][0]["recall"]["mean"].as_f64() > Some(0.95));
    assert_eq!(folder.json("compare all --split group:file --methods boost --seeds 1")["methods"][0]["runs"].as_array().unwrap().len(), 5);

    // Days and sensors have folders too, so these are classes only when that is said.
    std::fs::rename(folder.path("all/benign"), folder.path("all/office")).unwrap();
    assert!(folder.line("train all -o m").succeeded().stderr.contains("all taken as normal"));
    folder.line("train all -o m --label-folders --benign office --method forest").succeeded();
    assert_eq!(class_rows(&folder)[0].0, "office");
}

#[test]
fn rules_label_flows_by_address_port_and_time() {
    let (folder, attack) = (Folder::new(), guessing(1, true));
    let (src, dst, all) = (attack.src.unwrap(), attack.dst.unwrap(), flows(&attack.pcap, &[]));
    let guesses: Vec<_> =
        all.iter().filter(|it| it["src_ip"] == src.to_string() && it["dst_port"] == 22).collect();
    let (count, middle) =
        (guesses.len() as u64, guesses[guesses.len() / 2]["start"].as_str().unwrap());
    let early = guesses.iter().filter(|it| it["start"].as_str().unwrap() <= middle).count() as u64;
    folder.write("c.pcap", &attack.pcap);
    let train = |rules: &str| {
        folder.write("r.csv", rules).line("train c.pcap -o m --label-rules r.csv --method boost")
    };

    train(&format!("label,src_ip,port\nguess,{src},22\n")).succeeded();
    assert_eq!(
        class_rows(&folder),
        [("benign".into(), all.len() as u64 - count), ("guess".into(), count)]
    );
    let day = &middle[..10];
    let typed = format!(
        "Lab notes\n\nClass;Host;Dst Port;Protocol;End;Notes\nearly;{dst}/32;20-23;TCP;{middle};first\nlate;{dst};22/tcp;any;{day};\nunknown;;53;;;\nnone;192.0.2.255;;;;\n"
    );
    let run = train(&typed).succeeded();
    assert_eq!(class_rows(&folder)[1..], [("early".into(), early), ("late".into(), count - early)]);
    assert!(
        run.stderr.contains("r.csv: line 7: the rule labels no flow")
            && run.stderr.contains("without a label"),
        "{run:?}"
    );

    for (rules, cause) in [
        (
            "label,src_ip\nx,10.0.0.1\nx,10.0.0.256\n",
            "r.csv: line 3: '10.0.0.256' is not an address or a network",
        ),
        ("label,sorce\nx,10.0.0.1\n", "column 'sorce' is not understood"),
        ("label,start,end\nx,2024-05-02,2024-05-01 10:00\n", "line 2: it ends before it starts"),
        ("label,start\nx,01/02/2024 10:00\n", "--date-order"),
    ] {
        let run = train(rules);
        assert!(run.status == 2 && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn a_flow_scores_alike_from_a_capture_its_table_and_a_scan() {
    let folder = Folder::new();
    folder
        .write("old.pcap", office_day(1, 0, false).pcap)
        .write("new.pcap", flowsift_synth::inbound_noise(1).pcap);
    folder.line("train old.pcap -o m --idle-timeout 60 --false-alarms 5%").succeeded();
    folder.line("flows new.pcap -o new.csv --idle-timeout 60").succeeded();
    let predict =
        |input: &str| folder.line(&format!("predict m {input} --format jsonl")).json_lines();
    let (direct, by_table) = (predict("new.pcap"), predict("new.csv"));
    assert_eq!(direct.len(), by_table.len());
    // The table has its deviations rounded.
    let is_alike = |(one, other): &(&Value, &Value)| {
        (one["score"].as_f64().unwrap() - other["score"].as_f64().unwrap()).abs() < 0.01
    };
    assert!(direct.iter().zip(&by_table).filter(is_alike).count() > direct.len() * 99 / 100);
    assert!(direct[0]["src_ip"].is_string() && by_table[0].get("src_ip").is_none());

    let outliers = direct.iter().filter(|it| it["prediction"] == "outlier").count() as u64;
    let [one, two] = [1, 2]
        .map(|threads| folder.line(&format!("scan new.pcap --model m --threads {threads}")).stdout);
    assert!(
        one == two
            && one.contains(&format!(
                "The model finds {} of",
                flowsift_detect::words::count(outliers)
            )),
        "{outliers}: {one}"
    );
}

#[test]
fn a_model_runs_on_any_source_that_gives_what_it_needs() {
    let (folder, day) = (Folder::new(), office_day(1, 0, false));
    let all = flows(&day.pcap, &[]);
    folder
        .write("c.pcap", &day.pcap)
        .write("conn.log", loggers::zeek(&all))
        .write("eve.json", loggers::eve(&all));
    folder.write("nfdump.csv", loggers::nfdump(&all));
    folder.line("train conn.log -o m").succeeded();
    for input in ["c.pcap", "conn.log", "eve.json", "nfdump.csv"] {
        let lines = folder.line(&format!("predict m {input}")).succeeded().stdout.lines().count();
        assert!(lines.abs_diff(all.len() + 1) < all.len() / 20, "{input}: {lines}");
    }
    folder.write("next.log", loggers::zeek(&flows(&office_day(1, 1, false).pcap, &[])));
    let reasons = folder.line("predict m next.log --explain").stdout;
    assert!(reasons.contains("orig_ip_bytes is ") && !reasons.contains("bytes_out is "));

    folder.line("train c.pcap -o m").succeeded();
    folder.refuses("predict m conn.log", "conn.log: has flows without packet statistics");
    folder.refuses("scan eve.json --model m", "eve.json: has flows without packet statistics");
    folder.line("train conn.log -o m --features columns").succeeded();
    assert!(folder.line("inspect m").stdout.contains("conn_state"));
    assert!(folder.line("scan conn.log --model m").succeeded().stdout.contains("The model finds"));
    folder.refuses("scan c.pcap --model m", "c.pcap: is traffic, with none of a table's columns");
}

#[test]
fn a_logs_empty_labels_are_none_and_its_finer_ones_keep_the_benign_rows() {
    let (folder, all) = (Folder::new(), flows(&guessing(1, true).pcap, &[]));
    let labelled = |of: fn(bool) -> [&'static str; 2]| {
        let mut rows = loggers::conn_rows(&all);
        rows.iter_mut()
            .zip(&all)
            .for_each(|(row, flow)| row.extend(of(flow["dst_port"] == 22).map(String::from)));
        loggers::zeek_tsv("conn", &format!("{} label detailed-label", loggers::CONN_FIELDS), &rows)
    };
    folder.write(
        "conn.log",
        labelled(|is_guess| if is_guess { ["Malicious", "SSH"] } else { ["Benign", "-"] }),
    );
    folder.line("train conn.log -o m --label detailed-label").succeeded();
    let guesses = all.iter().filter(|flow| flow["dst_port"] == 22).count() as u64;
    assert_eq!(
        class_rows(&folder),
        [("Benign".into(), all.len() as u64 - guesses), ("SSH".into(), guesses)]
    );
    let run = folder
        .write("empty.log", labelled(|_| ["-", "-"]))
        .line("train empty.log -o m")
        .succeeded();
    assert!(run.stderr.contains("all taken as normal, as no labels were found"));
}
