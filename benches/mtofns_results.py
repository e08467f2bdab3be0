"""The tables of docs/results.md on MTOFNS and the other networks.

Patil et al. (2024) test on the first 5,000 to 25,000 rows of KDDTrain+_20Percent, which are also
the first rows of KDDTrain+. Under their protocol we train on the rest of KDDTrain+.
"""

import gzip
import json
import statistics
from collections.abc import Callable, Sequence

from runner import Entry, Runner, estimate, scratch, slow, spread, table

FOLDER = "ids/nsl-kdd"
TRAIN, TEST, FIFTH = "KDDTrain+", "KDDTest+", "KDDTrain+_20Percent"
REST = "rest"
FOLDS = 5
SIZES = [5000, 10_000, 15_000, 20_000, 25_000]
ATTACKS = ["dos", "probe", "r2l"]

# For each of SIZES. The paper heads its last table "U2R", but the counts behind it are of R2L.
PAPER: dict[str, dict[str, list[float]]] = {
    "mtofns": {
        "accuracy": [96.7, 96.9, 96.9, 96.9, 96.9],
        "precision": [96.7, 96.9, 96.9, 96.9, 96.9],
        "recall": [96.5, 96.7, 96.7, 96.5, 96.4],
        "f1": [96.6, 96.8, 96.8, 96.7, 96.6],
        "dos": [96.2, 96.3, 96.9, 95.9, 95.9],
        "probe": [85.0, 85.2, 85.1, 84.9, 84.6],
        "r2l": [74.4, 74.1, 70.2, 72.3, 68.1],
    },
    "pca-cnn": {
        "accuracy": [82.5, 80.8, 76.0, 75.8, 75.5],
        "precision": [82.5, 80.8, 76.1, 75.8, 75.5],
        "recall": [84.7, 77.7, 78.9, 75.6, 75.9],
        "f1": [83.6, 79.2, 77.5, 75.7, 75.7],
        "dos": [95.2, 96.2, 96.5, 94.8, 94.7],
        "probe": [82.0, 87.3, 85.1, 82.3, 83.8],
        "r2l": [58.7, 86.9, 65.9, 65.3, 62.7],
    },
}
ABLATION = {
    "`mtofns`": "mtofns",
    "no selection": "mtofns:select=off",
    "random selection": "mtofns:search=random",
    "no NMF": "mtofns:nmf=off",
    "neither": "mtofns:select=off:nmf=off",
    "the LSTM alone": "mtofns:networks=lstm",
    "the feed-forward network alone": "mtofns:networks=dense",
    "`fitness=forest`": "mtofns:fitness=forest",
    **{f"`{method}`": method for method in ["pca-cnn", "mlp", "sae", "cnn", "boost", "forest"]},
    "`forest`, after selection and NMF": "forest:select=on:nmf=on",
}


def lines(runner: Runner, name: str) -> list[str]:
    if name != REST:
        return (
            gzip.decompress((runner.data / FOLDER / f"{name}.txt.gz").read_bytes())
            .decode()
            .splitlines()
        )
    whole, fifth = lines(runner, TRAIN), lines(runner, FIFTH)
    if whole[: len(fifth)] != fifth:
        raise SystemExit(f"{FIFTH} is not the start of {TRAIN}")
    return whole[len(fifth) :]


def rows_file(runner: Runner, name: str, most: int | None = None) -> str:
    path = scratch() / f"{name}-{most}.txt"
    if not path.exists():
        path.write_text("\n".join(lines(runner, name)[:most]) + "\n", encoding="utf-8")
    return str(path)


def models(runner: Runner, method: str, training: str) -> list[str]:
    """One for each seed, trained when it is first asked for."""
    paths = []
    for seed in range(slow(runner).seeds):
        path = scratch() / f"{method.replace(':', ' ')} {training} {seed}.model"
        if not path.exists():
            options = ["--method", method, "--seed", str(seed), "-o", str(path)]
            runner.run("train", rows_file(runner, training), *options)
        paths.append(str(path))
    return paths


def evaluate(runner: Runner, method: str, training: str, test: str) -> list[Entry]:
    results = (
        runner.run("eval", model, test, "--format", "json")
        for model in models(runner, method, training)
    )
    return [json.loads(result)["methods"][0] for result in results]


def of_class(entry: Entry, name: str) -> Entry:
    return dict(next(one for one in entry["per_class"] if one["class"] == name))


def over_seeds(entries: Sequence[Entry], key: str, digits: int = 1) -> str:
    values = [
        (of_class(it, key)["recall"] if key in ATTACKS else it[key]["mean"]) for it in entries
    ]
    return spread(estimate(values), digits=digits)


def found(entries: Sequence[Entry], name: str) -> str:
    counts = [of_class(entry, name) for entry in entries]
    mean = statistics.mean((one["recall"] or 0) * one["rows"] for one in counts)
    return f"{round(mean, 1):g} of {counts[0]['rows']:,}"


def by_size(
    runner: Runner, training: str, test: str, paper: dict[str, dict[str, list[float]]]
) -> list[str]:
    keys = ["accuracy", "precision", "recall", "f1", "false_positive_rate", "macro_f1", *ATTACKS]
    rows, available = [], len(lines(runner, test))
    for method, sizes in [("mtofns", SIZES), ("pca-cnn", SIZES), ("boost", SIZES[-1:])]:
        for place, size in enumerate(sizes):
            entries = evaluate(runner, method, training, rows_file(runner, test, size))
            theirs = {key: f" ({figures[place]})" for key, figures in paper.get(method, {}).items()}
            cells = [over_seeds(entries, key) + theirs.get(key, "") for key in keys]
            title = "" if place else f"`{method}`"
            rows.append([title, f"{min(size, available):,}", *cells, found(entries, "u2r")])
    heading = ["method", "test rows", "accuracy", "precision", "recall", "F1", "false positives"]
    return table([*heading, "macro-F1", "DoS", "probe", "R2L", "U2R"], rows)


def folds(runner: Runner) -> list[str]:
    options = [
        "--methods",
        "mtofns,pca-cnn,boost",
        "--folds",
        str(FOLDS),
        "--seeds",
        "1",
        "--format",
        "json",
    ]
    entries = json.loads(runner.run("compare", f"{FOLDER}/{TRAIN}.txt.gz", *options))["methods"]
    rows = [
        [
            f"`{it['method']}`",
            spread(it["accuracy"], digits=2),
            *(found([it], name) for name in ["r2l", "u2r"]),
        ]
        for it in entries
    ]
    return table(["method", "accuracy", "R2L found", "U2R found"], rows)


def ablation(runner: Runner) -> list[str]:
    rows = []
    for title, method in ABLATION.items():
        held = [
            json.loads(runner.run("inspect", it, "--format", "json"))
            for it in models(runner, method, REST)
        ]
        cells = [title, f"{statistics.mean(len(it['features']) for it in held):.0f}"]
        for test, digits in [
            (rows_file(runner, FIFTH, SIZES[-1]), 2),
            (rows_file(runner, TEST), 1),
        ]:
            entries = evaluate(runner, method, REST, test)
            cells += [over_seeds(entries, "accuracy", digits), over_seeds(entries, "macro_f1")]
            cells.append(over_seeds(entries, "false_positive_rate", digits))
        rows.append(cells)
    measures = ["macro-F1", "false positives"]
    return table(["method", "features", "accuracy", *measures, "on KDDTest+", *measures], rows)


TABLES: dict[str, Callable[[Runner], list[str]]] = {
    "mtofns-paper": lambda runner: by_size(runner, REST, FIFTH, PAPER),
    "mtofns-folds": folds,
    "mtofns-kddtest": lambda runner: by_size(runner, TRAIN, TEST, {}),
    "mtofns-ablation": ablation,
}
