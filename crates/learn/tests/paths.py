"""Path analysis by least squares in NumPy, with standard errors from a bootstrap."""

import json
import sys

import numpy as np

request = json.load(sys.stdin)
rows, outcomes = np.array(request["rows"]), np.array(request["outcomes"])
rows = (rows - rows.mean(0)) / rows.std(0)
mediators = request["mediators"]
causes = [column for column in range(rows.shape[1]) if column not in mediators]


def slopes(inputs, targets):
    return np.linalg.lstsq(np.c_[inputs, np.ones(len(inputs))], targets, rcond=None)[0][:-1]


def effects(chosen):
    """Direct, indirect and total, for each cause."""
    some, outcome = rows[chosen], outcomes[chosen]
    full = slopes(some, outcome)
    indirect = slopes(some[:, causes], some[:, mediators]) @ full[mediators]
    return np.c_[full[causes], indirect, slopes(some[:, causes], outcome)]


random = np.random.default_rng(0)
draws = [effects(random.integers(len(rows), size=len(rows))) for _ in range(600)]
json.dump([effects(np.arange(len(rows))).tolist(), np.std(draws, axis=0).tolist()], sys.stdout)
