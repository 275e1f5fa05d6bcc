"""Distances between rows, in standardised numbers and one-hot categories."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

Floats = NDArray[np.float64]


def distances(known: pd.DataFrame, new: pd.DataFrame, neighbours: int) -> Floats:
    """Each new row's mean distance to its nearest known ones."""
    numbers = known.select_dtypes("number").columns
    both = pd.concat([known, new])
    deviations = known[numbers].std(ddof=0)
    both[numbers] = (both[numbers] - known[numbers].mean()) / deviations.where(deviations > 0, 1)
    cells = pd.get_dummies(both).fillna(0).to_numpy(float)
    found, _ = NearestNeighbors(n_neighbors=neighbours).fit(cells[: len(known)]).kneighbors(cells[len(known) :])
    return np.asarray(found.mean(1))
