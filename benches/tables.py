#!/usr/bin/env python3
"""Time loading large CSV files beside Polars' read_csv.

Needs cargo, numpy and polars. Prints a Markdown table. Each program times its own load, so
neither is charged for starting up.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from captures import BINARIES, ROOT

LOAD = BINARIES / "examples/load"
POLARS = """
import sys, time, polars
started = time.perf_counter()
table = polars.read_csv(sys.argv[1])
print(f"{time.perf_counter() - started} seconds\\n{table.height} rows")
"""
ROWS = 20_000


@dataclass
class Measurement:
    seconds: float
    peak_megabytes: float
    rows: int


def flows(random: np.random.Generator) -> pl.DataFrame:
    """Like CICIDS2017: zeros, flags, counts of any size, and rates with seven digits."""
    columns: dict[str, object] = {}
    for index in range(13):
        counts = random.lognormal(5, 4, (2, ROWS)).astype(np.int64)
        rates = random.lognormal(4, 3, (2, ROWS)) * (random.random((2, ROWS)) < 0.6)
        columns |= {f"count{index}_{at}": counts[at] for at in range(2)}
        columns |= {f"rate{index}_{at}": [float(f"{x:.7g}") for x in rates[at]] for at in range(2)}
        columns |= {f"flag{index}": random.integers(0, 2, ROWS), f"unused{index}": [0] * ROWS}
    return pl.DataFrame(columns | {"label": random.choice(["BENIGN", "DDoS", "PortScan"], ROWS)})


def applications(random: np.random.Generator) -> pl.DataFrame:
    """Like Kaggle's application_record: half categories, half numbers."""
    phrases = ["Working", "Commercial associate", "Secondary / secondary special", "Married", None]
    columns: dict[str, object] = {"id": random.integers(5_000_000, 8_000_000, ROWS)}
    for index in range(4):
        columns[f"answer{index}"] = random.choice(["Y", "N"], ROWS)
        columns[f"status{index}"] = [phrases[at] for at in random.integers(0, 5, ROWS)]
        columns[f"flag{index}"] = random.integers(0, 2, ROWS)
        columns[f"days{index}"] = random.integers(-25_000, 0, ROWS)
    return pl.DataFrame(columns | {"income": random.integers(50, 900, ROWS) * 450.0})


def components(random: np.random.Generator) -> pl.DataFrame:
    """Like the ULB card transactions: floats with 15 digits."""
    values = random.normal(0, 2, (30, ROWS)).round(14)
    return pl.DataFrame({f"v{index}": column for index, column in enumerate(values)})


def payments(random: np.random.Generator) -> pl.DataFrame:
    """Identifiers, which hardly repeat, and times, which Polars leaves as text."""
    return pl.DataFrame(
        {
            "id": [f"{value:016x}" for value in random.integers(0, 2**62, ROWS)],
            "at": (1.7e15 + random.integers(0, 10**9, ROWS).cumsum()).astype("datetime64[us]"),
            "user": [f"user{value}" for value in random.integers(0, 200_000, ROWS)],
            "shop": random.choice(["grocery", "fuel", "travel, air"], ROWS),
            "amount": random.lognormal(3, 1, ROWS).round(2),
            "risk": random.random(ROWS),
        }
    )


SHAPES = [flows, applications, components, payments]


def write(table: pl.DataFrame, megabytes: int, path: Path) -> None:
    header, rows = table.write_csv().encode().split(b"\n", 1)
    with path.open("wb") as file:
        file.write(header + b"\n")
        while file.tell() < megabytes * 1e6:
            file.write(rows)
    os.sync()


def measure(command: list[str]) -> Measurement:
    with tempfile.TemporaryFile("w+") as log:
        child = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        log.seek(0)
        words = log.read().replace(",", "").split()
    if status != 0:
        raise SystemExit(f"{command[0]} failed: {' '.join(words)}")
    seconds, rows = (words[words.index(unit) - 1] for unit in ["seconds", "rows"])
    return Measurement(float(seconds), usage.ru_maxrss * 1024 / 1e6, int(rows))


def compare(path: Path, runs: int) -> dict[str, Measurement]:
    """Take turns, so that a busy spell slows both alike. The first round only warms the cache."""
    jobs = {"Polars": [sys.executable, "-c", POLARS], "flowsift": [str(LOAD)]}
    rounds = [
        {name: measure([*command, str(path)]) for name, command in jobs.items()}
        for _ in range(runs + 1)
    ][1:]
    if len({result.rows for one in rounds for result in one.values()}) != 1:
        raise SystemExit(f"the row counts of {path.name} differ")
    return {
        name: Measurement(
            statistics.median(one[name].seconds for one in rounds),
            max(one[name].peak_megabytes for one in rounds),
            rounds[0][name].rows,
        )
        for name in jobs
    }


def report(path: Path, runs: int) -> None:
    results = compare(path, runs)
    for name, result in results.items():
        ratio = results["Polars"].seconds / result.seconds
        cells = f"{result.seconds:.3f} | {ratio:.1f} | {result.peak_megabytes:.0f}"
        print(f"| {path.stem} | {result.rows:,} | {name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="to load instead of generated ones")
    parser.add_argument("--runs", type=int, default=7, help="timed runs of each program")
    parser.add_argument("--megabytes", type=int, default=500)
    arguments = parser.parse_args()
    build = ["cargo", "build", "--release", "--quiet", "-p", "flowsift-table", "--example", "load"]
    subprocess.run(build, cwd=ROOT, check=True)

    print("| table | rows | program | median seconds | times as fast as Polars | peak MB |")
    print("|---|---|---|---|---|---|")
    for path in arguments.files:
        report(path, arguments.runs)
    for shape in [] if arguments.files else SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"{shape.__name__}.csv"
            write(shape(np.random.default_rng(1)), arguments.megabytes, path)
            report(path, arguments.runs)


if __name__ == "__main__":
    main()
