"""Fit a scikit-learn classifier behind a StandardScaler, as the oracle for baselines.rs.

Reads {"method", "settings", "training", "classes", "new"} as JSON on stdin. Prints, for each new
row, the predicted class and a figure for each class, and for linear models each term of its score.
"""

import json
import sys
from copy import copy
from itertools import combinations

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

METHODS = {
    "logistic": lambda **settings: LogisticRegression(tol=1e-10, max_iter=10_000, **settings),
    "linear-svm": lambda **settings: LinearSVC(tol=1e-10, max_iter=10_000, **settings),
    "naive-bayes": GaussianNB,
    "svm": lambda **settings: SVC(tol=1e-6, break_ties=True, **settings),
}


def margins(model, new):
    """Each class's decision value; of several, its lowest."""
    if isinstance(model, SVC):
        model = copy(model).set_params(decision_function_shape="ovo")
    decisions = model.decision_function(new)
    if decisions.ndim == 1:
        return np.stack([-decisions, decisions], axis=1)
    if isinstance(model, LinearSVC):
        return decisions
    lowest = np.full((len(model.classes_), len(new)), np.inf)
    for (first, second), values in zip(combinations(model.classes_, 2), decisions.T, strict=True):
        lowest[first] = np.minimum(lowest[first], values)
        lowest[second] = np.minimum(lowest[second], -values)
    return lowest.T


def main():
    request = json.load(sys.stdin)
    scaler = StandardScaler()
    training, new = scaler.fit_transform(request["training"]), scaler.transform(request["new"])
    model = METHODS[request["method"]](**request["settings"]).fit(training, request["classes"])
    is_svm = isinstance(model, SVC | LinearSVC)
    answer = {
        "predictions": model.predict(new),
        "figures": margins(model, new) if is_svm else model.predict_proba(new),
        "terms": new * model.coef_[-1] if hasattr(model, "coef_") else np.empty(0),
    }
    json.dump({name: values.tolist() for name, values in answer.items()}, sys.stdout)


if __name__ == "__main__":
    main()
