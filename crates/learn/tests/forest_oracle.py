"""Classify rows with scikit-learn's random forest, as the oracle for forest.rs.

Reads {"criterion", "training", "classes", "new"} as JSON on stdin and prints a class for
each new row.
"""

import json
import sys

import numpy as np
from sklearn.ensemble import RandomForestClassifier


def main():
    request = json.load(sys.stdin)
    training, new = (np.array(request[key], dtype=float) for key in ("training", "new"))
    model = RandomForestClassifier(criterion=request["criterion"], random_state=0)
    json.dump(model.fit(training, request["classes"]).predict(new).tolist(), sys.stdout)


if __name__ == "__main__":
    main()
