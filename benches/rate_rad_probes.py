"""The tables of docs/results.md that alter test rows: RATE-RAD under evasion, and its reasons."""

import io
from collections.abc import Callable

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
from rate_rad_results import TITLES
from runner import CICIDS, UNSW, UNSW_RAW, Runner, estimate, scratch, slow, spread, table

# Columns of the raw UNSW-NB15 rows.
DURATION, BYTES, PACKETS, START, END, LABEL = 6, [7, 8], [16, 17], 28, 29, 48
MOST_PACKET_BYTES = 1500
# The most bytes added to each packet, and the most seconds to each flow's start and to its length.
EVASIONS = {
    "as they are": (0, 0),
    "padded by up to 100 B": (100, 0),
    "by up to 1,000 B": (1000, 0),
    "delayed by up to 2 s": (0, 2),
    "by up to 20 s": (0, 20),
    "1,000 B and 20 s": (1000, 20),
}
TESTED_ROWS = 2000


def written(rows: pd.DataFrame, name: str, has_header: bool = True) -> str:
    path = scratch() / name
    rows.to_csv(path, header=has_header, index=False)
    return str(path)


def trained(runner: Runner, method: str, seed: int, *arguments: str) -> str:
    path = str(scratch() / "probed.model")
    runner.run("train", *arguments, "--binary", "--method", method, "--seed", str(seed), "-o", path)
    return path


def predicted(runner: Runner, *arguments: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(runner.run("predict", *arguments)))


def disguised(rows: pd.DataFrame, chosen: pd.Series, padding: int, delay: int) -> pd.DataFrame:
    random, rows = np.random.default_rng(0), rows.copy()
    for size, packets in zip(BYTES, PACKETS, strict=True):
        padded = rows[size] + rows[packets] * random.integers(0, padding + 1, len(rows))
        most = np.maximum(rows[size], rows[packets] * MOST_PACKET_BYTES)
        rows[size] = rows[size].mask(chosen, np.minimum(padded, most))
    late, longer = (random.uniform(0, delay, len(rows)) * chosen for _ in range(2))
    rows[DURATION] += longer
    rows[START] += late.round().astype(int)
    rows[END] += (late + longer).round().astype(int)
    return rows


def evasion(runner: Runner) -> list[str]:
    """The features are those of the flow record, which follow from the columns that are altered."""
    rows = pd.read_csv(runner.data / UNSW_RAW, header=None, low_memory=False)
    is_later = rows[END] > rows[END].quantile(0.7)
    attacks, normal = is_later & (rows[LABEL] == 1), is_later & (rows[LABEL] == 0)
    earlier = written(rows[~is_later], "earlier.csv", has_header=False)
    tests = [
        written(disguised(rows, attacks, *sizes), f"disguised-{place}.csv", has_header=False)
        for place, sizes in enumerate(EVASIONS.values())
    ]
    lines = []
    for method, title in TITLES.items():
        runs = []
        for seed in range(slow(runner).seeds):
            model = trained(runner, method, seed, earlier, "--features", "flows")
            raised = [predicted(runner, model, test)["prediction"] == "attack" for test in tests]
            runs.append([raised[0][normal].mean(), *(it[attacks].mean() for it in raised)])
        lines.append([title, *(spread(estimate(values)) for values in zip(*runs, strict=True))])
    return table(["method", "false positives", *EVASIONS], lines)


def named_columns(reasons: str, columns: list[str]) -> list[str]:
    texts = reasons.split(" | ")
    return [name for text in texts for name in columns if text.startswith(f"{name} is ")]


def fidelity(runner: Runner) -> list[str]:
    lines = []
    for title, path, label, others in [
        ("UNSW-NB15 testing set", UNSW, "attack_cat", ["id", "label"]),
        ("CICIDS2017", CICIDS, "Label", []),
    ]:
        rows = pd.read_csv(runner.data / path, low_memory=False).rename(columns=str.strip)
        rows = rows.drop(columns=others).sample(frac=1, random_state=0)
        test, training = rows[:TESTED_ROWS], rows[TESTED_ROWS:]
        normal = training[training[label].str.lower().isin(["normal", "benign"])].drop(
            columns=label
        )
        usual = {
            **normal.mode().iloc[0],
            **normal.quantile(numeric_only=True, interpolation="lower"),
        }
        runs = []
        for seed in range(slow(runner).seeds):
            model = trained(runner, "rate-rad", seed, written(training, "training.csv"))
            before = predicted(runner, model, written(test, "test.csv"), "--explain")
            is_alert = (before["prediction"] == "attack").to_numpy()
            before, alerts = before[is_alert], test[is_alert].to_dict("records")
            named = [named_columns(reasons, list(usual)) for reasons in before["reasons"]]
            # As many, of the columns whose reset would change the row.
            random = np.random.default_rng(seed)
            drawn = [
                list(random.permutation([it for it in usual if row[it] != usual[it]])[: len(names)])
                for row, names in zip(alerts, named, strict=True)
            ]
            run = []
            for choice in [named, drawn]:
                reset = [
                    row | {name: usual[name] for name in names}
                    for row, names in zip(alerts, choice, strict=True)
                ]
                after = predicted(runner, model, written(pd.DataFrame(reset), "reset.csv"))
                fall = before["score"].mean() - after["score"].mean()
                run += [fall, (after["prediction"] == "benign").mean()]
            runs.append(run)
        lines.append([title, *(spread(estimate(values)) for values in zip(*runs, strict=True))])
    heading = ["reasons: score falls by", "alerts cleared", "random: falls by", "alerts cleared"]
    return table(["data", *heading], lines)


TABLES: dict[str, Callable[[Runner], list[str]]] = {
    "rate-rad-evasion": evasion,
    "rate-rad-fidelity": fidelity,
}
