#!/usr/bin/env python3
"""Time the networks beside PyTorch on the CPU.

Needs cargo, numpy, polars, scikit-learn, torch, and the public data in FLOWSIFT_DATA. Prints a
Markdown table. Each side trains for a few epochs on four fifths of the rows, and predicts the rest,
with the data already in memory.
"""

import argparse
import os
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch_networks as peer
from learning import DATA_SETS, Labelled, build, fastest, figures, split

RUNS = 5
SINGLE_ROWS = 1000
# PyTorch is given whichever of these suits it best.
BATCH_SIZES = [128, 512, 4096]


@dataclass
class Measurement:
    train: float
    batch: float
    single: float
    accuracy: float


def ours(
    example: Path, name: str, data: tuple[Labelled, Labelled], epochs: int, threads: int
) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        for part, stem in zip(data, ["train", "test"], strict=True):
            part.write(Path(folder) / stem)
        return Measurement(**figures(example, [name, folder, epochs], threads))


def theirs(name: str, data: tuple[Labelled, Labelled], epochs: int, threads: int) -> Measurement:
    rows, new = peer.prepare(name, *data)
    peer.torch.set_num_threads(threads)
    peer.train(name, rows[:2000], data[0].classes[:2000], 1)
    network, train = fastest(lambda: peer.train(name, rows, data[0].classes, epochs), RUNS)
    timed = [fastest(partial(peer.predict, network, new.split(size)), RUNS) for size in BATCH_SIZES]
    singles = []
    # One row is often quicker on one thread.
    for count in {1, threads}:
        peer.torch.set_num_threads(count)
        singles.append(fastest(partial(peer.predict, network, new[:SINGLE_ROWS].split(1)), RUNS)[1])
    accuracy = float(np.mean(peer.torch.cat(timed[0][0]).numpy() == data[1].classes))
    return Measurement(train, min(it[1] for it in timed), min(singles) / SINGLE_ROWS, accuracy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--networks", nargs="+", choices=list(peer.BODIES), default=list(peer.BODIES)
    )
    parser.add_argument("--data", nargs="+", choices=list(DATA_SETS), default=list(DATA_SETS))
    parser.add_argument("--share", type=float, default=1.0, help="of the rows, for a quick trial")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--example", type=Path, help="a networks example that is already built")
    arguments = parser.parse_args()
    if "FLOWSIFT_DATA" not in os.environ:
        parser.error("FLOWSIFT_DATA must name the folder of public data")
    example = arguments.example or build("release", "flowsift-neural", "networks")

    headings = ["data", "network"]
    for job in ["seconds an epoch", "µs a row, in batches", "µs a row, alone"]:
        headings += [job, "PyTorch's", "times as fast"]
    headings += ["accuracy", "PyTorch's"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for data_set in arguments.data:
        whole = DATA_SETS[data_set](Path(os.environ["FLOWSIFT_DATA"]))
        data = split(whole, arguments.share, len(whole.rows))
        units = {"train": 1 / arguments.epochs, "batch": 1e6 / len(data[1].rows), "single": 1e6}
        for name in arguments.networks:
            task = (name, data, arguments.epochs, arguments.threads)
            both, cells = (ours(example, *task), theirs(*task)), [data_set, name]
            for key, unit in units.items():
                our, their = (getattr(side, key) * unit for side in both)
                cells += [f"{our:.3g}", f"{their:.3g}", f"{their / our:.1f}"]
            cells += [f"{side.accuracy:.1%}" for side in both]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
