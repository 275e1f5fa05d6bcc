#!/usr/bin/env python3
"""Time the whole command of a user's first run: one epoch of the default model on a small table.

Several builds take turns, so that a change in the machine's pace touches them all alike.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from compare import CACHE_VARIABLES, find_program, format_number

# In this order they share a cache. Each has its rows and columns.
RUNS = {"cold cache": (1800, 21), "warm cache": (1800, 21), "then another table": (2500, 30)}


def write_table(path: Path, rows: int, columns: int) -> None:
    generator = random.Random(0)
    lines = [[f"x{column}" for column in range(columns)]]
    lines += [[f"{generator.gauss(0, 1):.4f}" for _ in range(columns)] for _ in range(rows)]
    path.write_text("".join(",".join(cells) + "\n" for cells in lines))


def time_runs(elbo: str) -> list[float]:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for shape in RUNS.values():
            write_table(Path(folder, "table.csv"), *shape)
            command = [elbo, "train", "table.csv", "-o", "model", "--force", "--epochs", "1"]
            environment = os.environ | dict.fromkeys(CACHE_VARIABLES, folder)
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("elbo", nargs="+", type=find_program, help="release builds of elbo")
    parser.add_argument("--rounds", type=int, default=5, help="the median of so many (default: 5)")
    options = parser.parse_args()
    rounds = [[time_runs(elbo) for elbo in options.elbo] for _ in range(options.rounds)]
    print(f"| seconds | {' | '.join(RUNS)} |\n| --- |{' ---: |' * len(RUNS)}")
    for index, elbo in enumerate(options.elbo):
        medians = map(statistics.median, zip(*(timings[index] for timings in rounds), strict=True))
        print(f"| {elbo} | {' | '.join(map(format_number, medians))} |")


if __name__ == "__main__":
    main()
