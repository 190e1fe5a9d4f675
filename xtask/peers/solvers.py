"""Time `flow_matching`'s dopri5 on a plain network that `fm` trained. Prints one line of JSON.

    python solvers.py TOLERANCE WEIGHTS.safetensors FOLDER

It writes noise.npy, samples.npy and scores.npy to FOLDER, for `fm` to start from and be held to.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from flow_matching.solver import ODESolver
from safetensors.torch import load_file
from torch import Tensor

from baseline import Mlp

ROWS = 16384
CHUNKS = (1024, 4096, ROWS)


def load(path: str) -> Mlp:
    """Burn stores a weight as [inputs, outputs], the transpose of PyTorch's."""
    saved = load_file(path)
    net = Mlp(len(saved["Plain.layers.0.bias"]))
    for index, layer in enumerate(list(net)[::2]):
        weight, bias = (saved[f"Plain.layers.{index}.{part}"] for part in ("weight", "bias"))
        layer.load_state_dict({"weight": weight.T, "bias": bias})
    return net.requires_grad_(False)


def fastest(work: Callable[[Tensor], Tensor], x: Tensor) -> tuple[float, Tensor]:
    """The time and the result of `work` on all of `x`, at its best chunk size."""
    work(x[:256])
    runs = []
    for rows in CHUNKS:
        start = time.perf_counter()
        result = torch.cat([work(chunk.clone()) for chunk in x.split(rows)])
        runs.append((time.perf_counter() - start, result))
    return min(runs, key=lambda run: run[0])


def log_normal(x: Tensor) -> Tensor:
    return -0.5 * (x.square() + math.log(2 * math.pi)).sum(1)


def main(tolerance: float, weights: str, folder: Path) -> dict[str, float]:
    net = load(weights)
    solver = ODESolver(lambda x, t: net.field(x, t.expand(len(x), 1)))
    method = {"step_size": None, "method": "dopri5", "atol": tolerance, "rtol": tolerance}

    def score(x: Tensor) -> Tensor:
        return solver.compute_likelihood(x, log_normal, exact_divergence=True, **method)[1]

    noise = torch.randn(ROWS, 2, generator=torch.Generator().manual_seed(0))
    sample_seconds, samples = fastest(lambda x: solver.sample(x, **method), noise)
    score_seconds, scores = fastest(score, samples)
    for name, values in {"noise": noise, "samples": samples, "scores": scores}.items():
        np.save(folder / f"{name}.npy", values.numpy())
    return {"sample_seconds": sample_seconds, "score_seconds": score_seconds}


if __name__ == "__main__":
    print(json.dumps(main(float(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))))
