"""Score rows with PyOD, as the oracle for proximity.rs.

Reads {"method", "settings", "training", "new"} as JSON on stdin, and prints the scores
of the training rows and those of the new rows.
"""

import json
import sys

import numpy as np
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from pyod.models.ocsvm import OCSVM


def main():
    request = json.load(sys.stdin)
    detector = {"knn": KNN, "lof": LOF, "ocsvm": OCSVM}[request["method"]]
    model = detector(**request["settings"]).fit(np.array(request["training"]))
    new = model.decision_function(np.array(request["new"]))
    json.dump([model.decision_scores_.tolist(), new.tolist()], sys.stdout)


if __name__ == "__main__":
    main()
