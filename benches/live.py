#!/usr/bin/env python3
"""Time `flowsift watch`: on a veth beside nfpcapd, as a collector, and through very many flows.

Needs root, cargo, NumPy, iproute2, tcpreplay and nfdump. All traffic stays in a network namespace
of its own, or on loopback. Prints Markdown tables.
"""

import argparse
import contextlib
import os
import re
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from captures import BINARIES, ROOT

NAMESPACE = f"flowsift-bench-{os.getpid()}"
INSIDE = ["ip", "netns", "exec", NAMESPACE]
# IPFIX elements: addresses, ports, protocol, TCP flags, packets, bytes, and milliseconds.
FIELDS = {
    8: ">u4", 12: ">u4", 7: ">u2", 11: ">u2", 4: "u1", 6: "u1", 2: ">u4", 1: ">u4",
    152: ">u8", 153: ">u8",
}  # fmt: skip
RECORD = np.dtype([(str(element), kind) for element, kind in FIELDS.items()])
RECORDS_A_DATAGRAM = 36
DATAGRAMS_A_BURST = 50


class Listener:
    """A process that runs until it is told to stop."""

    def __init__(self, command: list[str], folder: Path, stdin: IO[bytes] | None = None) -> None:
        self.log = folder / "log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=log
            )
        time.sleep(1)

    def megabytes(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6

    def stop(self) -> tuple[str, float, float]:
        """What it said, its CPU seconds, and its peak megabytes."""
        os.kill(self.process.pid, 15)
        _, _, usage = os.wait4(self.process.pid, 0)
        said = self.log.read_text().replace(",", "")
        return said, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def number(pattern: str, text: str) -> float:
    found = re.findall(pattern, text)
    if not found:
        raise SystemExit(f"cannot find {pattern} in:\n{text}")
    return float(found[0])


@dataclass
class Replay:
    rate: float
    lost: float
    cpu_seconds: float
    peak_megabytes: float


def replay(command: list[str], received: str, capture: Path, loops: int, pace: str) -> Replay:
    with tempfile.TemporaryDirectory() as folder:
        listener = Listener([*INSIDE, *(word.format(folder) for word in command)], Path(folder))
        sender = ["tcpreplay", "--preload-pcap", f"--loop={loops}", "--unique-ip", *pace.split()]
        sent = subprocess.check_output([*INSIDE, *sender, "-i", "sent", str(capture)], text=True)
        time.sleep(1)
        said, cpu_seconds, peak = listener.stop()
    lost = number(r"Actual: (\d+) packets", sent) - number(received, said)
    return Replay(number(r"([\d.]+) pps", sent), lost, cpu_seconds, peak)


@contextlib.contextmanager
def veth() -> Iterator[None]:
    subprocess.run(["ip", "netns", "add", NAMESPACE], check=True)
    try:
        steps = [f"set {end} mtu 65535 addrgenmode none up" for end in ("sent", "seen")]
        for step in ["add sent type veth peer name seen", *steps]:
            subprocess.run([*INSIDE, "ip", "link", *step.split()], check=True)
        yield
    finally:
        subprocess.run(["ip", "netns", "delete", NAMESPACE], check=True)


def interface(program: str, capture: Path, loops: int, runs: int) -> None:
    """Each has a ring of 64 MB. One that loses packets is then offered fewer, until it does not."""
    listeners = {
        "nfpcapd": (["nfpcapd", "-i", "seen", "-b", "64", "-w", "{}"], r"Total: Processed: (\d+)"),
        "flowsift": ([program, "watch", "iface:seen"], r"Read (\d+) packets"),
    }
    print("| listener | offered a second | lost | CPU seconds | peak MB |\n|---|---|---|---|---|")
    with veth():
        for name, (command, received) in [*listeners.items()] * runs:
            pace = "--topspeed"
            while True:
                result = replay(command, received, capture, loops, pace)
                cells = f"{result.rate:,.0f} | {result.lost:,.0f} | {result.cpu_seconds:.2f}"
                print(f"| {name} | {cells} | {result.peak_megabytes:.0f} |", flush=True)
                if result.lost == 0:
                    break
                pace = f"--pps={result.rate * 0.8:.0f} --pps-multi=100"


def exports(first: int, count: int, is_paired: bool) -> list[bytes]:
    """Records of conversations that never repeat, among 5,000 clients and a million servers."""
    index = np.arange(first, first + count, dtype=np.uint64)
    is_reply = index % 2 == 1 if is_paired else np.zeros(count, dtype=bool)
    flow = index // 2 if is_paired else index
    mixed = (flow * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(24)
    ends = [0x0A000000 + flow % 5000, 0x0B000000 + mixed % 1_000_000]
    ports = [1024 + flow // 5000 % 60_000, np.full(count, 443, dtype=np.uint64)]
    records = np.zeros(count, RECORD)
    for (source, target), (client, server) in {("8", "12"): ends, ("7", "11"): ports}.items():
        records[source] = np.where(is_reply, server, client)
        records[target] = np.where(is_reply, client, server)
    records["4"], records["6"], records["2"] = 6, 0x1B, 5 + mixed % 20
    records["1"] = records["2"] * np.where(is_reply, 900, 100)
    records["153"] = time.time() * 1000
    records["152"] = records["153"] - mixed % 2000
    rows = records.reshape(-1, RECORDS_A_DATAGRAM)
    return [message(256, row.tobytes()) for row in rows]


def message(set_id: int, body: bytes) -> bytes:
    header = (10, len(body) + 20, int(time.time()), 0, 1, set_id, len(body) + 4)
    return struct.pack(">HHIIIHH", *header) + body


def send(port: int, total: int, rate: int, is_paired: bool, sample: Callable[[int], None]) -> float:
    """Gives the records a second that were really sent."""
    sizes = [word for element in FIELDS for word in (element, RECORD[str(element)].itemsize)]
    burst, start = RECORDS_A_DATAGRAM * DATAGRAMS_A_BURST, time.perf_counter()
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.connect(("127.0.0.1", port))
        sender.send(message(2, struct.pack(f">{len(sizes) + 2}H", 256, len(FIELDS), *sizes)))
        for first in range(0, total, burst):
            time.sleep(max(0.0, start + first / rate - time.perf_counter()))
            for datagram in exports(first, burst, is_paired):
                sender.send(datagram)
            sample(first + burst)
    return total / (time.perf_counter() - start)


def collector(program: str, total: int, rate: int, is_paired: bool) -> None:
    total -= total % -(RECORDS_A_DATAGRAM * DATAGRAMS_A_BURST)
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "watch", "udp:0", "--state", f"{folder}/state"]
        listener, fifths = Listener(command, Path(folder)), [0.0] * 5

        def sample(sent: int) -> None:
            fifth = (sent - 1) * 5 // total
            fifths[fifth] = max(fifths[fifth], listener.megabytes())

        port = int(number(r"127\.0\.0\.1:(\d+)", listener.log.read_text()))
        offered = send(port, total, rate, is_paired, sample)
        said, cpu_seconds, peak = listener.stop()
    lost, flows = total - number(r"Read (\d+)", said), number(r": (\d+) flows of", said)
    memory = ", ".join(f"{megabytes:.0f}" for megabytes in fifths)
    cells = (
        f"{flows:,.0f} | {offered:,.0f} | {lost:,.0f} | {cpu_seconds:.1f} | {memory} | {peak:.0f}"
    )
    print(f"| IPFIX, {'both ways' if is_paired else 'one way'} | {cells} |", flush=True)


def flood(program: str, flows: int) -> None:
    synth = [str(Path(program).with_name("flowsift-synth")), "one-packet-flows", str(flows)]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        sender = subprocess.Popen([*synth, "-o", "/dev/stdout"], stdout=subprocess.PIPE)
        command = [program, "watch", "-", "--state", f"{folder}/state"]
        listener, samples = Listener(command, Path(folder), sender.stdout), []
        while sender.poll() is None:
            samples.append(listener.megabytes())
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        while "Read " not in listener.log.read_text():
            time.sleep(0.1)
        said, cpu_seconds, peak = listener.stop()
    read = number(r": (\d+) flows of", said)
    memory = ", ".join(f"{max(fifth):.0f}" for fifth in np.array_split(samples, 5))
    cells = f"{read:,.0f} | {flows / seconds:,.0f} | {flows - read:,.0f} | {cpu_seconds:.1f}"
    print(f"| spoofed SYNs, piped | {cells} | {memory} | {peak:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, nargs="?", help="to replay; it has to fit in memory")
    parser.add_argument("--loops", type=int, default=4, help="times that it is sent in one run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--flows", type=int, default=50_000_000, help="0 for the interface alone")
    parser.add_argument("--rate", type=int, default=500_000, help="exported records a second")
    parser.add_argument("--program", help="in place of a release that is built first")
    arguments = parser.parse_args()
    program = arguments.program or str(BINARIES / "flowsift")
    if not arguments.program:
        build = ["cargo", "build", "--release", "--workspace", "--quiet"]
        subprocess.run(build, cwd=ROOT, check=True)
    if arguments.capture:
        interface(program, arguments.capture, arguments.loops, arguments.runs)
    if arguments.flows:
        print("\n| input | flows | a second | lost | CPU seconds | MB in each fifth | peak MB |")
        print("|---|---|---|---|---|---|---|")
        collector(program, arguments.flows, arguments.rate, is_paired=False)
        collector(program, arguments.flows // 2, 2 * arguments.rate, is_paired=True)
        flood(program, arguments.flows)


if __name__ == "__main__":
    main()
