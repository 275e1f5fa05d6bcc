#!/usr/bin/env python3
"""Time elbo and PyTorch to one test loss of a 784-400-20 VAE on MNIST, and print a Markdown table.

elbo's time is that of the whole command, with a warm shader cache. PyTorch's is that of its training loop alone, with
the data already in memory. Neither includes measuring the test loss. Run it with a Python that has PyTorch.
"""

import argparse
import copy
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

sys.path.insert(0, str(Path(__file__).resolve().parent / "peers"))
from torch_vae import Vae

HIDDEN, LATENT, BATCH = 400, 20, 128
MOST_EPOCHS = 30
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Run(NamedTuple):
    epochs: int
    seconds: float
    loss: float


def read_idx(path: Path) -> Tensor:
    return torch.from_numpy(np.fromfile(path, np.uint8, offset=16).reshape(-1, 784)).to(DEVICE) / 255


def run_elbo(options: argparse.Namespace, seed: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        model = str(Path(folder, "model"))
        sizes = ["--hidden", str(HIDDEN), "--latent", str(LATENT), "--batch-size", str(BATCH), "--seed", str(seed)]
        call = partial(subprocess.run, check=True, capture_output=True)
        for epochs in range(1, MOST_EPOCHS + 1):
            start = time.perf_counter()
            call([options.elbo, "train", options.train, "-o", model, "--force", *sizes, "--epochs", str(epochs)])
            seconds = time.perf_counter() - start
            loss = json.loads(call([options.elbo, "eval", model, options.test, "--json"]).stdout)["loss"]
            if loss <= options.loss:
                break
    return Run(epochs, seconds, loss)


def with_elbos_recipe(model: Vae, examples: Tensor) -> list[dict[str, object]]:
    """Sets the first biases as elbo does, and gives its parameter groups."""
    layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
    with torch.no_grad():
        layers[1].bias[LATENT:] -= 4
        layers[3].bias.copy_(examples.mean(0).logit(1e-3))
    scales = [min(7, last * math.sqrt(400 / it.in_features)) for it, last in zip(layers, [1, 0.6, 1, 2.5], strict=True)]
    groups = [([layer.weight], scale) for layer, scale in zip(layers, scales, strict=True)]
    return [{"params": it, "lr": 3e-3 * scale} for it, scale in [*groups, ([layer.bias for layer in layers], 7)]]


def run_pytorch(options: argparse.Namespace, seed: int, elbos_recipe: bool) -> Run:
    torch.manual_seed(seed)
    examples, test = read_idx(options.train), read_idx(options.test)
    model = Vae([784], [], [HIDDEN], LATENT).to(DEVICE)
    adam = torch.optim.Adam(with_elbos_recipe(model, examples) if elbos_recipe else model.parameters(), fused=True)
    warm_up = torch.optim.lr_scheduler.LambdaLR(adam, lambda done: min(1, (done + 1) / 50) if elbos_recipe else 1)
    average = copy.deepcopy(model) if elbos_recipe else model
    averages, weights = [[it.detach() for it in network.parameters()] for network in (average, model)]
    seconds = 0.0
    for epochs in range(1, MOST_EPOCHS + 1):  # noqa: B007
        start = time.perf_counter()
        for batch in torch.randperm(len(examples), device=DEVICE).split(BATCH):  # type: ignore[no-untyped-call]
            adam.zero_grad()
            last = model(examples[batch])
            last.backward()
            adam.step()
            if elbos_recipe:
                warm_up.step()
                torch._foreach_lerp_(averages, weights, min(1, 10 / warm_up.last_epoch))
        last.item()
        seconds += time.perf_counter() - start
        with torch.no_grad():
            loss = statistics.mean(average(test).item() for _ in range(4))
        if loss <= options.loss:
            break
    return Run(epochs, seconds, loss)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("elbo", help="a release build of elbo")
    parser.add_argument("train", type=Path, help="MNIST's train-images-idx3-ubyte, unpacked")
    parser.add_argument("test", type=Path, help="its t10k-images-idx3-ubyte")
    parser.add_argument("--loss", type=float, default=105.6, help="the test loss to reach (default: 105.6)")
    parser.add_argument("--seeds", type=int, default=3, help="runs of each, in turn (default: 3)")
    options = parser.parse_args()
    engines: dict[str, Callable[[int], Run]] = {
        "elbo": partial(run_elbo, options),
        "PyTorch, Adam at 1e-3": partial(run_pytorch, options, elbos_recipe=False),
        "PyTorch, elbo's recipe": partial(run_pytorch, options, elbos_recipe=True),
    }
    rounds = [[run(seed) for run in engines.values()] for seed in range(options.seeds)]
    print("| | epochs | seconds | test loss |\n| --- | ---: | ---: | ---: |")
    for name, runs in zip(engines, zip(*rounds, strict=True), strict=True):
        print(name, runs, file=sys.stderr)
        epochs, seconds, loss = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {epochs:g} | {seconds:.1f} | {loss:.1f} |")


if __name__ == "__main__":
    main()
