#!/usr/bin/env python3
"""Time elbo's training step beside PyTorch's and Burn's, and print Markdown tables.

Every run starts with empty shader caches, and only one is timed at a time. Raw results go to stderr
as they come. A run that fails or is out of time leaves a dash in the tables, and the exit status 1.
"""

import argparse
import json
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

TORCH_VAE = Path(__file__).resolve().parent / "peers" / "torch_vae.py"
CACHE_VARIABLES = [
    "XDG_CACHE_HOME",
    "MESA_SHADER_CACHE_DIR",
    "__GL_SHADER_DISK_CACHE_PATH",
    "CUDA_CACHE_PATH",
    "TRITON_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
]
# The share of the time left that compiling may take; the rest is for timing what did compile.
COMPILE_SHARE = 0.8


class Workload(NamedTuple):
    shape: str
    conv: str
    hidden: str
    latent: int
    batch_size: int

    def arguments(self) -> list[str]:
        return [f"--{name.replace('_', '-')}={value}" for name, value in self._asdict().items()]


WORKLOADS = {
    "table": Workload("32", "none", "64,32", 4, 256),
    "mlp": Workload("784", "none", "400", 20, 128),
    "wide": Workload("784", "none", "1024,1024", 64, 1024),
    "conv28": Workload("1x28x28", "32,64", "none", 16, 128),
    "conv64": Workload("3x64x64", "32,64,128,256", "none", 128, 64),
}
# Every size is prime, so no tile fits evenly.
NEARBY = {
    "table": Workload("31", "none", "67,29", 5, 251),
    "mlp": Workload("787", "none", "397", 19, 127),
    "wide": Workload("787", "none", "1021,1031", 61, 1019),
    "conv28": Workload("1x29x31", "31,61", "none", 17, 127),
    "conv64": Workload("3x67x61", "31,61,127,251", "none", 127, 61),
}

Result = dict[str, Any]
ResultByWorkload = dict[str, Result | None]


class Engine(NamedTuple):
    name: str
    command: list[str]
    # Slow to compile: all its workloads warm up at once, then wait to be timed in turn.
    pauses: bool = False


class Run:
    """One engine on one workload, in a process and a cache folder of its own."""

    def __init__(self, engine: Engine, workload_name: str, workload: Workload, cleanup: ExitStack) -> None:
        self.labels = {"engine": engine.name, "workload": workload_name}
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        self.log = Path(folder, "stderr")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*engine.command, *workload.arguments()],
                # Inside a Cargo project, Burn would keep its tuning under target/.
                cwd=folder,
                env=os.environ | dict.fromkeys(CACHE_VARIABLES, folder),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        cleanup.callback(self.stop)
        self.lines: queue.Queue[str | None] = queue.Queue()
        threading.Thread(target=self.read_lines, daemon=True).start()

    def read_lines(self) -> None:
        for line in self.process.stdout or []:
            if line.startswith("{"):
                self.lines.put(line)
        self.lines.put(None)

    def next_result(self, deadline: float) -> Result | None:
        try:
            line = self.lines.get(timeout=max(0, deadline - time.monotonic()))
            error = self.log.read_text(errors="replace")[-1500:]
        except queue.Empty:
            line, error = None, "out of time; raise --time-limit"
        result: Result = (json.loads(line) if line else {"error": error}) | self.labels
        print(json.dumps(result), file=sys.stderr)
        if line is None:
            self.stop()
            return None
        return result

    def resume(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


def time_in_turn(engine: Engine, workloads: dict[str, Workload], deadline: float) -> ResultByWorkload:
    results = {}
    for name, workload in workloads.items():
        with ExitStack() as cleanup:
            results[name] = Run(engine, name, workload, cleanup).next_result(deadline)
    return results


def time_after_joint_warm_up(engine: Engine, workloads: dict[str, Workload], deadline: float) -> ResultByWorkload:
    results = {}
    with ExitStack() as cleanup:
        runs = {name: Run(engine, name, workload, cleanup) for name, workload in workloads.items()}
        compile_deadline = deadline - (1 - COMPILE_SHARE) * (deadline - time.monotonic())
        warm = {name: run for name, run in runs.items() if run.next_result(compile_deadline)}
        for name, run in warm.items():
            run.resume()
            results[name] = run.next_result(deadline)
            run.stop()
    return results


def format_number(value: float) -> str:
    """Three significant digits or more, never with an exponent."""
    return f"{value:,.0f}" if value >= 99.95 or isinstance(value, int) else f"{value:#.3g}"


def print_tables(results: dict[str, ResultByWorkload], workloads: list[str]) -> None:
    def figures(engine: str, key: str) -> list[float | None]:
        return [(results[engine].get(workload) or {}).get(key) for workload in workloads]

    def speed_ups(peer: str) -> list[float | None]:
        pairs = zip(figures(peer, "step_us"), figures("elbo", "step_us"), strict=True)
        return [theirs / ours if theirs and ours else None for theirs, ours in pairs]

    def print_table(title: str, rows: dict[str, list[float | None]]) -> None:
        lines = [[title, *(f"`{workload}`" for workload in workloads)], ["---", *["---:"] * len(workloads)]]
        for label, values in rows.items():
            lines.append([label, *("-" if value is None else format_number(value) for value in values)])
        if rows:
            print("".join(f"| {' | '.join(cells)} |\n" for cells in lines))

    print_table("step, µs", {engine: figures(engine, "step_us") for engine in results})
    print_table("elbo is this many times as fast as", {peer: speed_ups(peer) for peer in results if peer != "elbo"})
    print_table("elbo's step", {"dispatches": figures("elbo", "dispatches"), "host, µs": figures("elbo", "host_us")})
    print_table("first step with cold caches, s", {engine: figures(engine, "first_step_s") for engine in results})
    for engine, runs in results.items():
        setups = {f"{result['precision']} on {result['device']}" for result in runs.values() if result}
        print(f"- {engine}: {', '.join(sorted(setups)) or 'no result'}")


def find_program(name: str) -> str:
    """An absolute path, as runs have their own folders. Links stay: a virtual environment's Python is one."""
    path = shutil.which(name)
    if path is None:
        raise argparse.ArgumentTypeError(f"{name} is not an executable file")
    return os.path.abspath(path)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elbo", type=find_program, required=True, help="a release build of elbo")
    parser.add_argument("--burn", type=find_program, help="a release build of benches/peers/burn; always f32")
    parser.add_argument("--python", type=find_program, help="a Python that has PyTorch")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--nearby", action="store_true", help="also time a shape of primes near each workload (~)")
    parser.add_argument("--precision", choices=["f32", "f16"], default="f32", help="PyTorch's f16 is bfloat16")
    parser.add_argument("--device", help="the adapter for elbo and Burn, by name")
    parser.add_argument(
        "--torch-modes",
        nargs="+",
        choices=["eager", "graph", "compiled"],
        default=["eager"],
        help="default: eager. graph needs CUDA; compiled builds all workloads at once, which slows its first step",
    )
    parser.add_argument("--time-limit", type=float, default=480, help="seconds for the whole comparison (default: 480)")
    return parser.parse_args()


def choose_engines(options: argparse.Namespace) -> list[Engine]:
    """In the order they run. Burn's tuning takes minutes, so it is the first to miss the time limit."""
    device = ["--device", options.device] if options.device else []
    precision = ["--precision", options.precision]
    engines = [Engine("elbo", [options.elbo, "bench", "train", "--json", *precision, *device])]
    for mode in options.torch_modes if options.python else []:
        pauses = mode == "compiled"
        command = [options.python, str(TORCH_VAE), "--mode", mode, *precision, *(["--pause"] if pauses else [])]
        engines.append(Engine(f"PyTorch {mode}", command, pauses))
    if options.burn:
        engines.append(Engine("Burn", [options.burn, *device]))
    return engines


def main() -> int:
    options = parse_options()
    deadline = time.monotonic() + options.time_limit
    workloads = {name: WORKLOADS[name] for name in options.workloads}
    if options.nearby:
        workloads |= {f"~{name}": NEARBY[name] for name in options.workloads}
    results = {}
    for engine in choose_engines(options):
        time_engine = time_after_joint_warm_up if engine.pauses else time_in_turn
        results[engine.name] = time_engine(engine, workloads, deadline)
    print_tables(results, list(workloads))
    return 0 if all(runs.get(name) for runs in results.values() for name in workloads) else 1


if __name__ == "__main__":
    sys.exit(main())
