"""Prints the figures of metrics.rs, in its order, by scikit-learn and SciPy."""

import json
import sys

import numpy as np
from scipy import stats
from sklearn import metrics

request = json.load(sys.stdin)
truth, predicted = np.array(request["pairs"]).T
is_positive, is_flagged = truth == request["positive"], predicted == request["positive"]
figures = [
    metrics.roc_auc_score(is_positive, request["scores"]),
    metrics.average_precision_score(is_positive, request["scores"]),
    metrics.accuracy_score(truth, predicted),
    metrics.f1_score(truth, predicted, labels=np.unique(truth), average="macro"),
    metrics.precision_score(is_positive, is_flagged),
    metrics.recall_score(is_positive, is_flagged),
    metrics.f1_score(is_positive, is_flagged),
]
for sample in request["samples"]:
    figures += [np.mean(sample), np.std(sample, ddof=1)]
    figures += stats.ttest_1samp(sample, 0).confidence_interval()
for hits, total in request["trials"]:
    figures += stats.binomtest(hits, total).proportion_ci(method="wilson")
json.dump([float(figure) for figure in figures], sys.stdout)
