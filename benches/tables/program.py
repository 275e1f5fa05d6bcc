"""Runs elbo on data frames."""

import io
import subprocess
import time
from pathlib import Path

import pandas as pd


class Elbo:
    """One model, in a folder of its own."""

    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder = program, folder

    def train(self, rows: pd.DataFrame, *options: str) -> float:
        """Gives the seconds that it took."""
        rows.to_csv(self.folder / "training.csv", index=False)
        start = time.perf_counter()
        self.run("train", "training.csv", "-o", "model", "--force", *options)
        return time.perf_counter() - start

    def apply(self, command: str, rows: pd.DataFrame) -> pd.DataFrame:
        rows.to_csv(self.folder / "later.csv", index=False)
        return pd.read_csv(io.StringIO(self.run(command, "model", "later.csv", "-o", "-")))

    def sample(self, count: int) -> pd.DataFrame:
        return pd.read_csv(io.StringIO(self.run("sample", "model", "-n", str(count), "-o", "-")))

    def run(self, *arguments: str) -> str:
        command = [self.program, *arguments]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout
