#!/usr/bin/env python3
"""Time NMF beside scikit-learn's, to the same error.

Needs cargo, numpy, polars, scikit-learn, and the public data in FLOWSIFT_DATA. Prints a Markdown
table. The goal is the larger of the two errors after 200 iterations, plus a hundredth of it. Each
side is timed over the fewest iterations in LADDER that reach it.
"""

import argparse
import os
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from learning import DATA_SETS, Labelled, build, fastest, figures, labelled, make
from numpy.typing import NDArray

LADDER = [2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200]
SLACK = 1.01

# From a number of iterations to the seconds to fit, those to project, and the error.
Side = Callable[[int], dict[str, float]]


def optdigits(data: Path) -> Labelled:
    """A small table, of 5,216 rows."""
    table = pl.read_csv(data / "outliers/adbench/optdigits.csv.gz", infer_schema_length=None)
    return labelled(table[:, :-1], table[:, -1])


def ours(
    example: Path, file: Path, sizes: list[int], threads: int, iterations: int
) -> dict[str, float]:
    return figures(example, [file, *sizes, iterations], threads)


def theirs(
    rows: NDArray[np.float32], components: int, threads: int, iterations: int
) -> dict[str, float]:
    nmf = make("sklearn.decomposition.NMF", components, max_iter=iterations, random_state=0)
    with make("threadpoolctl.threadpool_limits", threads), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Maximum number of iterations")
        _, fit = fastest(lambda: nmf.fit(rows), 2)
        project = fastest(lambda: nmf.transform(rows), 2)[1] if iterations == LADDER[-1] else 0
    error = nmf.reconstruction_err_ / np.linalg.norm(rows.astype(np.float64))
    return {"fit": fit, "project": project, "error": float(error)}


def race(sides: list[Side]) -> list[str]:
    finals = [side(LADDER[-1]) for side in sides]
    goal = SLACK * max(final["error"] for final in finals)
    fits = [next(it["fit"] for it in map(side, LADDER) if it["error"] <= goal) for side in sides]
    cells = [f"{final['error']:.2%}" for final in finals]
    for our, their in [fits, [final["project"] for final in finals]]:
        cells += [f"{our:.3g}", f"{their:.3g}", f"{their / our:.1f}"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--components", nargs="+", type=int, default=[16, 32])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--example", type=Path, help="a factorise example that is already built")
    arguments = parser.parse_args()
    if "FLOWSIFT_DATA" not in os.environ:
        parser.error("FLOWSIFT_DATA must name the folder of public data")
    example = arguments.example or build("release", "flowsift-learn", "factorise")

    headings = ["data", "components", "last error", "peer's"]
    for job in ["seconds to the goal", "seconds to project"]:
        headings += [job, "peer's", "times as fast"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for name, read in (DATA_SETS | {"optdigits": optdigits}).items():
        values = read(Path(os.environ["FLOWSIFT_DATA"])).rows
        rows = make(
            "sklearn.preprocessing.minmax_scale", np.sign(values) * np.log1p(np.abs(values))
        )
        rows = np.ascontiguousarray(rows.clip(0), dtype="<f4")
        with tempfile.NamedTemporaryFile() as file:
            rows.tofile(file.name)
            for components in arguments.components:
                sizes = [rows.shape[1], components]
                sides: list[Side] = [
                    partial(ours, example, Path(file.name), sizes, arguments.threads),
                    partial(theirs, rows, components, arguments.threads),
                ]
                print(f"| {' | '.join([name, str(components), *race(sides)])} |", flush=True)


if __name__ == "__main__":
    main()
