//! Captures that tcpreplay sends over a veth pair, in a network namespace with no other link.

use std::collections::HashMap;
use std::process::Command;

use super::{data, tool};
use crate::captures::{PLAIN, Packet, case, packets};
use crate::program::{Folder, incidents};
use crate::watching::watcher::{GIST, Watcher, of_kind, sorted, standing, wait_for};

struct Namespace(String);

impl Namespace {
    fn new(name: &str) -> Self {
        let namespace = Self(format!("flowsift-{}-{name}", std::process::id()));
        tool(Command::new("ip").args(["netns", "add", &namespace.0]));
        namespace.plug();
        namespace
    }

    fn plug(&self) {
        self.run("ip link add sent type veth peer name seen");
        ["sent", "seen"].iter().for_each(|end| {
            _ = self.run(&format!("ip link set {end} mtu 65535 addrgenmode none up"))
        });
    }

    fn run(&self, line: &str) -> String {
        tool(Command::new("ip").args(["netns", "exec", &self.0]).args(line.split(' ')))
    }

    /// As the systemd unit has it: not as root, and with these capabilities alone.
    fn watch(&self, folder: &Folder, capabilities: &str, options: &str) -> Command {
        let mut command = Command::new("ip");
        let limits = ["--inh-caps", "--ambient-caps", "--bounding-set"]
            .map(|set| format!("{set}={capabilities}"));
        std::fs::copy(env!("CARGO_BIN_EXE_flowsift"), folder.path("flowsift")).unwrap();
        tool(Command::new("chmod").arg("755").arg(folder.path("")));
        command
            .args([
                "netns",
                "exec",
                &self.0,
                "setpriv",
                "--reuid=65534",
                "--regid=65534",
                "--clear-groups",
            ])
            .args(limits);
        command
            .args(["./flowsift", "watch", "--format", "json"])
            .args(options.split(' '))
            .current_dir(folder.path(""));
        command
    }

    fn replay(&self, folder: &Folder, pace: &str) {
        self.run(&format!("tcpreplay --quiet {pace} -i sent {}", folder.path("capture").display()));
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = Command::new("ip").args(["netns", "delete", &self.0]).status();
    }
}

/// With the bytes that a snap length cut.
fn padded(pcap: &[u8]) -> Vec<Packet> {
    let mut all = packets(pcap);
    all.iter_mut().for_each(|packet| packet.bytes.resize(packet.wire_length as usize, 0));
    all
}

/// Its IPv4 packets, with addresses from the test's own networks, one to one.
fn public(name: &str) -> Vec<Packet> {
    let folder = Folder::new();
    tool(
        Command::new("editcap")
            .args(["-F", "pcap"])
            .arg(data().join("captures/events").join(name))
            .arg(folder.path("plain")),
    );
    let (mut all, mut hosts) =
        (padded(&std::fs::read(folder.path("plain")).unwrap()), HashMap::new());
    all.retain(|packet| packet.bytes[12..14] == [8, 0]);
    for address in all.iter_mut().flat_map(|packet| packet.bytes[26..34].chunks_mut(4)) {
        let next = u8::try_from(hosts.len() + 1).unwrap();
        let host = *hosts.entry(address.to_vec()).or_insert(next);
        address.copy_from_slice(&[10, 99, 0, host]);
    }
    all
}

#[test]
#[ignore = "extra: needs root, tcpreplay and public data"]
fn replayed_captures_give_the_incidents_of_a_scan() {
    let generated = [
        "syn-scan",
        "ipv6-scan",
        "block-scan",
        "udp-flood",
        "dns-reflection",
        "spoofed-syn-flood",
        "tls-burst",
        "local-backup",
    ];
    let generated = generated.map(|name| (name, padded(&case(name, false).pcap)));
    let real = ["synscan.pcapng.gz", "ssh-bruteforce-902.pcap.gz"].map(|name| (name, public(name)));
    let replay = |name: &str, sent: &[Packet], rings: usize| {
        let (folder, namespace, capture) = (Folder::new(), Namespace::new(name), PLAIN.pcap(sent));
        let command =
            namespace.watch(&folder, "-all,+net_raw", &format!("iface:seen --rings {rings}"));
        let mut watcher = Watcher::spawn(folder.write("capture", &capture), "out", command);
        namespace.replay(&folder, "--timer=nano");
        let scanned = incidents(&capture, &[]);
        wait_for("incidents before the end", || standing(&watcher.events()).len() >= scanned.len());
        watcher.stop();
        let (told, said) = (watcher.events(), watcher.said());
        assert!(
            said.replace(',', "").contains(&format!("Read {} packets", sent.len()))
                && !said.contains("Lost"),
            "{name}: {said}"
        );
        let fields = format!("{GIST} flows");
        assert_eq!(sorted(&standing(&told), &fields), sorted(&scanned, &fields), "{name}");
        println!(
            "{name}: {:?} in {} lines, {} of them new",
            sorted(&scanned, "kind severity"),
            told.len(),
            of_kind(&told, "incident").len()
        );
        scanned.len()
    };
    // Side by side, since each takes as long as its capture.
    let found: usize = std::thread::scope(|threads| {
        let all = generated.iter().chain(&real).zip([1, 3].into_iter().cycle());
        let replays: Vec<_> = all
            .map(|((name, sent), rings)| threads.spawn(move || replay(name, sent, rings)))
            .collect();
        replays.into_iter().map(|replay| replay.join().unwrap()).sum()
    });
    assert!(found >= 8);
}

#[test]
#[ignore = "extra: needs root and tcpreplay"]
fn every_packet_is_read_or_counted_and_a_new_interface_is_taken_up() {
    let (folder, namespace, sent) =
        (Folder::new(), Namespace::new("faults"), padded(&case("udp-flood", false).pcap));
    let refused = namespace.watch(&folder, "-all", "iface:seen").output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("CAP_NET_RAW"), "{refused:?}");

    let command = namespace.watch(&folder, "-all,+net_raw", "iface:seen --ring-size 1");
    let mut watcher = Watcher::spawn(folder.write("capture", PLAIN.pcap(&sent)), "out", command);
    namespace.run("ip link delete sent");
    watcher.hear("no such interface");
    namespace.plug();
    watcher.hear("being read again");
    watcher.signal("STOP");
    namespace.replay(&folder, "--topspeed");
    watcher.signal("CONT");
    watcher.hear("lost so far");
    watcher.stop();
    let said = watcher.said().replace(',', "");
    let number = |after: &str| {
        said.split_once(after).unwrap().1.split(' ').next().unwrap().parse::<usize>().unwrap()
    };
    assert!(number("Lost: ") > 0 && number("\nRead ") + number("Lost: ") == sent.len(), "{said}");
}
