"""Train elbo's first weights in PyTorch, with the recipe of its last, and compare every tensor."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
from load_in_pytorch import Model  # noqa: E402

first, last, data = sys.argv[1:]
model, wanted = Model(Path(first)), Model(Path(last)).tensors
with safe_open(last, framework="pt") as file:
    recipe = json.loads(file.metadata()["elbo"])["recipe"]
examples = torch.from_numpy(np.load(data))
trained = {name: it.requires_grad_() for name, it in model.tensors.items() if name.startswith(("encoder", "decoder"))}
groups = [
    {"params": [it for it in trained.values() if it.dim() > 1], "weight_decay": recipe["weight_decay"]},
    {"params": [it for it in trained.values() if it.dim() == 1], "weight_decay": 0},
]
optimiser = torch.optim.AdamW(groups)
for _ in range(recipe["epochs"]):
    optimiser.zero_grad()
    cells = torch.distributions.Normal(
        model.decode(model.encode(examples)), (trained["decoder.log_variance"] / 2).exp()
    )
    (-cells.log_prob(examples.flatten(1)).sum() / len(examples)).backward()
    if recipe["clip_norm"]:
        torch.nn.utils.clip_grad_norm_(list(trained.values()), recipe["clip_norm"])
    optimiser.step()
for name, tensor in trained.items():
    torch.testing.assert_close(
        wanted[name], tensor.detach(), rtol=0, atol=2e-5, msg=lambda it, name=name: f"{name}: {it}"
    )
