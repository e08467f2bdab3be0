"""The tables of docs/results.md on RATE-RAD's detection. Needs pandas and xgboost."""

import gzip
import json
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd  # type: ignore[import-untyped]
import xgboost
from runner import (
    CICIDS,
    DAY,
    UNSW,
    UNSW_RAW,
    Entry,
    Runner,
    estimate,
    family_table,
    scratch,
    slow,
    spread,
    table,
)

IOT = "ids/iot-23/capture-34-1.conn.log.labeled.gz"
BY_TIME = ["--split", "time", "--train-share", "70%"]
PARTS = ["graph", "temporal", "contrast", "lstm", "gan", "boost", "plain", "sem"]
METRICS = ["accuracy", "precision", "recall", "f1", "false_positive_rate"]
HEADING = ["accuracy", "precision", "recall", "F1", "false positives"]
TREES = "boost:trees=500"

# In percent, in the order of METRICS.
PAPER = {"UNSW": [95.8, 94.8, 93.7, 94.2, 3.8], "CICI": [96.5, 95.1, 94.3, 94.7, 3.4]}
TITLES = {
    "rate-rad": "`rate-rad`",
    "auto": "`auto`",
    TREES: "`boost`",
    f"{TREES}:windows=true": "`boost` with windows",
}
ABLATION = {
    "all parts": "",
    **{f"`{part}=off`": f":{part}=off" for part in PARTS},
    "`synthetic=0`": ":synthetic=0",
    "`aggregator=mean`": ":aggregator=mean",
    "`aggregator=lstm`": ":aggregator=lstm",
    "the embeddings alone": ":raw_features=off:gan=off:sem=off",
    "the embeddings alone, without trees": ":boost=off:gan=off:sem=off",
    "the trees alone": ":graph=off:temporal=off:contrast=off:gan=off:sem=off:plain=off",
}


def westermo(runner: Runner, with_faults: bool = False) -> list[str]:
    """The input and its label. MISCONF rows are faults, and no attacks."""
    whole = runner.data / "ids/westermo/reduced_bottom.csv.gz"
    lines = gzip.decompress(whole.read_bytes()).decode().splitlines()
    path = scratch() / f"westermo-{with_faults}.csv"
    kept = [line for line in lines if with_faults or "MISCONF" not in line.rsplit(",", 1)[-1]]
    path.write_text("\n".join(kept) + "\n", encoding="utf-8")
    return [str(path), "--label", "NST_B_Label"]


def xgboost_entry(export: Path) -> Entry:
    """On the splits that `compare` exported, with eight ninths of the training rows."""
    features, splits = (pd.read_csv(export / f"{name}.csv") for name in ["features", "splits"])
    features = features.set_index("row")
    is_attack = ~features.pop("label").str.lower().isin(["normal", "benign"])
    own = [name for name in features.columns if not name.startswith("window_")]
    columns = pd.get_dummies(features[own]).astype("float32")
    runs = []
    for seed, rows in splits.groupby("seed"):
        training = rows[rows["side"] == "train"].groupby("label")
        train = training.sample(frac=8 / 9, random_state=seed)["row"]
        test = rows[rows["side"] == "test"]["row"]
        trees = xgboost.XGBClassifier(n_estimators=500, max_depth=6, learning_rate=0.1)
        trees.fit(columns.loc[train].to_numpy(), is_attack.loc[train])
        raised = trees.predict(columns.loc[test].to_numpy()) == 1
        truth = is_attack.loc[test].to_numpy()
        found = (raised & truth).sum()
        f1 = 2 * found / (raised.sum() + truth.sum())
        rates = [found / raised.sum(), found / truth.sum(), f1, raised[~truth].mean()]
        runs.append([(raised == truth).mean(), *rates])
    figures = zip(METRICS, zip(*runs, strict=True), strict=True)
    return {"method": "XGBoost", **{key: estimate(values) for key, values in figures}}


def listed(title: str, entries: Sequence[Entry], digits: int) -> list[list[str]]:
    """Of the shortcuts, only the best."""
    lookups = [it for it in entries if it["method"].startswith("lookup")]
    best = sorted(lookups, key=lambda it: (it["f1"] or {"mean": 0})["mean"])[-1:]
    return [
        [
            "" if place else title,
            TITLES.get(entry["method"]) or entry["method"],
            *(spread(entry[key], digits=digits) for key in METRICS),
        ]
        for place, entry in enumerate([it for it in entries if it not in lookups] + best)
    ]


def papers_protocol(runner: Runner) -> list[str]:
    rows, export = [], scratch() / "export"
    for title, path, options in [
        ("UNSW-NB15 testing set", UNSW, []),
        ("UNSW-NB15 raw", UNSW_RAW, ["--set", "windows=true"]),
        ("CICIDS2017", CICIDS, []),
        ("CICIDS2017, no port", CICIDS, ["--ignore", "Destination Port"]),
    ]:
        options = [*options, "--binary", "--train-share", "90%", "--export", str(export)]
        ours, *shortcuts = slow(runner).compare(["rate-rad"], path, *options)
        rows += listed(title, [ours, xgboost_entry(export), *shortcuts], 2)
        rows.append(["", "the paper", *map(str, PAPER[title[:4]])])
    return table(["data", "method", *HEADING], rows)


def later(runner: Runner) -> list[str]:
    days = [DAY.format(day) for day in ["008", "011", "010"]]
    runs = {
        "UNSW-NB15 raw": [UNSW_RAW, *BY_TIME],
        "Westermo without `MISCONF`": [*westermo(runner), *BY_TIME],
        "Westermo, whole": [*westermo(runner, with_faults=True), *BY_TIME],
        "Stratosphere, 008 and 011 to 010": [*days[:2], "--test", days[2]],
        "IoT-23, capture 34": [IOT, *BY_TIME],
    }
    rows = []
    for title, arguments in runs.items():
        rows += listed(title, runner.compare(list(TITLES), *arguments, "--binary"), 1)
    return table(["data", "method", *HEADING], rows)


def ablation(runner: Runner) -> list[str]:
    methods = [f"rate-rad{settings}" for settings in ABLATION.values()]
    rows = [[title] for title in ABLATION]
    for arguments in [[UNSW_RAW], westermo(runner)]:
        entries = slow(runner).compare(methods, *arguments, *BY_TIME, "--binary")
        for row, entry in zip(rows, entries, strict=False):
            row += [spread(entry["f1"]), spread(entry["pr_auc"])]
            row.append(f"{entry['fit_seconds']['mean']:.1f}")
    measures = ["PR area", "seconds"]
    return table(["", "UNSW-NB15 raw: F1", *measures, "Westermo: F1", *measures], rows)


def weights(runner: Runner) -> list[str]:
    rows, model = [], str(scratch() / "weights.model")
    for title, arguments in {
        "UNSW-NB15 raw": [UNSW_RAW],
        "Westermo without `MISCONF`": westermo(runner),
        "Stratosphere 008": [DAY.format("008")],
        "CICIDS2017": [CICIDS],
    }.items():
        fits = []
        for seed in range(slow(runner).seeds):
            options = ["--method", "rate-rad", "--binary", "--seed", str(seed), "-o", model]
            runner.run("train", *arguments, *options)
            fits.append(json.loads(runner.run("inspect", model, "--format", "json"))["fusion"])
        found = [[it["weights"][part] for it in fits if part in it["weights"]] for part in PARTS]
        cells = [spread(estimate(values), 1, 2) if values else "" for values in found]
        explained = statistics.mean(it["explained"] for it in fits)
        rows.append([title, *cells, f"{explained * 100:.0f}"])
    return table(["data", *(f"`{part}`" for part in PARTS), "paths explain"], rows)


def families(runner: Runner) -> list[str]:
    methods = {"rate-rad": "`rate-rad`", "rate-rad:gan=off": "`gan=off`", TREES: "`boost`"}
    options = ["--split", "family", "--false-alarms", "1%"]
    entries = slow(runner).compare(list(methods), CICIDS, *options)
    return family_table(list(zip(methods.values(), entries, strict=False)))


TABLES: dict[str, Callable[[Runner], list[str]]] = {
    "rate-rad-paper": papers_protocol,
    "rate-rad-later": later,
    "rate-rad-ablation": ablation,
    "rate-rad-weights": weights,
    "rate-rad-families": families,
}
