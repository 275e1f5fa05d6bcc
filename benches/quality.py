#!/usr/bin/env python3
"""Run elbo's defaults beside other tools on CSV files, and print a Markdown table.

It needs pandas and scikit-learn, and ctgan for --tvae.
"""

import argparse
import math
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
from compare import find_program
from tables import fills, outliers, samples
from tables.program import Elbo

Row = tuple[str, list[float]]


def print_table(headings: list[str], rows: Iterable[Row], with_mean: bool) -> None:
    def print_row(name: str, figures: Iterable[float]) -> None:
        cells = ("" if math.isnan(it) else f"{it:.{1 if it >= 10 else 3}f}" for it in figures)
        print("|", name, "|", " | ".join(cells), "|", flush=True)

    print("| |", " | ".join(headings), f"|\n| --- |{' ---: |' * len(headings)}")
    printed = []
    for name, figures in rows:
        print_row(name, figures)
        printed.append(figures)
    if with_mean and len(printed) > 1:
        print_row("mean", map(statistics.fmean, zip(*printed, strict=True)))


def sample_rows(elbo: Elbo, options: argparse.Namespace) -> Iterator[Row]:
    training, test = pd.read_csv(options.training), pd.read_csv(options.test)
    # Trees that learn from the test rows would be judged on them too.
    real = samples.judge(training, test, test, options.target)
    real[2:4] = samples.judge(training, test, training, options.target)[2:4]
    yield "real rows", [*real, math.nan]
    seconds = elbo.train(training)
    yield "elbo", [*samples.judge(training, test, elbo.sample(len(training)), options.target), seconds]
    if options.tvae:
        rows, seconds = samples.by_tvae(training)
        yield "TVAE", [*samples.judge(training, test, rows, options.target), seconds]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("elbo", type=find_program, help="a release build of elbo")
    commands = parser.add_subparsers(dest="command", required=True)
    of_outliers = commands.add_parser("outliers", help="AUROC on tables whose column `label` is 1 for an outlier")
    of_outliers.add_argument("--contamination", type=float, default=0, help="outliers' share of the training rows")
    of_fills = commands.add_parser("fills", help="errors in a fifth of the cells of tables of numbers")
    for command in (of_outliers, of_fills):
        command.add_argument("tables", nargs="+", type=Path)
    later = commands.add_parser("later", help="AUROC on test rows, after training on ordinary ones")
    later.add_argument("--label", default="label", help="the column that marks outliers")
    later.add_argument("--window", type=int, default=1, help="for a series, whose first column is its time")
    of_samples = commands.add_parser("samples", help="the quality of synthetic rows")
    of_samples.add_argument("--target", required=True, help="a column of two levels, for trees to predict")
    of_samples.add_argument("--tvae", action="store_true", help="also train SDV's TVAE")
    for command in (later, of_samples):
        command.add_argument("training", type=Path)
        command.add_argument("test", type=Path)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        elbo = Elbo(options.elbo, Path(folder))
        tables = ((path.stem, pd.read_csv(path)) for path in getattr(options, "tables", []))
        match options.command:
            case "outliers":
                found = ((name, outliers.in_one_table(elbo, table, options.contamination)) for name, table in tables)
                print_table(outliers.HEADINGS, found, True)
            case "fills":
                print_table(fills.HEADINGS, ((name, fills.errors(elbo, table)) for name, table in tables), True)
            case "later":
                training, test = pd.read_csv(options.training), pd.read_csv(options.test)
                figures = outliers.in_later_rows(elbo, training, test, options.label, options.window)
                print_table(outliers.HEADINGS, [(options.test.stem, figures)], False)
            case _:
                print_table(samples.HEADINGS, sample_rows(elbo, options), False)


if __name__ == "__main__":
    main()
