"""The figures by which papers on synthetic tables compare their models.

Usage: judge_published.py TRAIN.csv TEST.csv SAMPLES.csv   (prints JSON)

auc              How well a default XGBoost tells samples from training rows, over three folds.
shape, trend     The errors of columns and of pairs in SDMetrics' quality report, in percent.
closer_to_train  The share of samples that are nearer to training rows than to equally many test
                 rows. The other figures reward copying, which would raise this one above 0.5.
"""

from __future__ import annotations

import json
import sys

import numpy as np
import pandas as pd
from sdmetrics.reports.single_table import QualityReport
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import NearestNeighbors
from xgboost import XGBClassifier

MAX_CODES = 12  # a column with so few numbers holds codes, which the papers take as categories
MAX_QUERIES = 2000


def quality(real: pd.DataFrame, samples: pd.DataFrame, numeric: list[str]) -> dict[str, float]:
    types = dict.fromkeys(real, "categorical") | dict.fromkeys(numeric, "numerical")
    metadata = {"columns": {name: {"sdtype": sdtype} for name, sdtype in types.items()}}
    report = QualityReport()
    report.generate(real, samples, metadata, verbose=False)
    scores = report.get_properties().set_index("Property")["Score"]
    return {
        "shape": 100 - 100 * scores["Column Shapes"],
        "trend": 100 - 100 * scores["Column Pair Trends"],
    }


def detection(real: np.ndarray, samples: np.ndarray) -> float:
    labels = np.repeat([0, 1], [len(real), len(samples)])
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    rows = np.vstack([real, samples])
    return float(cross_val_score(XGBClassifier(), rows, labels, cv=folds, scoring="roc_auc").mean())


def closer_to_train(train: np.ndarray, test: np.ndarray, samples: np.ndarray) -> float:
    size = min(len(train), len(test))
    searches = (NearestNeighbors(n_neighbors=1, p=1).fit(rows[:size]) for rows in (train, test))
    to_train, to_test = (search.kneighbors(samples[:MAX_QUERIES])[0] for search in searches)
    return float(np.mean(to_train < to_test) + np.mean(to_train == to_test) / 2)


def main() -> None:
    parts = ["train", "test", "samples"]
    rows = pd.concat([pd.read_csv(path) for path in sys.argv[1:]], keys=parts)
    train = rows.loc["train"]
    numeric = [name for name in train.select_dtypes("number") if train[name].nunique() > MAX_CODES]
    others = rows.columns.difference(numeric)
    rows[others] = rows[others].fillna("?").astype(str).astype(object)
    figures = quality(rows.loc["train"], rows.loc["samples"], numeric)

    low, high = train[numeric].min(), train[numeric].max()
    rows[numeric] = (rows[numeric] - low) / (high - low)
    points = pd.get_dummies(rows).astype(np.float32)
    real, unseen, samples = (points.loc[part].to_numpy() for part in parts)
    figures["auc"] = detection(real, samples)
    figures["closer_to_train"] = closer_to_train(real, unseen, samples)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
