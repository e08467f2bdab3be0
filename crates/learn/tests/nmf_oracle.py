"""Factorise with scikit-learn and project with SciPy, as the oracle for nmf.rs.

Reads {"training", "new", "axes"} as JSON on stdin. Prints the relative error of scikit-learn's NMF
with as many components, and each new row's non-negative least squares on the given axes.
"""

import json
import sys

import numpy as np
from scipy.optimize import nnls
from sklearn.decomposition import NMF


def main():
    request = json.load(sys.stdin)
    training, axes = np.array(request["training"]), np.array(request["axes"])
    nmf = NMF(len(axes), max_iter=2000, random_state=0).fit(training)
    amounts = [nnls(axes.T, row)[0].tolist() for row in request["new"]]
    json.dump([nmf.reconstruction_err_ / np.linalg.norm(training), amounts], sys.stdout)


if __name__ == "__main__":
    main()
