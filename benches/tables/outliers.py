"""Outliers, beside nearest neighbours."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from .neighbours import distances
from .program import Elbo

NEIGHBOURS = 5
HEADINGS = ["elbo", f"{NEIGHBOURS} neighbours", "ordinary rows flagged, %", "training, s"]


def in_one_table(elbo: Elbo, table: pd.DataFrame, contamination: float) -> list[float]:
    """Trains on every second ordinary row, and scores all others. `label` is 1 for an outlier."""
    is_outlier = table["label"].to_numpy() == 1
    is_trained_on = np.zeros(len(table), bool)
    is_trained_on[np.flatnonzero(~is_outlier)[::2]] = True
    # Half of the outliers always stay to be found.
    intruders = min(round(is_trained_on.sum() * contamination / (1 - contamination)), is_outlier.sum() // 2)
    is_trained_on[np.random.default_rng(0).permutation(np.flatnonzero(is_outlier))[:intruders]] = True
    return in_later_rows(elbo, table[is_trained_on], table[~is_trained_on], "label", 1)


def in_later_rows(elbo: Elbo, training: pd.DataFrame, test: pd.DataFrame, label: str, window: int) -> list[float]:
    """The commonest label among the training rows is the ordinary one. With a window, the first column is the time."""
    is_outlier = (test[label] != training[label].mode()[0]).to_numpy()
    training, test = training.drop(columns=label), test.drop(columns=label)
    seconds = elbo.train(training, *(["--window", str(window)] if window > 1 else []))
    scores = elbo.apply("score", test)[window - 1 :]
    is_outlier = is_outlier[window - 1 :]
    by_neighbours = distances(with_lags(training, window), with_lags(test, window), NEIGHBOURS)
    flagged = 100 * scores["anomaly"][~is_outlier].mean()
    return [roc_auc_score(is_outlier, scores["score"]), roc_auc_score(is_outlier, by_neighbours), flagged, seconds]


def with_lags(rows: pd.DataFrame, window: int) -> pd.DataFrame:
    return rows if window == 1 else rows.iloc[:, 1:].shift(list(range(window)))[window - 1 :]
