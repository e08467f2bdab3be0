#!/usr/bin/env python3
"""Time flowsift's answers to packet-ins beside those of os-ken, under one load generator.

Needs cargo, and os-ken from PyPI. Prints a Markdown table.
"""

import argparse
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from captures import BINARIES, ROOT
from runner import table

# Switches, packet-ins that each leaves unanswered, and flows.
LOADS = [(4, 256, 200_000), (16, 16, 100_000), (1, 1, 20_000)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until_listening(port: int) -> None:
    for _ in range(100):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise SystemExit("the controller did not start; is os-ken installed?")


def measure(command: list[str], binaries: Path, load: tuple[int, int, int]) -> tuple[float, float]:
    """Packet-ins a second, and processor time for each in microseconds, from start to exit."""
    port, (switches, window, flows) = free_port(), load
    with tempfile.TemporaryFile("w+") as log:
        controller = subprocess.Popen([*command, str(port)], stdout=log, stderr=log)
        try:
            wait_until_listening(port)
            generator = [
                str(it) for it in (binaries / "examples/load", port, switches, flows, window)
            ]
            seconds = float(subprocess.run(generator, stdout=subprocess.PIPE, check=True).stdout)
        finally:
            controller.terminate()
            usage = os.wait4(controller.pid, 0)[2]
        log.seek(0)
        # Answers count only if the analysis kept up.
        if (seen := re.search(r"Saw ([\d,]+) flows", log.read())) and seen[1] != f"{flows:,}":
            raise SystemExit(f"flowsift analysed {seen[1]} flows of {flows:,}")
    return flows / seconds, (usage.ru_utime + usage.ru_stime) / flows * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="also time flowsift with this model")
    parser.add_argument("--binaries", type=Path, help="with flowsift and examples/load")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.binaries is None:
        build = "cargo build --release --locked --workspace --bin flowsift --example load"
        subprocess.run(build.split(), cwd=ROOT, check=True)
    binaries = arguments.binaries or BINARIES
    ours = [str(binaries / "flowsift"), "sdn"]
    commands = {
        "os-ken": [sys.executable, str(ROOT / "benches/os_ken_switch.py")],
        "flowsift": [*ours, "--listen"],
    }
    if arguments.model:
        commands["flowsift with a model"] = [*ours, "--model", str(arguments.model), "--listen"]

    rows = []
    for load in LOADS:
        runs = [
            [measure(it, binaries, load) for it in commands.values()] for _ in range(arguments.runs)
        ]
        medians = [
            [statistics.median(it) for it in zip(*own, strict=True)]
            for own in zip(*runs, strict=True)
        ]
        for name, (rate, effort) in zip(commands, medians, strict=True):
            ratio = f"{rate / medians[0][0]:.1f}"
            rows.append([f"{load[0]} × {load[1]}", name, f"{rate:,.0f}", ratio, f"{effort:.1f}"])
    heading = ["switches × unanswered", "controller", "a second", "× os-ken", "CPU µs each"]
    print("\n".join(table(heading, rows)))


if __name__ == "__main__":
    main()
