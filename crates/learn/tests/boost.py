"""Prints what XGBoost makes of a stored model, and of trees that it grows itself."""

import json
import sys

import numpy as np
import xgboost
from scipy.special import logsumexp


def by_class(values, of_first):
    """With two classes, XGBoost gives only the second one's value."""
    return values if values.ndim == 2 else np.c_[of_first(values), values]


def shares(booster, rows):
    found = by_class(booster.predict(rows), lambda second: 1 - second)
    return found.ravel().tolist()


request = json.load(sys.stdin)
model = request["model"]
train, test = (np.array(request[side], dtype="f4") for side in ("train", "test"))

ours = xgboost.Booster(model_file=bytearray(model["xgboost_json"], "utf-8"))
narrow = xgboost.DMatrix(test[:, model["used"]])
sums = by_class(ours.predict(narrow, output_margin=True), np.zeros_like)
parts = ours.predict(narrow, pred_contribs=True)
contributions = np.zeros_like(test)
contributions[:, model["used"]] = (parts if parts.ndim == 2 else parts[:, 1])[:, :-1]

own = xgboost.XGBClassifier(n_estimators=request["rounds"], learning_rate=0.1)
own = own.fit(train, request["classes"]).get_booster()
answer = {
    "shares": shares(ours, narrow),
    "margins": (sums[:, 1] - logsumexp(np.delete(sums, 1, axis=1), axis=1)).tolist(),
    "contributions": contributions.ravel().tolist(),
    "own_json": own.save_raw("json").decode(),
    "own_shares": shares(own, xgboost.DMatrix(test)),
}
json.dump(answer, sys.stdout)
