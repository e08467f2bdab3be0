"""What the controller does to real traffic between the two hosts. Each check tells what it saw."""

import functools
import ipaddress
import json
import re
import sys
import time
from pathlib import Path
from typing import Any

import hosts
from lab import ADDRESSES, BRIDGES, Lab, expect, run, wait_for
from packets import UDP, build_flow, write

CLIENT, SERVER = ADDRESSES.values()
OURS = "cookie=0xf105"


def client(lab: Lab, name: str, amount: float) -> Any:
    return json.loads(lab.on("h1", sys.executable, hosts.__file__, name, SERVER, amount))


def is_reachable(lab: Lab) -> bool:
    return any(mark is not None for mark in client(lab, "chat", 0.2))


def policy(lab: Lab, text: str) -> Path:
    path = lab.folder / "policy.toml"
    path.write_text(text)
    return path


@functools.cache
def trained(lab: Lab) -> Path:
    """As users would: records some traffic, labels it by rules, and trains on it."""
    recording, rules, model = (
        lab.folder / name for name in ("recording", "rules.csv", "own.model")
    )
    with lab.controller("--record", recording) as controller:
        client(lab, "samples", 24)
        controller.stop()
    rules.write_text(f"dst_port,label\n{hosts.BULK_PORT},download\n{hosts.CHAT_PORT},chat\n")
    run(lab.program, "train", *recording.glob("*.csv"), "--label-rules", rules, "-o", model)
    return model


def forwarding(lab: Lab) -> str:
    with lab.controller() as controller:
        megabits = client(lab, "bulk", 3)
        time.sleep(1.5)
        controller.stop()
    expect(min(megabits) > 10, f"TCP carried only {megabits} Mbit/s")
    (flow,) = controller.events("flow")
    ratio = flow["bytes_in"] * 8e-6 / sum(megabits)
    expect(1 <= ratio < 1.15, f"the controller counted {ratio:.2f} times what was received")
    expect(all(OURS not in lab.entries(bridge) for bridge in BRIDGES), "it left entries behind")
    return f"TCP carried {min(megabits):.0f} Mbit/s through both switches, and was counted once"


def limit_and_mark(lab: Lab) -> str:
    rules = """
        [applications]
        download = { limit = "2 Mbit/s" }
        chat = { dscp = "EF", queue = 1 }
    """
    options = ["--model", trained(lab), "--policy", policy(lab, rules)]
    with lab.controller(*options, "--dry-run") as controller:
        free = client(lab, "bulk", 3)[-1]
        outcomes = {action["outcome"] for action in controller.events("action")}
        expect(outcomes == {"dry-run"} and free > 10, f"a dry run gave {outcomes}, {free} Mbit/s")
    with lab.controller(*options):
        limited = sum(client(lab, "bulk", 5)[2:]) / 3
        marks = client(lab, "chat", 2)
        expect("set_queue:1" in lab.entries("br2"), "the second switch has no queue for the chat")
    expect(0.5 < limited < 2.6, f"a limit of 2 Mbit/s let {limited:.1f} through")
    expect((marks[0], marks[-1]) == (0, 46), f"the chat arrived with the DSCPs {marks}")
    return f"a download fell from {free:.0f} to {limited:.1f} Mbit/s; a chat was marked and queued"


def drop(lab: Lab) -> str:
    rules = '[incidents]\nscan = { drop = "4 s" }\n[applications]\ndownload = { drop = "2 s" }\n'
    with lab.controller("--model", trained(lab), "--policy", policy(lab, rules)) as controller:
        megabits = client(lab, "bulk", 6)
        expect(megabits[1] == 0 < megabits[-1], f"a dropped download carried {megabits}")
        client(lab, "scan", 300)
        wait_for("the drop", lambda: controller.events("action")[-1]["rule"] == "scan")
        time.sleep(0.2)
        expect(not is_reachable(lab), "the scanner was not cut off")
        wait_for("the end of the drop", lambda: is_reachable(lab), 6)

    spared = f'never_block = ["{CLIENT}"]\n{rules}'
    with lab.controller("--model", trained(lab), "--policy", policy(lab, spared)) as controller:
        client(lab, "scan", 300)
        wait_for("the incident", lambda: controller.events("action"))
        expect(is_reachable(lab), "a host on the never-block list was cut off")
    return "a download and a scanner were cut off for a time; a never-block host was not"


def fragments(lab: Lab) -> str:
    addresses = {"h1": "fd99::1", "h2": "fd99::2"}
    for host, address in addresses.items():
        lab.on(host, "ip", "address", "add", f"{address}/64", "dev", "eth0", "nodad")
    with lab.controller() as controller:
        for address in (SERVER, addresses["h2"]):
            lab.on("h1", sys.executable, hosts.__file__, "large_datagrams", address, 100)
        time.sleep(0.5)
        controller.stop()
    for host, address in addresses.items():
        lab.on(host, "ip", "address", "delete", f"{address}/64", "dev", "eth0")
    flows = [flow for flow in controller.events("flow") if flow["proto"] == UDP]
    packets = sum(flow["packets_out"] + flow["packets_in"] for flow in flows)
    packet_ins = re.search(r"in (\d+) packet-ins", controller.log.read_text())
    expect(590 <= packets <= 610, f"{packets} of 600 fragments were counted")
    expect(packet_ins and int(packet_ins[1]) < 150, controller.log.read_text())
    return f"{packets} of 600 fragments of IPv4 and IPv6 were counted, most by the switches"


def flood(lab: Lab) -> str:
    ends = [ipaddress.ip_address(host).packed for host in ("10.99.1.1", "10.99.1.2")]
    flows = [build_flow(UDP, ends, [port, 9], [(20, 0)], "") for port in range(10_000, 25_000)]
    capture = write(lab.folder / "flood.pcap", flows, starts=3)
    replay = ("tcpreplay", "--quiet", "--timer=nano", "-i", "left", capture)
    with lab.controller("--new-flows", 200) as controller:
        with lab.process("replay", *replay, output=lab.folder / "flood.log") as process:
            time.sleep(1.5)
            marks = client(lab, "chat", 0.5)
            process.wait()
        entries = lab.entries("br1").count("udp")
        time.sleep(1.5)
        controller.stop()
    shed = re.search(r"shed at a switch .*: ([\d,]+)\.", controller.log.read_text())
    expect(shed and entries < 1500, f"{entries} entries, and {controller.log.read_text()}")
    expect(None not in marks, f"another port's new flow suffered: {marks}")
    return f"of {len(flows)} new flows, {entries} got entries; another port's flow was unharmed"


def restart(lab: Lab) -> str:
    theirs = [
        "cookie=0x77,priority=0,actions=drop",
        "cookie=0x78,priority=9,tcp,tp_dst=23,actions=drop",
    ]
    for entry in theirs:
        lab.ofctl("add-flow", "br1", entry)
    lab.ofctl("add-meter", "br1", "meter=1,kbps,band=type=drop,rate=777")
    with lab.controller() as controller:
        expect(is_reachable(lab), "no traffic passes")
        controller.process.kill()
    expect("udp" in lab.entries("br1"), "a killed controller should leave its entries")

    with lab.controller() as controller:
        wait_for("the old entries to go", lambda: "udp" not in lab.entries("br1"), 3)
        lab.reconnect()
        wait_for("the switches", lambda: controller.log.read_text().count("connected from") == 4)
        wait_for("traffic after reconnecting", lambda: is_reachable(lab), 3)
        lab.ofctl("del-flows", "br2")
        wait_for("traffic after a switch was wiped", lambda: is_reachable(lab), 5)
        controller.stop()
    left = lab.entries("br1") + lab.ofctl("dump-meters", "br1")
    expect(left.count("cookie=") == 2 and left.count("meter=") == 1 and "777" in left, left)
    lab.ofctl("del-flows", "br1")
    return (
        "a restart cleared its own entries, and left others'; it outlived reconnections and a wipe"
    )


def tls(lab: Lab) -> str:
    def certify(name: str, *options: object) -> tuple[Path, Path]:
        key, certificate = (lab.folder / f"{name}.{ending}" for ending in ("key", "pem"))
        request = f"openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN={name}"
        run(*request.split(), "-keyout", key, "-out", certificate, *options)
        return key, certificate

    authority_key, authority = certify("authority")
    leaf = ["-addext", "basicConstraints=CA:FALSE"]
    signed = [*leaf, "-CA", authority, "-CAkey", authority_key]
    key, certificate = certify("controller", *signed)
    lab.vsctl("set-ssl {} {} {}".format(*certify("switch", *signed), authority))
    lab.connect("ssl")
    options = ["--tls-cert", certificate, "--tls-key", key, "--tls-ca", authority]
    with lab.controller(*options) as controller:
        expect(is_reachable(lab), "no traffic passes")
        lab.vsctl("set-ssl {} {} {}".format(*certify("stranger", *leaf), authority))
        lab.reconnect()
        wait_for("a refusal", lambda: "invalid peer certificate" in controller.log.read_text())
    lab.connect()
    return "the switches came in over TLS, and not with a certificate that no authority signed"


CHECKS = [forwarding, limit_and_mark, drop, fragments, flood, restart, tls]
