"""Time `flow_matching` on the sphere and over tokens, with fm's plain networks. Prints JSON.

python spaces.py sphere|tokens BATCH WIDTH FOLDER     also leaves the data in FOLDER, for fm
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from flow_matching.path import GeodesicProbPath, MixtureDiscreteProbPath
from flow_matching.path.scheduler import CondOTScheduler, PolynomialConvexScheduler
from flow_matching.solver import MixtureDiscreteEulerSolver, RiemannianODESolver
from flow_matching.utils.manifolds import Sphere
from torch import Tensor, nn

from baseline import descend
from timing import median_seconds

# 19 letters of 26, and the two tokens with which fm ends and pads a line.
LENGTH, VOCABULARY = 20, 28
STEPS = 8


def mlp(inputs: int, width: int, outputs: int) -> nn.Module:
    hidden = [m for n in (inputs, width, width) for m in (nn.Linear(n, width), nn.SiLU())]
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


def timed(net: nn.Module, loss: Callable[[], Tensor], sample: Callable[[int], object]) -> str:
    """A training step, and one row's evaluation at the best chunk size."""
    adam = torch.optim.Adam(net.parameters(), 1e-3, fused=True)
    train_ms = 1e3 * median_seconds(lambda: descend(adam, loss()), 2)
    rows = (256, 1024, 4096, 16384)
    with torch.no_grad():
        seconds = min(median_seconds(partial(sample, n), 0.3) / n / STEPS for n in rows)
    return json.dumps({"train_ms": train_ms, "eval_us": 1e6 * seconds})


def sphere(batch: int, width: int, folder: Path) -> str:
    manifold, net = Sphere(), mlp(4, width, 3)
    path = GeodesicProbPath(CondOTScheduler(), manifold)
    data = manifold.projx(torch.randn(20_000, 3) + 1)
    np.save(folder / "sphere.npy", data.numpy())

    def field(x: Tensor, t: Tensor) -> Tensor:
        return net(torch.cat([x, t.reshape(-1, 1).expand(len(x), 1)], 1))

    def loss() -> Tensor:
        source, rows = manifold.projx(torch.randn(batch, 3)), torch.randint(len(data), (batch,))
        point = path.sample(source, data[rows], torch.rand(batch))
        return (field(point.x_t, point.t) - point.dx_t).square().sum(1).mean()

    solver = RiemannianODESolver(manifold, field)
    return timed(net, loss, lambda n: solver.sample(manifold.projx(torch.randn(n, 3)), 1 / STEPS))


def tokens(batch: int, width: int, folder: Path) -> str:
    net = mlp(LENGTH * (VOCABULARY + 1) + 1, width, LENGTH * VOCABULARY)
    path = MixtureDiscreteProbPath(PolynomialConvexScheduler(1.0))
    data = torch.randint(26, (20_000, LENGTH))
    lines = ("".join(chr(97 + token) for token in row[1:]) for row in data.tolist())
    (folder / "tokens.txt").write_text("\n".join(lines))

    def logits(x: Tensor, t: Tensor) -> Tensor:
        hot = F.one_hot(x, VOCABULARY + 1).flatten(1).float()
        return net(torch.cat([hot, t[:, None]], 1)).reshape(len(x), LENGTH, VOCABULARY)

    def loss() -> Tensor:
        rows = data[torch.randint(len(data), (batch,))]
        point = path.sample(torch.full_like(rows, VOCABULARY), rows, torch.rand(batch))
        return F.cross_entropy(logits(point.x_t, point.t).flatten(0, 1), rows.flatten())

    def posterior(x: Tensor, t: Tensor) -> Tensor:
        return F.pad(logits(x, t).softmax(-1), (0, 1))

    solver = MixtureDiscreteEulerSolver(posterior, path, VOCABULARY + 1)
    return timed(net, loss, lambda n: solver.sample(torch.full((n, LENGTH), VOCABULARY), 1 / STEPS))


if __name__ == "__main__":
    job = {"sphere": sphere, "tokens": tokens}[sys.argv[1]]
    print(job(int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])))
