//! Metered flows, written the way other tools would have logged them.

use jiff::Timestamp;
use serde_json::{Value, json};

pub const CONN_FIELDS: &str = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto duration \
    orig_bytes resp_bytes conn_state history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes";

/// A row of `flows --format jsonl`.
pub struct Metered<'a>(pub &'a Value);

impl Metered<'_> {
    fn count(&self, column: &str) -> u64 {
        self.0[column].as_u64().unwrap_or(0)
    }

    fn text(&self, column: &str) -> &str {
        self.0[column].as_str().unwrap()
    }

    fn time(&self, column: &str) -> Timestamp {
        self.text(column).parse().unwrap()
    }

    pub fn epoch(&self, column: &str) -> String {
        self.time(column).strftime("%s.%6f").to_string()
    }

    fn seconds(&self) -> String {
        format!("{:.6}", self.time("end").duration_since(self.time("start")).as_secs_f64())
    }

    fn proto(&self) -> &str {
        match self.count("proto") {
            6 => "tcp",
            17 => "udp",
            1 => "icmp",
            58 => "ipv6-icmp",
            other => panic!("protocol {other}"),
        }
    }

    fn is_icmp(&self) -> bool {
        self.proto().ends_with("icmp")
    }

    pub fn flags(&self, side: &str) -> u8 {
        let names = ["fin", "syn", "rst", "psh", "ack"].into_iter().enumerate();
        names.map(|(bit, name)| u8::from(self.count(&format!("{name}_{side}")) > 0) << bit).sum()
    }

    fn letters(&self, side: &str) -> String {
        let letters = "FSRPA".chars().enumerate();
        letters.filter(|(bit, _)| self.flags(side) >> bit & 1 == 1).map(|(_, it)| it).collect()
    }

    fn frame_bytes(&self, side: &str) -> u64 {
        self.count(&format!("bytes_{side}")) + 14 * self.count(&format!("packets_{side}"))
    }

    /// Each direction that had packets.
    pub fn legs(&self) -> impl Iterator<Item = Leg<'_>> {
        let sides = [("out", "src", "dst"), ("in", "dst", "src")].into_iter();
        let legs = sides.map(|(side, from, to)| {
            let ports = [from, to].map(|end| self.count(&format!("{end}_port")));
            let code = if matches!(ports[0], 0 | 8 | 128 | 129) { 0 } else { ports[1] };
            Leg {
                addresses: [from, to].map(|end| self.text(&format!("{end}_ip"))),
                ports: if self.is_icmp() { [0, ports[0] << 8 | code] } else { ports },
                proto: self.count("proto"),
                packets: self.count(&format!("packets_{side}")),
                bytes: self.count(&format!("bytes_{side}")),
                flags: self.flags(side),
                letters: self.letters(side),
                times: [self.time("start"), self.time("end")],
            }
        });
        legs.filter(|leg| leg.packets > 0)
    }
}

pub struct Leg<'a> {
    pub addresses: [&'a str; 2],
    pub ports: [u64; 2],
    pub proto: u64,
    pub packets: u64,
    pub bytes: u64,
    pub flags: u8,
    letters: String,
    pub times: [Timestamp; 2],
}

/// The values of [`CONN_FIELDS`].
pub fn conn_rows(flows: &[Value]) -> Vec<Vec<String>> {
    let row = |(index, flow): (usize, Metered<'_>)| {
        let history = if flow.count("syn_out") > 0 { "S" } else { "D" };
        let counts = |columns: [&str; 2]| columns.map(|column| flow.count(column).to_string());
        let ([src_port, dst_port], payloads) =
            (counts(["src_port", "dst_port"]), counts(["payload_bytes_out", "payload_bytes_in"]));
        let ends = [
            flow.epoch("start"),
            format!("C{index}"),
            flow.text("src_ip").into(),
            src_port,
            flow.text("dst_ip").into(),
            dst_port,
        ];
        let middle = [flow.proto().trim_start_matches("ipv6-").into(), flow.seconds()];
        let state = [flow.text("state").into(), history.into()];
        [
            &ends[..],
            &middle,
            &payloads,
            &state,
            &counts(["packets_out", "bytes_out"]),
            &counts(["packets_in", "bytes_in"]),
        ]
        .concat()
    };
    flows.iter().map(Metered).enumerate().map(row).collect()
}

pub fn separated(separator: &str, names: &str, rows: &[Vec<String>]) -> String {
    let header = names.split_whitespace().collect::<Vec<_>>().join(separator);
    rows.iter().fold(header + "\n", |text, row| text + &row.join(separator) + "\n")
}

pub fn zeek_tsv(path: &str, names: &str, rows: &[Vec<String>]) -> String {
    let table = separated("\t", names, rows);
    format!("#separator \\x09\n#unset_field\t-\n#path\t{path}\n#fields\t{table}#close\t2024\n")
}

pub fn zeek_json(names: &str, rows: &[Vec<String>]) -> String {
    let member = |(name, value): (&str, &String)| match value.parse::<f64>() {
        Ok(_) => format!("\"{name}\":{value}"),
        Err(_) => format!("\"{name}\":\"{value}\""),
    };
    let object =
        |row: &Vec<String>| names.split_whitespace().zip(row).map(member).collect::<Vec<_>>();
    rows.iter().map(|row| format!("{{{}}}\n", object(row).join(","))).collect()
}

pub fn zeek(flows: &[Value]) -> String {
    zeek_tsv("conn", CONN_FIELDS, &conn_rows(flows))
}

pub fn eve(flows: &[Value]) -> String {
    let event = |flow: Metered<'_>| {
        let zone = jiff::tz::TimeZone::fixed(jiff::tz::offset(2));
        let time = |column| {
            flow.time(column).to_zoned_datetime(zone.clone()).strftime("%FT%T.%6f%z").to_string()
        };
        let ports =
            if flow.is_icmp() { ["icmp_type", "icmp_code"] } else { ["src_port", "dest_port"] };
        let event = json!({
            "timestamp": "2030-01-01T00:00:00.000000+0000", "flow_id": 1, "event_type": "flow",
            "src_ip": flow.text("src_ip"), "dest_ip": flow.text("dst_ip"),
            ports[0]: flow.count("src_port"), ports[1]: flow.count("dst_port"),
            "proto": flow.proto().to_uppercase(),
            "flow": {
                "pkts_toserver": flow.count("packets_out"), "pkts_toclient": flow.count("packets_in"),
                "bytes_toserver": flow.frame_bytes("out"), "bytes_toclient": flow.frame_bytes("in"),
                "start": time("start"), "end": time("end"),
            },
            "tcp": {
                "tcp_flags_ts": format!("{:02x}", flow.flags("out")),
                "tcp_flags_tc": format!("{:02x}", flow.flags("in")),
            },
        });
        format!("{event}\n")
    };
    flows.iter().map(Metered).map(event).collect()
}

pub fn argus(flows: &[Value]) -> String {
    let row = |flow: Metered<'_>| {
        let (src_port, dst_port) = (flow.count("src_port"), flow.count("dst_port"));
        let code = if src_port == 128 { 0 } else { dst_port };
        vec![
            flow.time("start").strftime("%Y/%m/%d %T.%6f").to_string(),
            flow.seconds(),
            flow.proto().into(),
            flow.text("src_ip").into(),
            if flow.is_icmp() {
                format!("{:#06x}", code << 8 | src_port)
            } else {
                src_port.to_string()
            },
            "   ->".into(),
            flow.text("dst_ip").into(),
            dst_port.to_string(),
            if flow.proto() == "tcp" {
                format!("{}_{}", flow.letters("out"), flow.letters("in"))
            } else {
                "CON".into()
            },
            (flow.count("packets_out") + flow.count("packets_in")).to_string(),
            (flow.frame_bytes("out") + flow.frame_bytes("in")).to_string(),
            flow.frame_bytes("out").to_string(),
            flow.count("packets_out").to_string(),
        ]
    };
    let names = "StartTime Dur Proto SrcAddr Sport Dir DstAddr Dport State TotPkts TotBytes SrcBytes SrcPkts";
    separated(",", names, &flows.iter().map(Metered).map(row).collect::<Vec<_>>())
}

fn each_leg(flows: &[Value], line: impl Fn(Leg<'_>) -> String) -> String {
    flows.iter().flat_map(|flow| Metered(flow).legs().map(&line).collect::<Vec<_>>()).collect()
}

pub fn nfdump(flows: &[Value]) -> String {
    let lines = each_leg(
        flows,
        |Leg {
             addresses: [from, to],
             ports: [sp, dp],
             proto,
             packets,
             bytes,
             letters,
             times,
             ..
         }| {
            let [start, end] = times.map(|time| time.strftime("%F %T.%6f").to_string());
            format!(
                "{start},{end},{from},{to},{sp},{dp},{proto},..{letters},{packets},{bytes},0,0\n"
            )
        },
    );
    format!("ts,te,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt\n{lines}Summary\nflows,bytes\n1,2\n")
}

/// The default format: no header, no flags, and whole seconds.
pub fn vpc(flows: &[Value]) -> String {
    each_leg(
        flows,
        |Leg { addresses: [from, to], ports: [sp, dp], proto, packets, bytes, times, .. }| {
            let [start, end] = times.map(Timestamp::as_second);
            format!(
                "2 111122223333 eni-0a1b {from} {to} {sp} {dp} {proto} {packets} {bytes} {start} {end} ACCEPT OK\n"
            )
        },
    )
}

/// These columns of each flow, in an order that does not depend on the source's.
pub fn outline(flows: &[Value], columns: &str) -> Vec<String> {
    let row = |flow: &Value| {
        columns.split_whitespace().map(|column| format!("{} ", flow[column])).collect()
    };
    let mut rows: Vec<String> = flows.iter().map(row).collect();
    rows.sort();
    rows
}

pub fn total(flows: &[Value], unit: &str) -> u64 {
    let sides = ["out", "in"].map(|side| format!("{unit}_{side}"));
    flows.iter().flat_map(|flow| sides.iter().filter_map(|column| flow[column].as_u64())).sum()
}
