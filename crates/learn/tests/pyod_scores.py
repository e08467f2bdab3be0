"""Score rows with PyOD, as the oracle for pyod.rs.

Reads {"method", "bins", "training", "new"} as JSON on stdin and prints a list of scores.
"""

import json
import sys

import numpy as np
from pyod.models.hbos import HBOS
from pyod.models.lscp import LSCP

# PyOD adds alpha to every height; the published formula has no such term.
NEGLIGIBLE_ALPHA = 1e-12


def hbos(bins, training, new):
    (count,) = bins
    model = HBOS(n_bins=count, alpha=NEGLIGIBLE_ALPHA).fit(training)
    # PyOD sums -log2(density). Convert that to the sum of ln(tallest / height).
    tallest = np.log(model.hist_.max(axis=0)).sum()
    return model.decision_function(new) * np.log(2) + tallest


def lscp(bins, training, new):
    # A negligible alpha would make empty bins all but infinitely odd. This one is
    # about the density of half a row, which is what an empty bin counts as in Rust.
    span = np.ptp(training, axis=0).mean()
    detectors = [HBOS(n_bins=n, alpha=0.5 * n / (len(training) * span)) for n in bins]
    model = LSCP(detectors, local_region_size=30, random_state=0)
    return model.fit(training).decision_function(new)


def main():
    request = json.load(sys.stdin)
    method = {"hbos": hbos, "lscp": lscp}[request["method"]]
    training, new = np.array(request["training"]), np.array(request["new"])
    json.dump(method(request["bins"], training, new).tolist(), sys.stdout)


if __name__ == "__main__":
    main()
