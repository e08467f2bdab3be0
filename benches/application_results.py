"""The tables of docs/results.md about naming applications."""

import functools
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from runner import Entry, Runner, estimate, scratch, slow, spread, table

NETWORKS = ["mlp", "sae", "cnn"]
# One fold for each recording.
SPLITS = {"random": ["--folds", "5"], "recording": ["--split", "group:session", "--folds", "1000"]}
Matrix = list[list[int]]
RUNS: dict[tuple[str, bool], list[list[Entry]]] = {}


@functools.cache
def seven_classes(data: Path) -> Path:
    script = Path(__file__).resolve().parent.parent / "testbed/iscx_table.py"
    subprocess.run([sys.executable, script, data, scratch() / "iscx.csv"], check=True)
    return scratch() / "iscx.csv"


def runs(runner: Runner, split: str, has_addresses: bool) -> list[list[Entry]]:
    """For each method and then each shortcut, an entry for each seed."""
    if (split, has_addresses) not in RUNS:
        methods = NETWORKS if has_addresses else [*NETWORKS, "auto", "boost"]
        ignored = [] if has_addresses else ["--ignore", "dst_ip,dst_port"]
        arguments = [str(seven_classes(runner.data)), *SPLITS[split], *ignored]
        by_seed = [
            replace(runner, seeds=1).compare(methods, *arguments, "--seed", str(seed))
            for seed in range(slow(runner).seeds)
        ]
        RUNS[split, has_addresses] = [list(own) for own in zip(*by_seed, strict=True)]
    return RUNS[split, has_addresses]


def measures(entry: Entry) -> list[float]:
    """Over all folds together, so that a small recording counts for no more than its flows."""
    confusion: Matrix = entry["confusion"]
    accuracy = sum(row[at] for at, row in enumerate(confusion)) / sum(map(sum, confusion))
    classes = [it for it in entry["per_class"] if it["rows"]]
    names = ("precision", "recall", "f1")
    return [accuracy, *(statistics.mean(it[name] or 0 for it in classes) for name in names)]


def summary(runner: Runner) -> list[str]:
    rows = []
    for has_addresses in (True, False):
        for both in zip(*(runs(runner, it, has_addresses) for it in SPLITS), strict=True):
            name = both[0][0]["method"]
            if name.startswith("lookup") and not has_addresses:
                continue
            figures = [it for seeds in both for it in zip(*map(measures, seeds), strict=True)]
            cells = [spread(estimate(values)) for values in figures]
            rows.append([name, "yes" if has_addresses else "no", *cells])
    others = ["precision", "recall", "F1"]
    heading = ["method", "addresses", "random: accuracy", *others, "by recording: accuracy"]
    return table([*heading, *others], rows)


def confusion(title: str, entries: Sequence[Entry]) -> list[str]:
    classes = [it["class"] for it in entries[0]["per_class"] if it["rows"]]
    rows = []
    for at, name in enumerate(classes):
        cells = zip(*(entry["confusion"][at] for entry in entries), strict=True)
        rows.append([f"({at + 1}) {name}", *(" / ".join(map(str, cell)) for cell in cells)])
    heading = [title, *(f"({at + 1})" for at in range(len(classes))), "unknown"]
    return [*table(heading, rows), ""]


def confusions(runner: Runner) -> list[str]:
    lines = []
    for split, title in zip(SPLITS, ("at random", "by recording"), strict=True):
        for has_addresses in (True, False):
            first = [seeds[0] for seeds in runs(runner, split, has_addresses)]
            way = "with" if has_addresses else "without"
            lines += confusion(f"networks {way} addresses, {title}", first[: len(NETWORKS)])
        lines += confusion(f"`auto`, {title}", [first[len(NETWORKS)]])
    return lines[:-1]


def left_out(runner: Runner) -> list[str]:
    heading, *flows = seven_classes(runner.data).read_text().splitlines(keepends=True)
    column = heading.split(",").index("label")
    labels = [flow.split(",")[column] for flow in flows]
    known, new, model = (scratch() / name for name in ("known.csv", "new.csv", "apps.model"))
    rows = []
    for budget in ("0.5%", "5%"):
        shares = []
        for label in sorted(set(labels)):
            for path, is_new in ((known, False), (new, True)):
                own = (it for it, of in zip(flows, labels, strict=True) if (of == label) == is_new)
                path.write_text(heading + "".join(own))
            runner.run("train", str(known), "--false-alarms", budget, "-o", str(model))
            predicted = runner.run("predict", str(model), str(new))
            shares.append(predicted.count(",unknown,") / labels.count(label))
        rows.append([budget, *(f"{share * 100:.0f}" for share in shares)])
    return table(["`--false-alarms`", *sorted(set(labels))], rows)


TABLES: dict[str, Callable[[Runner], list[str]]] = {
    "applications": summary,
    "applications-left-out": left_out,
    "application-confusions": confusions,
}
