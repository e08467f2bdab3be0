//! The collector beside nfcapd, with softflowd as the exporter.

use std::net::UdpSocket;
use std::process::{Command, Stdio};

use super::{Daemon, data, tool};
use crate::program::Folder;
use crate::watching::watcher::{Watcher, sorted, standing, wait_for};

fn export(folder: &Folder, address: &str, version: &str) {
    let mut softflowd = Command::new("softflowd");
    softflowd
        .args(["-d", "-r", "capture", "-c", "none", "-m", "100000", "-n", address])
        .args(version.split(' '));
    tool(softflowd.current_dir(folder.path("")));
}

/// Records, packets and bytes.
fn nfcapd_totals(folder: &Folder, version: &str) -> [u64; 3] {
    let store = tempfile::tempdir().unwrap();
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut nfcapd = Command::new("nfcapd");
    nfcapd
        .args(["-b", "127.0.0.1", "-B", "8000000", "-p", &address.port().to_string(), "-w"])
        .arg(store.path());
    let mut nfcapd = Daemon(nfcapd.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let socket = || {
        let table = std::fs::read_to_string("/proc/net/udp").unwrap();
        table
            .lines()
            .find(|row| row.contains(&format!(" 0100007F:{:04X} ", address.port())))
            .map(String::from)
    };
    wait_for("nfcapd", || socket().is_some() && store.path().read_dir().unwrap().count() > 0);
    export(folder, &address.to_string(), version);
    wait_for("nfcapd to read all", || socket().unwrap().contains(" 00000000:00000000 "));
    tool(Command::new("sh").args(["-c", &format!("kill {}", nfcapd.0.id())]));
    nfcapd.0.wait().unwrap();
    let summary = tool(Command::new("nfdump").args(["-I", "-R"]).arg(store.path()));
    ["Flows: ", "Packets: ", "Bytes: "].map(|name| {
        summary.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse().unwrap()
    })
}

#[test]
#[ignore = "extra: needs softflowd, nfcapd and public data"]
fn three_export_versions_give_the_totals_of_nfcapd() {
    let folder = Folder::new();
    for (capture, kind) in
        [("synscan.pcapng.gz", "scan"), ("ssh-bruteforce-902.pcap.gz", "brute-force")]
    {
        let capture = data().join("captures/events").join(capture);
        tool(Command::new("editcap").args(["-F", "pcap"]).arg(capture).arg(folder.path("capture")));
        for version in ["-v 5 -a", "-v 9 -a", "-v 10 -A milli"] {
            let [records, packets, bytes] = nfcapd_totals(&folder, version);
            let mut watcher = Watcher::start(folder.write("out", ""), "out", "udp:0 --flows");
            export(&folder, &watcher.address("Collecting"), version);
            watcher.reach("received", records as usize);
            assert_eq!(
                (watcher.metric("received"), watcher.metric("dropped")),
                (records as f64, 0.0)
            );
            watcher.stop();
            let events = watcher.events();
            let total = |unit: &str| -> u64 {
                let sides = ["out", "in"].map(|side| format!("{unit}_{side}"));
                events
                    .iter()
                    .flat_map(|event| sides.iter().filter_map(|side| event[side].as_u64()))
                    .sum()
            };
            println!("{kind} {version}: {records} records, {packets} packets, {bytes} bytes");
            assert!(
                records > 0 && [total("packets"), total("bytes")] == [packets, bytes],
                "{version}"
            );
            assert_eq!(sorted(&standing(&events), "kind"), [format!("{kind} ")], "{version}");
        }
    }
}
