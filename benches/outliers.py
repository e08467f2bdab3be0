#!/usr/bin/env python3
"""Time the outlier detectors beside PyOD, and the command line on large generated tables.

Needs cargo, numpy, polars, pyod, and the public data in FLOWSIFT_DATA. Prints Markdown tables.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from captures import BINARIES, ROOT, measure
from learning import PATIENCE, fastest, make
from numpy.typing import NDArray

RIVALS = ["hbos", "knn", "lof", "ocsvm", "pca", "iforest"]
MAIN_TABLE = "credit/ulb_fraud_sample"
DATA_SETS = [MAIN_TABLE, "adbench/thyroid", "adbench/mnist", "adbench/internetads"]
THREADS = 2

Rows = NDArray[np.float32]


@dataclass
class Measurement:
    fit: float
    score: float
    scores: NDArray[np.float64]


def peer(method: str) -> Any:
    if method == "des-hbos":
        bins = np.random.default_rng(0).integers(10, 51, 20)
        detectors = [make("pyod.models.hbos.HBOS", n_bins=int(count)) for count in bins]
        return make("pyod.models.lscp.LSCP", detectors, random_state=0)
    name = "IForest" if method == "iforest" else method.upper()
    settings = {"n_jobs": THREADS} if method in ("knn", "lof", "iforest") else {}
    return make(f"pyod.models.{method}.{name}", **settings)


def theirs(method: str, train: Rows, new: Rows, runs: int) -> Measurement:
    with make("threadpoolctl.threadpool_limits", THREADS), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # numba compiles on first use.
        peer(method).fit(train[:100]).decision_function(new[:2])
        model, fit = fastest(lambda: peer(method).fit(train), runs)
        _, score = fastest(lambda: model.decision_function(new), runs)
    return Measurement(fit, score, model.decision_scores_)


def ours(example: Path, method: str, train: Rows, new: Rows, runs: int) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        train.astype("<f4").tofile(Path(folder) / "train")
        new.astype("<f4").tofile(Path(folder) / "new")
        command = [str(example), method, folder, str(train.shape[1]), str(runs), str(PATIENCE)]
        environment = os.environ | {"RAYON_NUM_THREADS": str(THREADS)}
        fit, score = map(float, subprocess.check_output(command, env=environment).split())
        return Measurement(fit, score, np.fromfile(Path(folder) / "scores", "<f8"))


def beside_pyod(example: Path, data: Path, name: str, methods: list[str], runs: int) -> None:
    """On standardised rows. The new rows are 2,000 of them with a little noise added."""
    table = pl.read_csv(data / f"outliers/{name}.csv.gz", infer_schema_length=None)
    labels = table["label"].to_numpy()
    scaler = make("sklearn.preprocessing.StandardScaler")
    train = np.ascontiguousarray(scaler.fit_transform(table.drop("label").to_numpy()), np.float32)
    random = np.random.default_rng(0)
    new = train[random.permutation(len(train))[:2000]]
    new = (new + random.normal(0, 0.1, new.shape)).astype(np.float32)
    for method in methods:
        our, their = ours(example, method, train, new, runs), theirs(method, train, new, runs)
        cells = [f"{Path(name).name}, {len(train):,} x {train.shape[1]:,}", f"`{method}`"]
        for mine, other in [(our.fit, their.fit), (our.score, their.score)]:
            cells += [f"{mine * 1000:,.2f}", f"{other * 1000:,.2f}", f"{other / mine:,.1f}"]
        cells.append(f"{make('scipy.stats.spearmanr', our.scores, their.scores).statistic:.3f}")
        areas = (make("sklearn.metrics.roc_auc_score", labels, it.scores) for it in (our, their))
        print(f"| {' | '.join([*cells, *(f'{area:.3f}' for area in areas)])} |", flush=True)


def generate(path: Path, rows: int) -> None:
    """An identifier, and 30 columns of which every third is skewed."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        # In parts, as a child's peak memory is never reported below that of this process.
        for first in range(0, rows, 50_000):
            values = random.normal(size=(min(50_000, rows - first), 30))
            values[:, ::3] = np.exp(values[:, ::3] + 3)
            table = pl.DataFrame(values, schema=[f"x{column}" for column in range(30)])
            table = table.with_row_index("id", first + 1)
            table.write_csv(file, include_header=first == 0, float_precision=4)


def large_tables(program: Path, methods: list[str]) -> None:
    sizes = [10_000, 250_000, 1_000_000]
    headings = ["method", *(f"{rows:,} rows" for rows in sizes), "peak MB"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in sizes:
            generate(folder / f"{rows}.csv", rows)
        for method in methods:
            start = f"{shlex.quote(str(program))} scan --threads {THREADS} --method {method}"
            runs = [measure(f"{start} ../{rows}.csv -o out.csv", folder / "run") for rows in sizes]
            cells = [*(f"{run.seconds:.2f}" for run in runs), f"{runs[-1].peak_megabytes:.0f}"]
            print(f"| `{method}` | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    methods = ["des-hbos", *RIVALS]
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--data", nargs="*", default=DATA_SETS, help="tables under outliers/")
    parser.add_argument("--runs", type=int, default=7, help="of each short job; the best counts")
    parser.add_argument("--skip-large", action="store_true", help="leave the command line out")
    parser.add_argument("--profile", default="release", help="for cargo to build with")
    arguments = parser.parse_args()
    if "FLOWSIFT_DATA" not in os.environ:
        parser.error("FLOWSIFT_DATA must name the folder of public data")
    build = ["cargo", "build", "--quiet", "--profile", arguments.profile]
    binaries = BINARIES.parent / arguments.profile

    if not arguments.skip_large:
        subprocess.run(build, cwd=ROOT, check=True)
        large_tables(binaries / "flowsift", ["auto", *arguments.methods])
    subprocess.run([*build, "-p", "flowsift-learn", "--example", "detect"], cwd=ROOT, check=True)
    headings = ["table", "method", "ms to fit", "PyOD's", "times as fast"]
    headings += ["ms to score", "PyOD's", "times as fast", "rank correlation", "ROC-AUC", "PyOD's"]
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    data = Path(os.environ["FLOWSIFT_DATA"])
    for name in arguments.data:
        # LSCP takes minutes.
        chosen = [it for it in arguments.methods if it in RIVALS or name == arguments.data[0]]
        beside_pyod(binaries / "examples/detect", data, name, chosen, arguments.runs)


if __name__ == "__main__":
    main()
