"""Find principal components with scikit-learn, as the oracle for pca.rs.

Reads {"training", "new"} as JSON on stdin and prints the share of each component, and
the components of each new row.
"""

import json
import sys

from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def main():
    request = json.load(sys.stdin)
    pca = PCA(svd_solver="full")
    model = make_pipeline(StandardScaler(), pca).fit(request["training"])
    scores = model.transform(request["new"])
    json.dump([pca.explained_variance_ratio_.tolist(), scores.tolist()], sys.stdout)


if __name__ == "__main__":
    main()
