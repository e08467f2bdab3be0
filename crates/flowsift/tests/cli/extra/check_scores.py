"""Works the figures of a comparison out again from its exported scores, with scikit-learn.

Usage: check_scores.py RESULTS.json SCORES.csv
"""

import json
import sys
from pathlib import Path

import pandas as pd
from sklearn import metrics

results = json.loads(Path(sys.argv[1]).read_text())
scores = pd.read_csv(sys.argv[2])
checked = 0
for method in results["methods"]:
    own = scores[scores.method == method["method"]]
    confusion = metrics.confusion_matrix(own.label, own.prediction, labels=results["classes"])
    assert confusion.tolist() == method["confusion"]
    for run in method["runs"]:
        rows = own[own.seed == run["seed"]]
        attack, flagged = rows.label != results["benign"], rows.prediction != results["benign"]
        expected = {
            "accuracy": metrics.accuracy_score(rows.label, rows.prediction),
            "macro_f1": metrics.f1_score(
                rows.label, rows.prediction, labels=rows.label.unique(), average="macro"
            ),
            "precision": metrics.precision_score(attack, flagged),
            "recall": metrics.recall_score(attack, flagged),
            "f1": metrics.f1_score(attack, flagged),
            "false_positive_rate": flagged[~attack].mean(),
            "roc_auc": metrics.roc_auc_score(attack, rows.score),
            "pr_auc": metrics.average_precision_score(attack, rows.score),
        }
        for name, value in expected.items():
            assert abs(run[name] - value) < 1e-9, (method["method"], name, run[name], value)
            checked += 1
print(checked)
