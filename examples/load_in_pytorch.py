#!/usr/bin/env python3
"""Run an elbo model (vae, cvae or ae) in PyTorch: the same results as `elbo encode` and `elbo reconstruct`."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "leaky-relu": functional.leaky_relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "silu": functional.silu,
}


class Model:
    def __init__(self, path: Path) -> None:
        with safe_open(path, framework="pt") as file:
            metadata = json.loads(file.metadata()["elbo"])
            self.tensors: dict[str, Tensor] = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        columns = metadata["conventions"].get("schema", {}).get("columns", [])
        if any({"levels", "times"} & set(column["domain"]) for column in columns):
            raise SystemExit("this script takes pictures and tables of numbers, but the model has categories or times")
        self.architecture = metadata["architecture"]
        self.activate = ACTIVATIONS[self.architecture["activation"]]
        # The shape of an example, then of each convolution's output.
        self.shapes: list[list[int]] = [metadata["shape"]]
        for channels in self.architecture["conv"]:
            _, height, width = self.shapes[-1]
            self.shapes.append([channels, height // 2, width // 2])

    def layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def encode(self, examples: Tensor) -> Tensor:
        """Each example's latent mean."""
        x = (examples.flatten(1).double() - self.tensors["input.offset"]) / self.tensors["input.scale"]
        x = x.float().reshape(-1, *self.shapes[0])
        for i in range(len(self.architecture["conv"])):
            x = self.activate(functional.conv2d(x, *self.layer(f"encoder.conv.{i}"), stride=2, padding=1))
        x = x.flatten(1)
        for i in range(len(self.architecture["hidden"])):
            x = self.activate(functional.linear(x, *self.layer(f"encoder.dense.{i}")))
        return functional.linear(x, *self.layer("encoder.mean"))

    def decode(self, codes: Tensor) -> Tensor:
        """The decoder's mean for each code: flattened, in the units of the training data."""
        x = functional.linear(codes, *self.layer("decoder.dense.0"))
        for i in range(len(self.architecture["hidden"])):
            x = functional.linear(self.activate(x), *self.layer(f"decoder.dense.{i + 1}"))
        x = x.reshape(-1, *self.shapes[-1])
        for i, (_, height, width) in enumerate(reversed(self.shapes[:-1])):
            weight, bias = self.layer(f"decoder.conv.{i}")
            odd = (height % 2, width % 2)
            x = functional.conv_transpose2d(self.activate(x), weight, bias, stride=2, padding=1, output_padding=odd)
        if self.architecture["sigmoid_mean"]:
            x = x.sigmoid()
        return (x.flatten(1).double() * self.tensors["input.scale"] + self.tensors["input.offset"]).float()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a .safetensors file from `elbo train`")
    parser.add_argument("data", type=Path, help="a float32 .npy file: [N, features] or [N, C, H, W]")
    parser.add_argument("out_dir", type=Path, help="the folder for codes.npy and decodings.npy")
    options = parser.parse_args()
    model = Model(options.model)
    examples = torch.from_numpy(np.load(options.data))
    codes = model.encode(examples)
    options.out_dir.mkdir(parents=True, exist_ok=True)
    np.save(options.out_dir / "codes.npy", codes.numpy())
    np.save(options.out_dir / "decodings.npy", model.decode(codes).reshape(examples.shape).numpy())


if __name__ == "__main__":
    main()
