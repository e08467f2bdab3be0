//! NSL-KDD, and KDD Cup 99 from which it was drawn.

use std::borrow::Cow;

use flowsift_table::{Kind, Reader};

use super::{PLAIN, Schema, first_row};

const COLUMNS: &str = "duration protocol_type service flag src_bytes dst_bytes land wrong_fragment \
    urgent hot num_failed_logins logged_in num_compromised root_shell su_attempted num_root \
    num_file_creations num_shells num_access_files num_outbound_cmds is_host_login is_guest_login \
    count srv_count serror_rate srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate \
    diff_srv_rate srv_diff_host_rate dst_host_count dst_host_srv_count dst_host_same_srv_rate \
    dst_host_diff_srv_rate dst_host_same_src_port_rate dst_host_srv_diff_host_rate \
    dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate dst_host_srv_rerror_rate \
    label difficulty";

/// Papers differ on `worm` and `httptunnel`. These give the class counts most often published.
const CATEGORIES: [(&str, &str); 4] = [
    ("dos", "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm"),
    ("probe", "ipsweep mscan nmap portsweep saint satan"),
    (
        "r2l",
        "ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy \
        warezclient warezmaster worm xlock xsnoop",
    ),
    ("u2r", "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm"),
];

pub static NSL_KDD: Schema = Schema {
    name: "nsl-kdd",
    title: "NSL-KDD",
    signatures: &[&["protocol_type", "src_bytes", "dst_host_srv_count"]],
    headerless,
    labels: &["label", "class", "attack", "difficulty"],
    last_feature: Some("dst_host_srv_rerror_rate"),
    identifiers: &["id"],
    // The ARFF files call these nominal, and the text files have them as numbers.
    kinds: (Kind::Number, &["land", "logged_in", "is_host_login", "is_guest_login"]),
    class,
    ..PLAIN
};

fn headerless(reader: &Reader) -> Option<&'static str> {
    let (row, names) = [(43, ""), (42, "difficulty"), (41, "label difficulty")]
        .into_iter()
        .find_map(|(width, absent)| first_row(reader, width).zip(COLUMNS.strip_suffix(absent)))?;
    ["tcp", "udp", "icmp"].contains(&&*row[1].to_lowercase()).then_some(names)
}

fn class(label: &str) -> Cow<'_, str> {
    // KDD Cup 99 ends each with a full stop.
    let name = label.trim_end_matches('.');
    let is_among = |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name));
    CATEGORIES
        .into_iter()
        .find(|(_, names)| is_among(names))
        .map_or(name, |(category, _)| category)
        .into()
}
