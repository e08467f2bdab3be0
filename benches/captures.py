#!/usr/bin/env python3
"""Time flowsift beside nfpcapd on a capture, on its gzip and pcapng forms, and on a flood.

Needs cargo, nfpcapd (from nfdump), editcap (from Wireshark) and gzip. Prints a Markdown table.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARIES = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"
PEER = "nfpcapd"


@dataclass
class Measurement:
    seconds: float
    peak_megabytes: float


def measure(command: str, folder: Path) -> Measurement:
    """Run a shell command in a fresh folder, so that no run pays for another's files."""
    folder.mkdir()
    with (folder / "log").open("wb") as log:
        started = time.perf_counter()
        child = subprocess.Popen(command, shell=True, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    if status != 0:
        raise SystemExit(f"{command} failed:\n{(folder / 'log').read_text(errors='replace')}")
    shutil.rmtree(folder)
    return Measurement(seconds, usage.ru_maxrss * 1024 / 1e6)


def commands(capture: Path, every_format: bool) -> dict[str, str]:
    flowsift, source = shlex.quote(str(BINARIES / "flowsift")), shlex.quote(str(capture))
    peer = f"{PEER} -r {source} -w ."
    if capture.suffix == ".gz":
        # It reads neither gzip nor a pipe.
        peer = f"gzip -dc {source} > plain && {PEER} -r plain -w ."
    endings = ["csv", "jsonl", "parquet"] if every_format else ["csv"]
    return {
        PEER: peer,
        **{f"flows to {end}": f"{flowsift} flows {source} -o flows.{end}" for end in endings},
        "scan": f"{flowsift} scan {source} -o incidents.json",
    }


def inputs(capture: Path, flood_flows: int, scratch: Path) -> Iterator[tuple[str, Path]]:
    """Yield each input, and delete those made here before making the next."""
    yield "as given", capture
    source = shlex.quote(str(capture))
    synth = shlex.quote(str(BINARIES / "flowsift-synth"))
    for name, file_name, recipe in [
        ("pcapng", "copy.pcapng", f"editcap -F pcapng {source} copy.pcapng"),
        ("gzip", "copy.pcap.gz", f"editcap -F pcap {source} - | gzip -1 > copy.pcap.gz"),
        ("one-packet flows", "flood.pcap", f"{synth} one-packet-flows {flood_flows} -o flood.pcap"),
    ]:
        subprocess.run(recipe, shell=True, cwd=scratch, check=True)
        os.sync()
        yield name, scratch / file_name
        (scratch / file_name).unlink()


def compare(jobs: dict[str, str], runs: int, scratch: Path) -> dict[str, Measurement]:
    """Take turns, so that a busy spell slows all alike. The first round only warms the cache."""
    rounds = [
        {name: measure(command, scratch / "run") for name, command in jobs.items()}
        for _ in range(runs + 1)
    ][1:]
    return {
        name: Measurement(
            statistics.median(one[name].seconds for one in rounds),
            max(one[name].peak_megabytes for one in rounds),
        )
        for name in jobs
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--runs", type=int, default=7, help="timed runs of each command")
    parser.add_argument("--flood-flows", type=int, default=2_000_000)
    parser.add_argument("--only-given", action="store_true", help="skip the other forms")
    arguments = parser.parse_args()
    capture = arguments.capture.resolve(strict=True)
    subprocess.run(["cargo", "build", "--release", "--workspace", "--quiet"], cwd=ROOT, check=True)

    print(f"| input | command | median seconds | times as fast as {PEER} | peak MB |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for input_name, path in inputs(capture, arguments.flood_flows, Path(folder)):
            results = compare(commands(path, path == capture), arguments.runs, Path(folder))
            for name, result in results.items():
                ratio = results[PEER].seconds / result.seconds
                cells = f"{result.seconds:.3f} | {ratio:.1f} | {result.peak_megabytes:.0f}"
                print(f"| {input_name} | {name} | {cells} |", flush=True)
            if arguments.only_given:
                break


if __name__ == "__main__":
    main()
