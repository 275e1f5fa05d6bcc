"""Synthetic rows, beside real test rows and SDV's TVAE."""

import itertools
import time

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from .neighbours import distances

HEADINGS = ["shapes, %", "trends, %", "useful", "detected", "distance to training rows", "training, s"]
MOST_ROWS_DETECTED = 12_000
MOST_ROWS_MEASURED = 4_000


def judge(training: pd.DataFrame, test: pd.DataFrame, rows: pd.DataFrame, target: str) -> list[float]:
    """All the headings but the time. An empty category counts as a level."""
    levels = dict.fromkeys(training.select_dtypes(exclude="number"), "?")
    training, test, rows = (table.fillna(levels) for table in (training, test, rows[training.columns]))
    shapes = np.mean([shape_error(training[name], rows[name]) for name in training])
    pairs = map(list, itertools.combinations(training, 2))
    trends = np.mean([trend_error(training[pair], rows[pair]) for pair in pairs])
    nearest = np.median(distances(training, rows[:MOST_ROWS_MEASURED], 1))

    known = {name: pd.Index(sorted(training[name].unique())) for name in levels}
    test, rows = (it.assign(**{name: known[name].get_indexer(it[name]) for name in known}) for it in (test, rows))
    useful = auroc_of_trees(rows.drop(columns=target), rows[target], test.drop(columns=target), test[target])
    count = min(len(test), len(rows), MOST_ROWS_DETECTED)
    both, is_sampled = pd.concat([test[:count], rows[:count]]), pd.Series(np.repeat([0, 1], count))
    detected = auroc_of_trees(both[::2], is_sampled[::2], both[1::2], is_sampled[1::2])
    return [float(100 * shapes), float(100 * trends), useful, detected, float(nearest)]


def shape_error(real: pd.Series, sampled: pd.Series) -> float:
    """Kolmogorov and Smirnov's distance for numbers, and the total variation for categories, as in SDMetrics."""
    if pd.api.types.is_numeric_dtype(real):
        return float(ks_2samp(real.dropna(), sampled.dropna(), method="asymp").statistic)
    return total_variation(real, sampled)


def trend_error(real: pd.DataFrame, sampled: pd.DataFrame) -> float:
    """Half the error in the correlation of two numbers; else the pair's total variation, with numbers in ten bins."""
    numbers = real.select_dtypes("number")
    if numbers.shape[1] == 2:
        return float(abs(real.corr().iloc[0, 1] - sampled.corr().iloc[0, 1]) / 2)
    edges = {name: np.histogram_bin_edges(real[name].dropna()) for name in numbers}
    real, sampled = (
        it.assign(**{name: np.digitize(it[name], edges[name]) for name in edges}) for it in (real, sampled)
    )
    return total_variation(real, sampled)


def total_variation(real: pd.Series | pd.DataFrame, sampled: pd.Series | pd.DataFrame) -> float:
    shares, others = real.value_counts(normalize=True), sampled.value_counts(normalize=True)
    return float(shares.sub(others, fill_value=0).abs().sum() / 2)


def auroc_of_trees(rows: pd.DataFrame, labels: pd.Series, test: pd.DataFrame, truth: pd.Series) -> float:
    trees = HistGradientBoostingClassifier(random_state=0, max_iter=60).fit(rows, labels)
    return float(roc_auc_score(truth, trees.predict_proba(test)[:, 1]))


def by_tvae(training: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Its samples, and the seconds of its training."""
    from ctgan import TVAE

    categories = list(training.select_dtypes(exclude="number"))
    model, start = TVAE(), time.perf_counter()
    model.fit(training.fillna(dict.fromkeys(categories, "?")), categories)
    seconds = time.perf_counter() - start
    return model.sample(len(training)), seconds
