"""Prints the five nearest reference rows of each query, as scikit-learn finds them."""

import json
import sys

from sklearn.neighbors import NearestNeighbors

request = json.load(sys.stdin)
index = NearestNeighbors(n_neighbors=5).fit(request["reference"])
distances, rows = index.kneighbors(request["queries"])
pairs = zip(rows.ravel().tolist(), distances.ravel().tolist(), strict=True)
json.dump(list(pairs), sys.stdout)
