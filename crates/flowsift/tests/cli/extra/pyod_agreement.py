"""Prints the rank correlation of flowsift's scores with PyOD's: METHOD TABLE PREDICTIONS."""

import importlib
import sys

import numpy as np
from scipy.stats import spearmanr

method, table, predictions = sys.argv[1:]
rows = np.loadtxt(table, delimiter=",", skiprows=1)[:, :-1]
if method in ("knn", "lof", "ocsvm"):
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
module = importlib.import_module(f"pyod.models.{method}")
if method == "iforest":
    detector = module.IForest(n_estimators=1000, random_state=0)
else:
    detector = getattr(module, method.upper())()
ours = np.loadtxt(predictions, delimiter=",", skiprows=1, usecols=2)
print(spearmanr(ours, detector.fit(rows).decision_scores_).statistic)
