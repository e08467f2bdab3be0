"""The tables of docs/results.md that are about outliers without labels."""

import csv
import gzip
import io
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from learning import make
from runner import Entry, Runner, table

RIVALS = ["hbos", "knn", "lof", "ocsvm", "pca", "iforest"]
CREDIT = ["ulb_fraud_sample", "credit_approval_joined", "taiwan_default", "german", "australian"]
MOST_ROWS = 10_000
TEST_SETS = 15
# Student's t for a 95% interval of the mean of the test sets, and of the 31 tables.
STUDENT = {15: 2.145, 31: 2.042}

DEFAULT, UNSELECTED = "des-hbos:detectors=20", "des-hbos:kept_share=1"
SCALED_HBOS = "hbos:scale=robust"
PAPER_METHODS = [f"des-hbos:detectors={count}" for count in range(10, 51, 10)]
PAPER_METHODS += [*RIVALS, "bulk", UNSELECTED, SCALED_HBOS]


def adbench(runner: Runner) -> list[Path]:
    """In order of their names. `auto` was chosen on the first, the third and so on."""
    return sorted((runner.data / "outliers/adbench").glob("*.csv.gz"))


def credit(runner: Runner, name: str) -> Path:
    return runner.data / f"outliers/credit/{name}.csv.gz"


@contextmanager
def sampled(path: Path, most: int | None, seed: int) -> Iterator[tuple[Path, list[int]]]:
    """A shuffled copy with at most so many rows, and its labels."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        header, *rows = file.read().splitlines()
    rows = random.Random(seed).sample(rows, min(most or len(rows), len(rows)))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "table.csv"
        copy.write_text("\n".join([header, *rows, ""]), encoding="utf-8")
        yield copy, [int(row.rpartition(",")[2]) for row in rows]


def own_rows(runner: Runner, path: Path, methods: Sequence[str], most: int | None) -> list[float]:
    """Each method's mean ROC-AUC on the rows that it was fitted to, without their labels."""
    areas: dict[str, list[float]] = {method: [] for method in methods}
    for seed in range(runner.seeds):
        with sampled(path, most, seed) as (copy, labels):
            model = str(copy.with_suffix(".model"))
            for method in methods:
                options = ["--ignore", "label", "--method", method, "--seed", str(seed)]
                runner.run("train", str(copy), "-o", model, *options)
                lines = csv.DictReader(io.StringIO(runner.run("predict", model, str(copy))))
                scores = [float(line["score"]) for line in lines]
                areas[method].append(make("sklearn.metrics.roc_auc_score", labels, scores))
    return [statistics.mean(areas[method]) for method in methods]


def whole_tables(runner: Runner) -> list[str]:
    methods = ["auto", "des-hbos", *RIVALS]
    by_table = [own_rows(runner, path, methods, MOST_ROWS) for path in adbench(runner)]
    parts = {"ADBench, all 31": by_table, "the 16 that `auto` was chosen on": by_table[::2]}
    parts["the 15 that were held out"] = by_table[1::2]
    rows = [
        [title, *(f"{statistics.mean(areas):.3f}" for areas in zip(*part, strict=True))]
        for title, part in parts.items()
    ]
    uncut = statistics.mean(own_rows(runner, it, ["auto"], None)[0] for it in adbench(runner))
    rows.append(["all 31, with all their rows", f"{uncut:.3f}", *[""] * (len(methods) - 1)])
    for name in CREDIT:
        areas = own_rows(runner, credit(runner, name), methods, None)
        rows.append([f"`{name}`", *(f"{area:.3f}" for area in areas)])
    return table(["tables", *(f"`{method}`" for method in methods)], rows)


@cache
def experiment(program: Path, data: Path) -> dict[str, list[dict[str, Entry]]]:
    """For each column of the paper's tables: its data sets, each with an entry for each method."""
    runner = Runner(program, data, TEST_SETS)

    def entries(path: Path, most: int | None) -> dict[str, Entry]:
        with sampled(path, most, 0) as (copy, _):
            return {it["method"]: it for it in runner.compare(PAPER_METHODS, str(copy))}

    results = {f"`{name}`": [entries(credit(runner, name), None)] for name in CREDIT}
    return results | {"ADBench": [entries(path, MOST_ROWS) for path in adbench(runner)]}


def papers_table(runner: Runner, measure: str, show: Callable[[float], str]) -> list[str]:
    results = experiment(runner.program, runner.data)
    rows = []
    for method in PAPER_METHODS:
        means = (
            statistics.mean(entries[method][measure]["mean"] for entries in data_sets)
            for data_sets in results.values()
        )
        rows.append([f"`{method}`", *map(show, means)])
    return table(["method", *results], rows)


def gain(data_sets: list[dict[str, Entry]], rival: str, measure: str) -> str:
    """Paired by test set, or by data set where there are several."""

    def figures(method: str) -> list[float]:
        if len(data_sets) == 1:
            return [run[measure] for run in data_sets[0][method]["runs"]]
        return [entries[method][measure]["mean"] for entries in data_sets]

    gains = [100 * (a - b) for a, b in zip(figures(DEFAULT), figures(rival), strict=True)]
    margin = STUDENT[len(gains)] * statistics.stdev(gains) / len(gains) ** 0.5
    return f"{statistics.mean(gains):+.2f} ± {margin:.2f}"


def selection(runner: Runner) -> list[str]:
    results = experiment(runner.program, runner.data)
    rows = [
        [f"`{rival}`", title, *(gain(sets, rival, measure) for sets in results.values())]
        for rival in ["hbos", SCALED_HBOS, UNSELECTED]
        for title, measure in [("ROC-AUC", "roc_auc"), ("recall", "recall")]
    ]
    return table(["over", "points of", *results], rows)


TABLES: dict[str, Callable[[Runner], list[str]]] = {
    "outliers": whole_tables,
    "outlier-area": lambda runner: papers_table(runner, "roc_auc", lambda it: f"{it:.3f}"),
    "outlier-recall": lambda runner: papers_table(runner, "recall", lambda it: f"{it * 100:.1f}"),
    "selection": selection,
}
