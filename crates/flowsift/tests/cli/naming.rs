//! Models that name applications.

use flowsift_synth::Program;
use serde_json::Value;

use crate::captures::{PLAIN, packets};
use crate::loggers;
use crate::program::{Folder, flows};

pub const KNOWN: [(&str, Program); 3] =
    [("call", Program::Call), ("chat", Program::Chat), ("video", Program::Video)];

/// With a folder for each application under `old` and under `new`.
pub fn captures() -> Folder {
    let folder = Folder::new();
    for (name, program) in KNOWN {
        folder.write(&format!("old/{name}/1.pcap"), program.generate(1, 60).pcap);
        folder.write(&format!("new/{name}/1.pcap"), program.generate(2, 20).pcap);
    }
    folder
}

/// For the flows that are no name lookups.
fn predictions(folder: &Folder, arguments: &str) -> Vec<Value> {
    let all = folder.line(&format!("predict {arguments} --format jsonl")).json_lines();
    all.into_iter().filter(|row| row["dst_port"] != 53).collect()
}

fn share(rows: &[Value], class: &str) -> f64 {
    rows.iter().filter(|row| row["prediction"] == class).count() as f64 / rows.len() as f64
}

/// As Cisco Joy lists flows, from a table that `flows` wrote.
fn listed_payloads(flows: &[Value], label: &str) -> String {
    let row = |flow: &Value| {
        let list =
            |name: &str| flow[name].as_array().unwrap().iter().map(|it| it.as_f64().unwrap());
        let (mut sizes, mut gaps, mut waited) = (Vec::new(), Vec::new(), 0.0);
        let packets =
            list("first_payloads").zip(list("first_directions")).zip(list("first_gaps_ms"));
        for ((size, direction), gap) in packets {
            waited += gap;
            if size > 0.0 {
                sizes.push((size * (1.0 - 2.0 * direction)).to_string());
                gaps.push(std::mem::take(&mut waited).round().to_string());
            }
        }
        let cells = COLUMNS.split(',').map(|name| flow[name].to_string().replace('"', ""));
        format!(
            "{},{},{},{label}\n",
            cells.collect::<Vec<_>>().join(","),
            sizes.join(" "),
            gaps.join(" ")
        )
    };
    flows.iter().map(row).collect()
}

const COLUMNS: &str = "start,end,proto,src_ip,src_port,dst_ip,dst_port,packets_out,packets_in,payload_bytes_out,payload_bytes_in";

#[test]
fn the_default_names_new_servers_flows_and_leaves_the_rest_unknown() {
    let folder = captures();
    assert!(folder.line("train old -o m").succeeded().stderr.contains("--label-folders"));
    let trained = folder.line("train old --label-folders -o m").succeeded();
    assert!(trained.stderr.contains("left out 180 background flows"), "{}", trained.stderr);
    for (name, _) in KNOWN {
        assert!(share(&predictions(&folder, &format!("m new/{name}")), name) >= 0.9, "{name}");
    }
    folder.write("other.pcap", Program::Backup.generate(1, 10).pcap);
    assert_eq!(share(&predictions(&folder, "m other.pcap"), "unknown"), 1.0);

    let rows = folder.line("predict m new/chat --explain --format jsonl").json_lines();
    let (lookups, chats): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row["dst_port"] == 53);
    assert_eq!(lookups.len(), 20);
    for row in lookups {
        assert_eq!(row["prediction"], "unknown");
        assert!(row["reasons"].as_str().unwrap().contains("name lookup"), "{row}");
    }
    assert!(chats.iter().all(|row| row["reasons"].as_str().unwrap().contains(" is ")));

    let measured = folder.json("eval m new");
    assert!(measured["methods"][0]["accuracy"]["mean"].as_f64().unwrap() >= 0.9, "{measured}");
    let features = folder.json("inspect m")["features"].to_string();
    assert!(!features.contains("_ip") && !features.contains("port"), "{features}");
}

#[test]
fn predict_and_scan_show_each_hosts_applications() {
    let folder = captures();
    folder.line("train old --label-folders -o m").succeeded();
    let video = Program::Video.generate(2, 20);
    let predicted = folder.line("predict m new/video --applications predicted.jsonl").succeeded();
    let scanned = folder.line("scan new/video --model m --applications scanned.jsonl").succeeded();
    assert_eq!(folder.read("predicted.jsonl"), folder.read("scanned.jsonl"));
    let host = video.src.unwrap().to_string();
    for text in [predicted.stderr, scanned.stdout] {
        assert!(text.lines().any(|line| line.contains(&host) && line.contains("video")), "{text}");
    }

    let rows: Vec<Value> =
        folder.read("scanned.jsonl").lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!((&rows[0]["host"], &rows[0]["application"]), (&host.into(), &"video".into()));
    let sum =
        |rows: &[Value], name: &str| rows.iter().map(|it| it[name].as_u64().unwrap()).sum::<u64>();
    let flows = flows(&video.pcap, &[]);
    assert_eq!(
        ["flows", "bytes_sent", "bytes_received"].map(|name| sum(&rows, name)),
        [flows.len() as u64, sum(&flows, "bytes_out"), sum(&flows, "bytes_in")]
    );
    folder.refuses("scan new --applications x.csv", "needs a model of flows");
}

#[test]
fn a_flow_table_gives_what_its_capture_gives() {
    let folder = captures();
    folder.line("flows new --per-second -o new.csv").succeeded();
    for method in ["auto", "sae"] {
        folder.line(&format!("train old --label-folders --method {method} -o m")).succeeded();
        let verdicts = |input: &str| -> Vec<_> {
            let rows = folder.line(&format!("predict m {input} --format jsonl")).json_lines();
            rows.iter().map(|row| (row["prediction"].clone(), row["score"].clone())).collect()
        };
        assert_eq!(verdicts("new.csv"), verdicts("new"), "{method}");
    }
}

#[test]
fn a_model_from_a_table_of_payload_sizes_names_the_flows_of_captures() {
    let folder = captures();
    let mut table = format!("{COLUMNS},pkt_payload_sizes,pkt_gaps_ms,label\n");
    for (name, program) in KNOWN {
        table += &listed_payloads(
            &flows(&program.generate(1, 60).pcap, &["--first-packets", "200"]),
            name,
        );
    }
    folder.write("listed.csv", &table);
    folder.line("train listed.csv -o m").succeeded();
    for (name, _) in KNOWN {
        assert!(share(&predictions(&folder, &format!("m new/{name}")), name) >= 0.9, "{name}");
    }

    folder.write("renamed.csv", table.replacen("pkt_payload_sizes,pkt_gaps_ms", "a,b", 1));
    folder.refuses("predict m renamed.csv", "--map payload_sizes");
    let mapped = folder.line("predict m renamed.csv --map payload_sizes=a,payload_gaps_ms=b");
    assert_eq!(mapped.succeeded().stdout, folder.line("predict m listed.csv").stdout);
}

#[test]
fn the_papers_networks_learn_from_seconds_and_grow_surer_with_more() {
    let folder = captures();
    for method in ["mlp", "sae", "cnn"] {
        let train = format!("train old --label-folders --method {method} --set batch=64 -o m");
        folder.line(&format!("{train} --ignore dst_ip,dst_port")).succeeded();
        assert_eq!(folder.json("inspect m")["features"].as_array().unwrap().len(), 2);
        assert!(share(&predictions(&folder, "m new/video"), "video") >= 0.9, "{method}");
    }

    // The same second, once and nine times, of a kind that two applications have.
    let table = |seconds: u32| {
        format!(
            "start,end,proto,src_ip,dst_ip,dst_port,packets_out,packets_in,bytes_out,bytes_in\n\
            1700000000,{}.5,6,10.0.0.1,192.0.2.1,443,{1},{1},{2},{2}\n",
            1_700_000_000 + seconds - 1,
            3 * seconds,
            300 * seconds
        )
    };
    folder.line("train old --label-folders --method logistic --set samples=seconds --ignore dst_ip,dst_port -o m").succeeded();
    let [short, long] = [1, 9].map(|seconds| {
        folder.write("one.csv", table(seconds));
        predictions(&folder, "m one.csv")[0]["score"].as_f64().unwrap()
    });
    assert!(short < 0.999 && long > short, "{short}, {long}");
}

#[test]
fn the_papers_samples_tell_the_305_commonest_servers_apart() {
    let folder = Folder::new();
    for (name, program) in [("call", Program::Call), ("chat", Program::Chat)] {
        folder.write(&format!("old/{name}/1.pcap"), program.generate(1, 200).pcap);
    }
    folder.line("train old --label-folders --method pca-forest --set samples=seconds --set trees=2 -o m").succeeded();
    let model = folder.json("inspect m");
    assert_eq!(model["samples"]["seconds"]["has_address"], true);
    assert_eq!(model["settings"]["categories"], "305");
    assert!(model["pca"].to_string().contains("server=(other)"), "{}", model["pca"]);
}

#[test]
fn a_class_of_nothing_but_background_is_learned() {
    let folder = captures();
    let mut lookups = packets(&Program::Chat.generate(3, 40).pcap);
    lookups.retain(|packet| packet.bytes[23] == 17);
    folder.write("old/dns/1.pcap", PLAIN.pcap(&lookups));
    folder.line("train old --label-folders -o m").succeeded();
    let all = folder.line("predict m new/chat --format jsonl").json_lines();
    assert!(share(&all, "dns") > 0.4 && share(&all, "chat") > 0.4);
}

#[test]
fn a_source_without_packets_is_refused() {
    let folder = captures();
    folder.line("train old --label-folders -o m").succeeded();
    folder.write("conn.log", loggers::zeek(&flows(&Program::Chat.generate(2, 5).pcap, &[])));
    for command in ["predict m conn.log", "scan conn.log --model m"] {
        folder.refuses(command, "sizes and gaps of each flow's first packets");
    }
    folder.refuses("train old --label-folders --benign chat --set samples=packets -o m", "benign");
}

#[test]
fn a_recorded_flow_without_first_packets_is_only_left_out() {
    let folder = captures();
    let mut rows = Vec::new();
    for (name, program) in KNOWN {
        for mut flow in flows(&program.generate(1, 30).pcap, &["--per-second"]) {
            flow["label"] = name.into();
            rows.push(flow);
        }
    }
    let counted = rows.iter_mut().find(|flow| flow["dst_port"] == 443).unwrap();
    let is_of_packets = |name: &str| name.starts_with("first_") || name.starts_with("size_");
    let cells = counted.as_object_mut().unwrap().iter_mut();
    cells.filter(|(name, _)| is_of_packets(name)).for_each(|(_, cell)| *cell = Value::Null);
    folder.write("kept.jsonl", rows.iter().map(|flow| format!("{flow}\n")).collect::<String>());

    assert!(
        folder.line("train kept.jsonl -o m").succeeded().stderr.contains("91 background flows")
    );
    assert_eq!(folder.json("inspect m")["samples"]["packets"], 20);
    let predicted = folder.line("predict m kept.jsonl --explain").succeeded().stdout;
    assert_eq!(predicted.matches("without its first packets").count(), 1);
}

#[test]
fn a_listed_flow_that_was_caught_midway_is_turned_round() {
    let folder = captures();
    folder.line("train old --label-folders -o m").succeeded();
    let verdict = |ends: &str, sizes: &str| {
        let row = format!("1700000000,1700000002,6,{ends},{sizes},0 40 0");
        folder.write("one.csv", format!("{COLUMNS},payload_sizes,payload_gaps_ms\n{row}\n"));
        let predicted = folder.line("predict m one.csv --parts --applications hosts.csv");
        (predicted.succeeded().stdout, folder.read("hosts.csv"))
    };
    assert_eq!(
        verdict("192.0.2.1,443,198.51.100.7,50000,5,3,2800,500", "-500 1400 1400"),
        verdict("198.51.100.7,50000,192.0.2.1,443,3,5,500,2800", "500 -1400 -1400")
    );
}
