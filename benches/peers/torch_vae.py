#!/usr/bin/env python3
"""Time the training step of a Bernoulli VAE in PyTorch, from plain eager mode to its fastest form.

Prints one line of JSON, with the keys of `elbo bench train --json`. The data stays on the device,
so no DataLoader cost is counted.
"""

import argparse
import json
import math
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

ROUNDS = 5
ROUND_SECONDS = 0.3
WARM_UP_STEPS = 3

Step = Callable[[], Tensor]


def activated(layers: Iterable[nn.Module]) -> list[nn.Module]:
    return [part for layer in layers for part in (layer, nn.ReLU())]


class Vae(nn.Module):
    def __init__(self, shape: list[int], conv: list[int], hidden: list[int], latent: int) -> None:
        super().__init__()
        grid = shape
        down: list[nn.Module] = []
        up: list[nn.Module] = []
        for to in conv:
            channels, height, width = grid
            down.append(nn.Conv2d(channels, to, 4, 2, 1))
            up.insert(0, nn.ConvTranspose2d(to, channels, 4, 2, 1, output_padding=(height % 2, width % 2)))
            grid = [to, height // 2, width // 2]
        widths = [math.prod(grid), *hidden]
        narrow = [nn.Linear(a, b) for a, b in pairwise(widths)]
        widen = [nn.Linear(a, b) for a, b in pairwise([latent, *reversed(widths)])]
        heads = nn.Linear(widths[-1], 2 * latent)
        unflatten = [nn.Unflatten(1, tuple(grid))] if conv else []
        self.encoder = nn.Sequential(*activated(down), nn.Flatten(), *activated(narrow), heads)
        self.decoder = nn.Sequential(*[*activated(widen), *unflatten, *activated(up)][:-1])

    def forward(self, x: Tensor) -> Tensor:
        """Negative ELBO in nats, averaged over the batch."""
        mean, log_variance = self.encoder(x).float().chunk(2, dim=1)
        logits = self.decoder(mean + (0.5 * log_variance).exp() * torch.randn_like(mean))
        cross_entropy = functional.binary_cross_entropy_with_logits(logits.float(), x, reduction="sum")
        kl: Tensor = 0.5 * (mean * mean + log_variance.exp() - log_variance - 1).sum()
        return (cross_entropy + kl) / x.shape[0]


def make_step(options: argparse.Namespace, graphed: bool) -> Step:
    device = options.device
    shape = options.shape if options.conv else [math.prod(options.shape)]
    # Channels last suits CPUs and matrix units; cuDNN's plain f32 kernels are written for channels first.
    channels_last = options.conv and (device == "cpu" or options.precision == "f16")
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = Vae(shape, options.conv, options.hidden, options.latent)
    model.to(device, memory_format=layout)  # type: ignore[call-overload]
    data = (torch.rand(16 * options.batch_size, *shape, device=device) ** 3).contiguous(memory_format=layout)
    adam = torch.optim.Adam(model.parameters(), 1e-3, fused=True, capturable=graphed)

    def loss_of(rows: Tensor) -> Tensor:
        loss: Tensor = model(data[rows])
        return loss

    forward = torch.compile(loss_of, mode="max-autotune-no-cudagraphs") if options.mode == "compiled" else loss_of

    def step() -> Tensor:
        adam.zero_grad()
        # A CUDA graph cannot capture autocast's cache of weights.
        with torch.autocast(device, torch.bfloat16, enabled=options.precision == "f16", cache_enabled=False):
            loss = forward(torch.randint(len(data), (options.batch_size,), device=device))
        torch.autograd.backward(loss)
        adam.step()
        return loss.detach()

    return step


def capture(step: Step) -> Step:
    """Record a warmed-up step as a CUDA graph. The caller keeps `step`, and so its tensors, alive."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        loss = step()

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay


def time_steps(step: Step, count: int) -> tuple[float, float]:
    """Seconds a step, and the last loss; reading the loss waits for the device."""
    start = time.perf_counter()
    for _ in range(count - 1):
        step()
    loss = step().item()
    return (time.perf_counter() - start) / count, loss


def parse_sizes(text: str, separator: str = ",") -> list[int]:
    return [] if text == "none" else [int(size) for size in text.split(separator)]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=partial(parse_sizes, separator="x"), required=True, help="784 or 1x28x28")
    parser.add_argument("--conv", type=parse_sizes, default="none", help="32,64 or none")
    parser.add_argument("--hidden", type=parse_sizes, default="none", help="400,200 or none")
    parser.add_argument("--latent", type=int, required=True)
    parser.add_argument("--batch-size", type=int, required=True)
    parser.add_argument("--precision", choices=["f32", "f16"], default="f32", help="f16 is bfloat16 autocast")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument(
        "--mode",
        choices=["eager", "graph", "compiled"],
        default="eager",
        help="eager: with fused Adam; graph: one CUDA graph a step; compiled: torch.compile, in that graph on CUDA",
    )
    parser.add_argument("--pause", action="store_true", help="once warm, print a line and wait for stdin to end")
    options = parser.parse_args()
    if options.mode == "graph" and options.device != "cuda":
        parser.error("--mode graph needs a CUDA device")
    if options.conv and len(options.shape) != 3:
        parser.error("--conv needs a --shape of CxHxW")
    return options


def main() -> None:
    options = parse_options()
    on_cuda = options.device == "cuda"
    graphed = on_cuda and options.mode != "eager"
    torch.backends.cudnn.benchmark = True
    # Convolutions would otherwise round f32 to TF32.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = options.precision != "f32"

    start = time.perf_counter()
    if graphed:
        # The default stream cannot be captured, and autograd remembers the stream of the warm-up.
        torch.cuda.set_stream(torch.cuda.Stream())  # type: ignore[no-untyped-call]
    step = make_step(options, graphed)
    _, first_loss = time_steps(step, 1)
    result = {
        "device": torch.cuda.get_device_name() if on_cuda else f"CPU, {torch.get_num_threads()} threads",
        "precision": "bf16" if options.precision == "f16" else "f32",
        "first_step_s": time.perf_counter() - start,
        "first_loss": first_loss,
    }
    time_steps(step, WARM_UP_STEPS)
    timed_step = capture(step) if graphed else step
    if options.pause:
        print(json.dumps(result), flush=True)
        sys.stdin.read()

    # The first estimate is rough, and its round raises the clocks of a device that sat idle.
    estimate, _ = time_steps(timed_step, WARM_UP_STEPS)
    estimate, _ = time_steps(timed_step, math.ceil(ROUND_SECONDS / estimate))
    rounds = [time_steps(timed_step, math.ceil(ROUND_SECONDS / estimate)) for _ in range(ROUNDS)]
    result |= {"step_us": 1e6 * statistics.median(seconds for seconds, _ in rounds), "last_loss": rounds[-1][1]}
    print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
