//! Zeek, JSON and ARFF.

mod common;

use common::{error, load, open, shown, streamed, values};
use flowsift_table::{Container, Kind};

const ZEEK: &str = "#separator \\x09\n#unset_field\t-\n#empty_field\t(empty)\n#path\tconn\n#fields\tts\tuid\tbytes\n#types\ttime\tstring\tcount\n";

#[test]
fn zeek_types_and_markers_are_used() {
    let file = format!("\t{ZEEK}22.335172\t007\t-\n1.5\t(empty)\t3\n#close\t2024\n");
    assert_eq!((open(&file).container(), open(&file).title()), (Container::Zeek, Some("conn")));
    assert_eq!(
        shown(&load(file)),
        [
            "ts Time: 1970-01-01T00:00:22.335172Z|1970-01-01T00:00:01.500000Z",
            "uid Category: 007|",
            "bytes Number: |3"
        ]
    );
    assert_eq!(load(ZEEK).profile.columns[0].kind, Kind::Time);
}

#[test]
fn zeek_sections_are_matched_by_name_across_blocks() {
    let (first, second) = ("1.5\tC#1\t3\n".repeat(40_000), "9\ttcp\t2.5\n".repeat(40_000));
    let file = format!("{ZEEK}{first}#fields\tbytes\tproto\tts\n{second}9\ttcp\n");
    let (rows, _) = streamed(open(&file), &["ts", "uid", "proto", "bytes"]);
    assert_eq!(rows[39_999..40_001], ["40006: 1.5|C#1||3", "40008: 2.5||tcp|9"]);
    assert_eq!(rows[79_999..], ["80007: 2.5||tcp|9", "80008! it has 2 fields, not 3"]);
    assert_eq!(values(&load(file), "proto")[39_999..40_001], ["", "tcp"]);
}

#[test]
fn zeek_labels_may_follow_three_spaces() {
    let file =
        "#separator \\x09\n#fields\tts\tparents   label   detail\n1.5\t-   Malicious   C&C\n";
    assert_eq!(streamed(open(file), &["parents", "label", "detail"]).0, ["3: |Malicious|C&C"]);
}

#[test]
fn json_members_are_flattened_and_keep_their_digits() {
    let file = concat!(
        r#"{"ts":1601998366.785668123,"flow":{"start":"a\"\u00e9\n.","x":{}},"id.p":1,"l":[1, 2]}"#,
        "\n\n{\"ts\":1,\n",
        r#"{"id":{"p":true},"ts":null}"#
    );
    assert_eq!(open(file).names(), ["ts", "flow.start", "id.p", "l"]);
    let (rows, _) = streamed(open(file), &["ts", "flow.start", "id.p", "l", "id.p"]);
    assert_eq!(rows[0], "1: 1601998366.785668123|a\"é\n.|1|[1, 2]|1");
    assert!(rows[1].starts_with("3! it is not a JSON object"), "{}", rows[1]);
    assert_eq!(rows[2], "4: ||true||true");
}

#[test]
fn json_keys_may_first_occur_late() {
    let file = "{\"a\":1}\n".repeat(50_000) + "{\"b\":2.5}\n" + &"{\"a\":1}\n".repeat(50_000);
    assert_eq!(streamed(open(&file), &["b"]).0[50_000], "50001: 2.5");
    let table = load(file);
    let late = values(&table, "b");
    assert_eq!((late.len(), &*late[50_000]), (100_001, "2.5"));
    assert_eq!(
        (table.profile.columns[1].kind, table.profile.columns[1].missing),
        (Kind::Number, 100_000)
    );
}

#[test]
fn spread_json_is_streamed() {
    let objects: Vec<_> =
        (0..20_000).map(|n| format!("{{\n\t\"n\" : {n},\n\t\"s\" : \"}}\\\"{{\"\n}}")).collect();
    let array = format!("[\n{}]", objects.join(",\n"));
    let wrapped =
        format!("{{\"meta\": {{\"v\": [1]}}, \"data\": {array}, \"next\": {{\"n\": 1}}}}");
    for file in [format!("// note\n{}", objects.join("\n")), wrapped, array] {
        let (rows, _) = streamed(open(file), &["n", "s"]);
        assert_eq!((rows.len(), &*rows[19_999]), (20_000, "79998: 19999|}\"{"));
    }
}

#[test]
fn an_array_on_one_line_may_pass_the_limit_on_lines() {
    let object = format!("{{\"n\":1,\"s\":\"{}\"}}", "x".repeat(1 << 16));
    let file = format!("[{}]", vec![object; 1100].join(","));
    assert_eq!(streamed(open(file), &["n"]).0, ["1: 1"; 1100]);
}

#[test]
fn json_that_is_no_table_says_why() {
    assert!(error(r#"{"a":{"0":1,"1":2},"b":{"0":3,"1":4}}"#).contains("by column"));
    assert!(error("{\"a\":".repeat(100_000)).contains("recursion limit"));
    assert!(error("[[1,2],[3,4]]").contains("not a JSON object"));
    let many_keys: String = (0..5000).map(|key| format!("{{\"k{key}\":1}}\n")).collect();
    assert!(error(many_keys).contains("4096 different keys"));
}

#[test]
fn arff_is_read_dense_and_sparse() {
    let file = r#"% a comment
@RELATION 'my data',,,
@attribute 'flow size' REAL,,,
@attribute class{no, 'yes, sure'}
@attribute free text string
@attribute day date "dd/MM/yyyy"
@data
1.5, 'yes, sure', "it\'s", 01/02/2024
% another
?,no,'?',?, {3}
{2 x}
{0 4, 1 'yes, sure'}
1,no
"#;
    assert_eq!(open(file).title(), Some("my data"));
    let table = load(file);
    assert_eq!(
        shown(&table),
        [
            "flow size Number: 1.5||0|4",
            "class Category: yes, sure|no|no|yes, sure",
            "free text Category: it's|?|x|",
            "day Time: 2024-02-01T00:00:00.000000Z|||"
        ]
    );
    assert_eq!(table.profile.bad_rows.examples(), [(13, "it has 2 fields, not 4".into())]);
    assert!(
        error("@relation r\n@attribute bag relational\n@data\n")
            .starts_with("line 2: the type 'relational'")
    );
}
