"""Fills of a table of numbers with a fifth of its cells hidden, beside scikit-learn's imputers."""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

from .program import Elbo

HEADINGS = ["elbo", "KNNImputer", "IterativeImputer", "iterated forest"]


def errors(elbo: Elbo, table: pd.DataFrame) -> list[float]:
    """The root mean squared error of each, in deviations of its column."""
    is_hidden = np.random.default_rng(0).random(table.shape) < 0.2
    is_hidden[is_hidden.all(1), 0] = False
    with_gaps = table.mask(is_hidden)
    elbo.train(with_gaps)
    mean, deviation = with_gaps.mean().to_numpy(), with_gaps.std().to_numpy()
    forest = IterativeImputer(ExtraTreesRegressor(30, random_state=0), max_iter=3, random_state=0)
    peers = [KNNImputer(), IterativeImputer(random_state=0), forest]
    fills = [elbo.apply("fill", with_gaps).to_numpy(float)]
    fills += [peer.fit_transform((with_gaps.to_numpy() - mean) / deviation) * deviation + mean for peer in peers]
    misses = [(filled - table.to_numpy()) / table.std().to_numpy() for filled in fills]
    return [float(np.sqrt(np.mean(miss[is_hidden] ** 2))) for miss in misses]
