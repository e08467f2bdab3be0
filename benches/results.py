#!/usr/bin/env python3
"""Rebuilds the tables of docs/results.md from the public data in FLOWSIFT_DATA.

Each function in TABLES gives the lines between `<!-- its name -->` and the next `<!-- end -->`.
"""

import argparse
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

import application_results
import mtofns_results
import outlier_results
import rate_rad_probes
import rate_rad_results
from runner import CICIDS, DAY, UNSW_RAW, Entry, Runner, family_table, spread, table

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/results.md"
KDD_TRAIN, KDD_TEST = "ids/nsl-kdd/KDDTrain+.txt.gz", "ids/nsl-kdd/KDDTest+.txt.gz"
FIFTEEN_PERCENT = ["--train-share", "15%", "--test-share", "15%"]
METHODS = ["auto", "pca-forest", "forest", "boost", "svm", "linear-svm", "naive-bayes", "logistic"]

# Accuracy in percent from Yang and Chen (2022), by classes and components, for each of TREES.
TREES = [1, 5, 10, 20, 100]
PAPER_GRID: dict[int, dict[int | None, list[float]]] = {
    2: {
        5: [94.7, 97.5, 98.1, 98.3, 98.2],
        10: [95.7, 97.5, 98.6, 98.5, 98.4],
        None: [94.6, 96.8, 97.1, 97.5, 97.9],
    },
    5: {
        5: [85.1, 86.7, 88.4, 89.3, 89.4],
        10: [85.6, 88.5, 91.1, 90.4, 90.3],
        20: [86.4, 89.6, 89.4, 88.9, 90.2],
        None: [79.4, 80.2, 79.1, 79.5, 79.6],
    },
}
# The same, for 2 and for 5 classes.
PAPER_BEST = {
    "pca-forest": (98.6, 91.1),
    "forest": (97.9, 80.2),
    "svm": (90.8, 86.3),
    "linear-svm": (82.5, 78.7),
    "naive-bayes": (80.3, 77.4),
    "logistic": (78.6, 74.9),
}


def index(estimate: Entry | None) -> str:
    return spread(estimate, scale=1, digits=2)


def recalls(entry: Entry) -> list[str]:
    return [f"{one['recall'] * 100:.1f}" for one in entry["per_class"][1:] if one["rows"]]


def name(entry: Entry) -> str:
    return str(entry["method"]) if " " in entry["method"] else f"`{entry['method']}`"


def grid(runner: Runner) -> list[str]:
    rows = []
    for classes, by_components in PAPER_GRID.items():
        for components in [5, 10, 20, None]:
            method = f"pca-forest:components={components}" if components else "forest"
            binary = ["--binary"] if classes == 2 else []
            entries = runner.compare(
                [f"{method}:trees={trees}" for trees in TREES], KDD_TRAIN, *FIFTEEN_PERCENT, *binary
            )
            paper = [f" ({accuracy})" for accuracy in by_components.get(components, [])] or [
                ""
            ] * len(TREES)
            cells = [
                spread(entry["accuracy"], digits=2) + theirs
                for entry, theirs in zip(entries, paper, strict=True)
            ]
            rows.append([str(classes), str(components or "no PCA"), *cells])
    return table(
        ["classes", "components", "1 tree", *(f"{trees} trees" for trees in TREES[1:])], rows
    )


def nsl_kdd(
    runner: Runner, split: Sequence[str], paper: dict[str, tuple[float, float]]
) -> list[str]:
    rows = []
    for two, five in zip(
        *(runner.compare(METHODS, KDD_TRAIN, *split, *binary) for binary in (["--binary"], [])),
        strict=True,
    ):
        theirs = [f" ({accuracy})" for accuracy in paper.get(two["method"], ())] or ["", ""]
        binary_cells = [spread(two["accuracy"]) + theirs[0], spread(two["false_positive_rate"])]
        rows.append(
            [
                name(two),
                *binary_cells,
                spread(five["accuracy"]) + theirs[1],
                index(five["macro_f1"]),
                *recalls(five),
            ]
        )
    return table(
        [
            "method",
            "2 classes",
            "false positives",
            "5 classes",
            "macro-F1",
            "DoS",
            "probe",
            "R2L",
            "U2R",
        ],
        rows,
    )


def left_out_families(runner: Runner) -> list[str]:
    runs = [
        ("", ["auto", "pca-forest", "forest", "boost"], []),
        (", at 1% false alarms", ["boost"], ["--false-alarms", "1%"]),
        (", without the port", ["auto", "boost"], ["--ignore", "Destination Port"]),
    ]
    titled = []
    for remark, methods, options in runs:
        entries = runner.compare(methods, CICIDS, "--split", "family", *options)
        titled += [(name(it) + remark, it) for it in entries[: len(methods) if remark else None]]
    return family_table(titled)


def budgets(runner: Runner) -> list[str]:
    rows = []
    for budget in ["0.1%", "0.5%", "2%"]:
        kdd = runner.compare(
            ["auto"], KDD_TRAIN, "--test", KDD_TEST, "--binary", "--false-alarms", budget
        )[0]
        cicids = runner.compare(["auto"], CICIDS, "--split", "family", "--false-alarms", budget)[0]
        figures = [
            kdd["accuracy"],
            kdd["false_positive_rate"],
            cicids["recall"],
            cicids["false_positive_rate"],
        ]
        rows.append([budget, *map(spread, figures)])
    return table(
        ["budget", "KDDTest+ accuracy", "false positives", "CICIDS2017 recall", "false positives"],
        rows,
    )


def random_and_later(runner: Runner) -> list[str]:
    runs = {
        "CICIDS2017, at random": [CICIDS],
        "UNSW-NB15 raw, at random": [UNSW_RAW],
        "UNSW-NB15 raw, first 70% in time": [UNSW_RAW, "--split", "time", "--train-share", "70%"],
        "Stratosphere, day 008 to 010": [DAY.format("008"), "--test", DAY.format("010")],
    }
    rows = []
    for title, arguments in runs.items():
        for place, entry in enumerate(runner.compare(["auto", "boost"], *arguments, "--binary")):
            rates = [spread(entry[key]) for key in ("accuracy", "recall", "false_positive_rate")]
            rows.append(
                [
                    "" if place else title,
                    name(entry),
                    *rates,
                    index(entry["f1"]),
                    index(entry["macro_f1"]),
                ]
            )
    return table(
        ["data and split", "method", "accuracy", "recall", "false positives", "F1", "macro-F1"],
        rows,
    )


TABLES: dict[str, Callable[[Runner], list[str]]] = {
    "grid": grid,
    "papers-protocol": lambda runner: nsl_kdd(runner, FIFTEEN_PERCENT, PAPER_BEST),
    "kddtest": lambda runner: nsl_kdd(runner, ["--test", KDD_TEST], {}),
    "families": left_out_families,
    "budgets": budgets,
    "random-and-later": random_and_later,
    **mtofns_results.TABLES,
    **rate_rad_results.TABLES,
    **rate_rad_probes.TABLES,
    **application_results.TABLES,
    **outlier_results.TABLES,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)} (default: all)")
    parser.add_argument("--program", type=Path, help="a flowsift binary (default: build one)")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    if "FLOWSIFT_DATA" not in os.environ:
        parser.error("FLOWSIFT_DATA must name the folder of public data")
    if unknown := set(arguments.tables) - TABLES.keys():
        parser.error(f"no such table: {', '.join(unknown)}")
    if arguments.program is None:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    program = (arguments.program or ROOT / "target/release/flowsift").resolve()
    runner = Runner(program, Path(os.environ["FLOWSIFT_DATA"]), arguments.seeds)

    page = PAGE.read_text(encoding="utf-8")
    for key in arguments.tables or TABLES:
        place = re.search(f"<!-- {key} -->\n(.*?)<!-- end -->", page, re.DOTALL)
        if place is None:
            raise SystemExit(f"{PAGE} has no place for {key}")
        text = "\n".join(TABLES[key](runner)) + "\n"
        print(text, flush=True)
        page = page[: place.start(1)] + text + page[place.end(1) :]
    draft = PAGE.with_suffix(".draft")
    draft.write_text(page, encoding="utf-8")
    draft.replace(PAGE)


if __name__ == "__main__":
    main()
