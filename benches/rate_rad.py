#!/usr/bin/env python3
"""Time rate-rad from the command line, on generated flow logs and on a capture.

Needs cargo, numpy and Polars. Prints a Markdown table. Times include reading and writing.
"""

import argparse
import shlex
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from captures import BINARIES, ROOT, measure

FLOWS_PER_SECOND = 500
# Flows, and hosts. Among few hosts, every list of neighbours is full.
LOGS = [(100_000, 1000), (2_000_000, 500_000), (2_000_000, 1000)]
MOST_EXPLAINED = 100_000


def write_log(path: Path, flows: int, hosts: int) -> None:
    """Each host opens a flow. Servers vary in popularity, and attackers' sizes overlap others'."""
    random = np.random.default_rng(0)
    clients = random.permutation(np.arange(flows) % hosts)
    is_attack = random.random(flows) < 0.05
    is_attack[np.unique(clients, return_index=True)[1]] = False
    clients[is_attack] = random.integers(0, max(hosts // 500, 20), is_attack.sum())
    servers = (hosts * random.random(flows) ** np.where(is_attack, 1, 4)).astype(int)
    # A fifth of the attacks are as anybody's traffic, so that training cannot stop early.
    is_plain = ~is_attack | (random.random(flows) < 0.2)
    sent, received = (random.geometric(np.where(is_plain, 0.05, 0.3)) for _ in range(2))
    start = 1.7e9 + np.sort(random.random(flows)) * flows / FLOWS_PER_SECOND

    def address(name: str) -> pl.Expr:
        return pl.format("10.{}.{}.{}", *(pl.col(name) // 256**place % 256 for place in (2, 1, 0)))

    columns = {
        "start": start,
        "end": start + random.exponential(0.5, flows),
        "src_ip": clients,
        "src_port": random.integers(1024, 65_536, flows),
        "dst_ip": servers,
        "dst_port": random.choice([22, 53, 80, 443, 445, 8080], flows),
        "proto": np.full(flows, 6),
        "packets_out": sent,
        "packets_in": received,
        "bytes_out": sent * random.integers(60, 600, flows),
        "bytes_in": received * random.integers(60, 1500, flows),
        "label": np.where(is_attack, "attack", "benign"),
    }
    frame = pl.DataFrame(columns).with_columns(src_ip=address("src_ip"), dst_ip=address("dst_ip"))
    frame.write_csv(path, float_precision=6)


def report(title: str, source: Path, labels: str, program: Path, scratch: Path) -> None:
    flowsift, rows, model, scores = (
        shlex.quote(str(path)) for path in [program, source, scratch / "m", scratch / "scores.csv"]
    )
    jobs = {
        "`train`": f"train {rows} {labels} -o {model} --method rate-rad --features flows",
        "`predict`": f"predict {model} {rows} -o {scores}",
        "`scan --model`": f"scan {rows} --model {model} -o incidents.json",
    }
    results = {name: measure(f"{flowsift} {job}", scratch / "run") for name, job in jobs.items()}
    with (scratch / "scores.csv").open("rb") as lines:
        flows = sum(1 for _ in lines) - 1
    if flows <= MOST_EXPLAINED:
        command = f"{flowsift} {jobs['`predict`']} --explain"
        results["`predict --explain`"] = measure(command, scratch / "run")
    for place, (name, it) in enumerate(results.items()):
        cells = (
            f"{it.seconds:.1f} | {round(flows / it.seconds, -2):,.0f} | {it.peak_megabytes:,.0f}"
        )
        print(f"| {'' if place else f'{flows:,} flows {title}'} | {name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "capture", type=Path, nargs="?", help="its flows to port 80 count as attacks"
    )
    parser.add_argument("--program", type=Path, help="a flowsift binary (default: build one)")
    arguments = parser.parse_args()
    if arguments.program is None:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    program = (arguments.program or BINARIES / "flowsift").resolve()

    print("| input | command | seconds | flows a second | peak MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for flows, hosts in LOGS:
            # A child starts with its parent's peak memory, so the parent must stay small.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(write_log, scratch / "flows.csv", flows, hosts).result()
            report(f"among {hosts:,} hosts", scratch / "flows.csv", "", program, scratch)
        if arguments.capture:
            rules = scratch / "rules.csv"
            rules.write_text("label,dst_port\nattack,80\n", encoding="utf-8")
            labels = f"--label-rules {shlex.quote(str(rules))} --ignore dst_port"
            report("in a capture", arguments.capture.resolve(), labels, program, scratch)


if __name__ == "__main__":
    main()
