"""Score rows with PyOD, as the oracle for pyod.rs.

Reads {"method", "settings", "training", "new"} as JSON on stdin. Prints two lists: the
scores of the training rows, and those of the new rows.
"""

import json
import sys

import numpy as np
from pyod.models.hbos import HBOS
from pyod.models.iforest import IForest
from pyod.models.lscp import LSCP
from pyod.models.pca import PCA


def scores(model, new):
    return [model.decision_scores_, model.decision_function(new)]


def hbos(training, new, **settings):
    model = HBOS(**settings).fit(training)
    # PyOD sums -log2(density + alpha). Convert that to the sum of ln(tallest / height).
    tallest = np.log(model.hist_.max(axis=0) + model.alpha).sum()
    return [part * np.log(2) + tallest for part in scores(model, new)]


def lscp(training, new, bins):
    # A negligible alpha would make empty bins all but infinitely odd. This one is
    # about the density of half a row, which is what an empty bin counts as in Rust.
    span = np.ptp(training, axis=0).mean()
    detectors = [HBOS(n_bins=n, alpha=0.5 * n / (len(training) * span)) for n in bins]
    model = LSCP(detectors, local_region_size=30, random_state=0)
    return scores(model.fit(training), new)


def iforest(training, new, **settings):
    model = IForest(random_state=0, **settings).fit(training)
    # PyOD shifts the published score, so that its threshold is at 0.
    return [part - model.detector_.offset_ for part in scores(model, new)]


def pca(training, new, **settings):
    return scores(PCA(**settings).fit(training), new)


def main():
    request = json.load(sys.stdin)
    methods = {"hbos": hbos, "lscp": lscp, "iforest": iforest, "pca": pca}
    training, new = np.array(request["training"]), np.array(request["new"])
    parts = methods[request["method"]](training, new, **request["settings"])
    json.dump([part.tolist() for part in parts], sys.stdout)


if __name__ == "__main__":
    main()
