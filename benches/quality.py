#!/usr/bin/env python3
"""Find outliers with elbo's defaults and with nearest neighbours, and print a Markdown table.

Each CSV file holds numbers, and a column `label` that is 1 for an outlier. Both train on every second ordinary row, and
score all other rows.
"""

import argparse
import csv
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from compare import find_program
from numpy.typing import NDArray

Floats = NDArray[np.float64]
NEIGHBOURS = 5


class Result(NamedTuple):
    auroc: float
    auroc_of_neighbours: float
    percent_flagged: float
    seconds: float


def auroc(scores: Floats, is_outlier: NDArray[np.bool_]) -> float:
    ordinary = np.sort(scores[~is_outlier])
    below, up_to = np.searchsorted(ordinary, scores[is_outlier]), np.searchsorted(ordinary, scores[is_outlier], "right")
    return float((below + up_to).mean() / 2 / len(ordinary))


def distances_to_neighbours(training: Floats, test: Floats) -> Floats:
    """The mean distance to the nearest training rows, in standardised columns."""
    mean, deviation = training.mean(0), training.std(0)
    known, new = ((rows - mean) / np.where(deviation > 0, deviation, 1) for rows in (training, test))
    distances = []
    for rows in np.array_split(new, len(new) // 500 + 1):
        squares = (rows**2).sum(1)[:, None] + (known**2).sum(1) - 2 * rows @ known.T
        distances.append(np.sqrt(np.partition(squares, NEIGHBOURS)[:, :NEIGHBOURS].clip(0)).mean(1))
    return np.concatenate(distances)


def run_elbo(elbo: str, names: list[str], training: Floats, test: Floats) -> tuple[Floats, Floats, float]:
    """The scores, the flags, and the seconds of training."""
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in {"training.csv": training, "test.csv": test}.items():
            np.savetxt(Path(folder, name), rows, "%.15g", ",", header=",".join(names), comments="")
        start = time.perf_counter()
        subprocess.run([elbo, "train", "training.csv", "-o", "model"], cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        command = [elbo, "score", "model", "test.csv", "-o", "-"]
        printed = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    results = np.array([[row["score"], row["anomaly"]] for row in csv.DictReader(printed.splitlines())], float)
    return results[:, 0], results[:, 1], seconds


def measure(elbo: str, path: Path, contamination: float) -> Result:
    names = path.read_text().partition("\n")[0].split(",")
    table, label = np.loadtxt(path, delimiter=",", skiprows=1), names.index("label")
    rows, is_outlier = np.delete(table, label, 1), table[:, label] == 1
    is_trained_on = np.zeros(len(rows), bool)
    is_trained_on[np.flatnonzero(~is_outlier)[::2]] = True
    # Half of the outliers always stay to be found.
    intruders = min(round(is_trained_on.sum() * contamination / (1 - contamination)), is_outlier.sum() // 2)
    is_trained_on[np.random.default_rng(0).permutation(np.flatnonzero(is_outlier))[:intruders]] = True

    training, test, truth = rows[is_trained_on], rows[~is_trained_on], is_outlier[~is_trained_on]
    scores, flags, seconds = run_elbo(elbo, names[:label] + names[label + 1 :], training, test)
    by_neighbours = auroc(distances_to_neighbours(training, test), truth)
    return Result(auroc(scores, truth), by_neighbours, 100 * flags[~truth].mean(), seconds)


def print_row(name: str, result: Result) -> None:
    print("| {} | {:.3f} | {:.3f} | {:.1f}% | {:.1f} |".format(name, *result), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("elbo", type=find_program, help="a release build of elbo")
    parser.add_argument("tables", nargs="+", type=Path, help="CSV files")
    parser.add_argument("--contamination", type=float, default=0, help="outliers' share of the training rows")
    options = parser.parse_args()
    print(f"| table | elbo | {NEIGHBOURS} neighbours | ordinary rows flagged | training, s |\n| --- |{' ---: |' * 4}")
    results = []
    for path in options.tables:
        results.append(measure(options.elbo, path, options.contamination))
        print_row(path.stem, results[-1])
    print_row("mean", Result(*map(statistics.fmean, zip(*results, strict=True))))


if __name__ == "__main__":
    main()
