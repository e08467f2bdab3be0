#!/usr/bin/env python3
"""Time the classifiers beside scikit-learn, LightGBM and XGBoost.

Needs cargo, numpy, polars, those three, and the public data in FLOWSIFT_DATA. Prints a Markdown
table. Each side learns from four fifths of the rows and predicts the rest, with the data already
in memory and the same number of threads.
"""

import argparse
import importlib
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl
from captures import BINARIES, ROOT
from numpy.typing import NDArray

METHODS = ["logistic", "linear-svm", "naive-bayes", "svm", "forest", "pca-forest", "boost"]
# Time grows with the square of the rows. This is 15% of KDDTrain+, as in Yang and Chen (2022).
SVM_ROWS = 18_895
# A job is not repeated once it has taken this many seconds in all.
PATIENCE = 3.0

Result = TypeVar("Result")


@dataclass
class Labelled:
    rows: NDArray[np.float32]
    classes: NDArray[np.uint32]

    def take(self, indices: NDArray[np.int64]) -> "Labelled":
        return Labelled(self.rows[indices], self.classes[indices])

    def write(self, stem: Path) -> None:
        self.rows.astype("<f4").tofile(stem.with_suffix(".rows"))
        self.classes.astype("<u4").tofile(stem.with_suffix(".classes"))


@dataclass
class Measurement:
    fit: float
    predict: float
    accuracy: float


def labelled(features: pl.DataFrame, labels: pl.Series) -> Labelled:
    """Gaps become 0 on both sides, because most of scikit-learn refuses them."""
    rows = features.cast(pl.Float32).to_numpy(order="c")
    classes = np.unique(labels.to_numpy(), return_inverse=True)[1]
    return Labelled(np.nan_to_num(rows, posinf=0, neginf=0), classes.astype(np.uint32))


def nsl_kdd(data: Path) -> Labelled:
    """KDDTrain+ with one column for each category; normal against attack."""
    path = data / "ids/nsl-kdd/KDDTrain+.txt.gz"
    table = pl.read_csv(path, has_header=False, infer_schema_length=None)
    *features, label, _difficulty = table.columns
    return labelled(table.select(features).to_dummies(features[1:4]), table[label] != "normal")


def cicids2017(data: Path) -> Labelled:
    """Flows from all days, in 13 classes."""
    table = pl.read_csv(data / "ids/cicids2017/merged.csv.gz", infer_schema=False)
    *features, label = table.columns
    return labelled(table.select(features), table[label])


DATA_SETS = {"nsl-kdd": nsl_kdd, "cicids2017": cicids2017}


def split(whole: Labelled, share: float, most_training_rows: int) -> tuple[Labelled, Labelled]:
    order = np.random.default_rng(1).permutation(len(whole.rows))[: int(share * len(whole.rows))]
    held_out = len(order) // 5
    train, test = whole.take(order[held_out:][:most_training_rows]), whole.take(order[:held_out])
    # XGBoost refuses a class without rows, so those that the training rows lack come last.
    absent = np.bincount(train.classes, minlength=int(whole.classes.max()) + 1) == 0
    numbers = np.argsort(np.argsort(absent, kind="stable")).astype(np.uint32)
    return Labelled(train.rows, numbers[train.classes]), Labelled(test.rows, numbers[test.classes])


def make(name: str, *arguments: object, **settings: object) -> Any:
    """Import a peer only if it is used. That also spares mypy its lack of types."""
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module), attribute)(*arguments, **settings)


def peers(method: str, class_count: int, threads: int) -> dict[str, Any]:
    """The settings match those in the classify example."""
    if method == "boost":
        rounds = 100 if class_count > 2 else 500
        shared = {"n_estimators": rounds, "max_depth": 6, "learning_rate": 0.1, "n_jobs": threads}
        like_xgboost = {"num_leaves": 64, "reg_lambda": 1, "min_child_weight": 1}
        return {
            "LightGBM": make("lightgbm.LGBMClassifier", **shared, **like_xgboost, verbose=-1),
            "XGBoost": make("xgboost.XGBClassifier", **shared),
        }
    scaler = make("sklearn.preprocessing.StandardScaler")
    forest = make("sklearn.ensemble.RandomForestClassifier", 100, n_jobs=threads, random_state=0)
    steps = {
        "logistic": [scaler, make("sklearn.linear_model.LogisticRegression")],
        "linear-svm": [scaler, make("sklearn.svm.LinearSVC")],
        "naive-bayes": [scaler, make("sklearn.naive_bayes.GaussianNB")],
        "svm": [scaler, make("sklearn.svm.SVC")],
        "forest": [forest],
        "pca-forest": [scaler, make("sklearn.decomposition.PCA", 10, random_state=0), forest],
    }
    return {"scikit-learn": make("sklearn.pipeline.make_pipeline", *steps[method])}


def fastest(job: Callable[[], Result], runs: int) -> tuple[Result, float]:
    seconds: list[float] = []
    while True:
        started = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - started)
        if len(seconds) >= runs or sum(seconds) >= PATIENCE:
            return result, min(seconds)


def figures(example: Path, arguments: Sequence[object], threads: int) -> dict[str, float]:
    """Runs an example that prints a name and a number on each line."""
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
    command = [str(example.resolve()), *map(str, arguments)]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    return {name: float(figure) for name, figure in map(str.split, lines)}


@dataclass
class Bench:
    example: Path
    runs: int
    threads: int

    def ours(self, method: str, train: Labelled, test: Labelled) -> Measurement:
        with tempfile.TemporaryDirectory() as folder:
            train.write(Path(folder) / "train")
            test.write(Path(folder) / "test")
            arguments = [method, folder, self.runs, PATIENCE]
            return Measurement(**figures(self.example, arguments, self.threads))

    def theirs(self, peer: Any, train: Labelled, test: Labelled) -> Measurement:
        with make("threadpoolctl.threadpool_limits", self.threads), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*failed to converge")
            _, fit = fastest(lambda: peer.fit(train.rows, train.classes), self.runs)
            predicted, predict = fastest(lambda: peer.predict(test.rows), self.runs)
        return Measurement(fit, predict, float(np.mean(predicted == test.classes)))

    def report(self, data_set: str, method: str, train: Labelled, test: Labelled) -> None:
        ours = self.ours(method, train, test)
        for name, peer in peers(method, int(train.classes.max()) + 1, self.threads).items():
            theirs = self.theirs(peer, train, test)
            cells = [data_set, f"{len(train.rows):,}", method, name]
            for our, their in [(ours.fit, theirs.fit), (ours.predict, theirs.predict)]:
                cells += [f"{our:.3g}", f"{their:.3g}", f"{their / our:.1f}"]
            cells += [f"{ours.accuracy:.2%}", f"{theirs.accuracy:.2%}"]
            print(f"| {' | '.join(cells)} |", flush=True)


def build(profile: str, package: str, example: str) -> Path:
    command = [
        "cargo",
        "build",
        "--profile",
        profile,
        "--quiet",
        "-p",
        package,
        "--example",
        example,
    ]
    subprocess.run(command, cwd=ROOT, check=True)
    return BINARIES.parent / ("debug" if profile == "dev" else profile) / "examples" / example


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--data", nargs="+", choices=list(DATA_SETS), default=list(DATA_SETS))
    parser.add_argument("--share", type=float, default=1.0, help="of the rows, for a quick trial")
    parser.add_argument("--runs", type=int, default=5, help="of each short job; the best counts")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--profile", default="release", help="for cargo to build the example with")
    parser.add_argument("--example", type=Path, help="a classify example that is already built")
    arguments = parser.parse_args()
    if not 0 < arguments.share <= 1:
        parser.error("--share must be above 0 and at most 1")
    if "FLOWSIFT_DATA" not in os.environ:
        parser.error("FLOWSIFT_DATA must name the folder of public data")
    example = arguments.example or build(arguments.profile, "flowsift-learn", "classify")
    bench = Bench(example, arguments.runs, arguments.threads)

    headings = ["data", "training rows", "method", "peer"]
    for job in ["fit", "predict"]:
        headings += [f"seconds to {job}", "peer's seconds", "times as fast"]
    headings += ["accuracy", "peer's accuracy"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for name in arguments.data:
        whole = DATA_SETS[name](Path(os.environ["FLOWSIFT_DATA"]))
        for method in arguments.methods:
            most_rows = SVM_ROWS if method == "svm" else len(whole.rows)
            bench.report(name, method, *split(whole, arguments.share, most_rows))


if __name__ == "__main__":
    main()
