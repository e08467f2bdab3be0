"""Runs flowsift for the tables of docs/results.md, and formats its figures."""

import functools
import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

# For methods that take up to half a minute.
MOST_SLOW_SEEDS = 3

CICIDS = "ids/cicids2017/merged.csv.gz"
UNSW = "ids/unsw-nb15/UNSW_NB15_testing-set.csv.gz"
UNSW_RAW = "ids/unsw-nb15/UNSW-NB15_1_first20000.csv.gz"
DAY = "ids/stratosphere-zeek/{}-zeek-mixed.conn.log.labeled.gz"


@dataclass
class Runner:
    program: Path
    data: Path
    seeds: int

    def run(self, *arguments: str) -> str:
        """Arguments are relative to the data folder."""
        command = [str(self.program), *arguments]
        done = subprocess.run(command, cwd=self.data, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return done.stdout

    def compare(self, methods: Sequence[str], *arguments: str) -> list[Entry]:
        """The methods, and then the shortcuts."""
        options = ["--methods", ",".join(methods), "--seeds", str(self.seeds), "--format", "json"]
        result = json.loads(self.run("compare", *arguments, *options))
        return [*result["methods"], *result["shortcuts"]]


def slow(runner: Runner) -> Runner:
    return replace(runner, seeds=min(runner.seeds, MOST_SLOW_SEEDS))


@functools.cache
def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def scratch() -> Path:
    return Path(scratch_folder().name)


def estimate(values: Sequence[float]) -> Entry:
    numbers = [float(value) for value in values]
    deviation = statistics.stdev(numbers) if len(numbers) > 1 else 0
    return {"mean": statistics.mean(numbers), "deviation": deviation}


def spread(estimate: Entry | None, scale: float = 100, digits: int = 1) -> str:
    if estimate is None:
        return ""
    mean, deviation = (
        f"{(estimate[key] or 0) * scale:.{digits}f}" for key in ("mean", "deviation")
    )
    return mean if float(deviation) == 0 else f"{mean} ± {deviation}"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return ["| " + " | ".join(row) + " |" for row in [heading, ["---"] * len(heading), *rows]]


def family_table(entries: Sequence[tuple[str, Entry]]) -> list[str]:
    """Of titled entries from a split by family."""
    rows = [
        [
            title,
            spread(entry["recall"]),
            spread(entry["false_positive_rate"]),
            *(f"{family['recall']['mean'] * 100:.0f}" for family in entry["families"]),
        ]
        for title, entry in entries
    ]
    names = [family["family"] for family in entries[0][1]["families"]]
    return table(["method", "mean recall", "false positives", *names], rows)
