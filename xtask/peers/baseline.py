"""Time what a PyTorch user would run instead of `fm`. Prints one line of JSON.

python baseline.py mlp --batch 2048 --width 256 [--device cuda]
python baseline.py checkerboard --out samples.npy
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

Field = Callable[[Tensor, Tensor], Tensor]

CHUNKS = {"cpu": (256, 512, 1024, 2048, 4096, 8192, 16384), "cuda": (2**14, 2**16, 2**18, 2**20)}


def checkerboard(n: int, device: str) -> Tensor:
    x = torch.rand(n, device=device) * 4 - 2
    y = torch.rand(n, device=device) + 2 * torch.randint(2, (n,), device=device) - 2
    return torch.stack([x, y + x.floor() % 2], 1)


def median_seconds(work: Callable[[], object], budget: float, device: str = "cpu") -> float:
    """The median time of `work` after a warm-up. On a GPU, ten calls share one wait."""
    calls = 10 if device == "cuda" else 1
    times: list[float] = []
    while len(times) < 5 or sum(times[2:]) < budget:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:]) / calls


def cfm_loss(field: Field, source: Tensor, data: Tensor) -> Tensor:
    t = torch.rand(len(data), 1, device=data.device)
    error = field(t * data + (1 - t) * source, t) - (data - source)
    return error.square().sum(1).mean()


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


@torch.no_grad()
def euler(field: Field, x: Tensor, steps: int) -> Tensor:
    for i in range(steps):
        x = x + field(x, torch.full((len(x), 1), i / steps, device=x.device)) / steps
    return x


class Mlp(nn.Sequential):
    """[x, t] through three SiLU layers."""

    def __init__(self, width: int) -> None:
        hidden = [m for n in (3, width, width) for m in (nn.Linear(n, width), nn.SiLU())]
        super().__init__(*hidden, nn.Linear(width, 2))

    def field(self, x: Tensor, t: Tensor) -> Tensor:
        return self(torch.cat([x, t], 1))


def time_mlp_in_mode(args: argparse.Namespace, compiled: bool) -> dict[str, float]:
    net = Mlp(args.width).to(args.device)
    optimizer = torch.optim.Adam(net.parameters(), 1e-3, fused=compiled)
    loss = torch.compile(cfm_loss) if compiled else cfm_loss
    field = torch.compile(net.field) if compiled else net.field

    def step() -> None:
        data = checkerboard(args.batch, args.device)
        descend(optimizer, loss(net.field, torch.randn_like(data), data))

    def row_seconds(rows: int) -> float:
        x = torch.randn(rows, 2, device=args.device)
        return median_seconds(partial(euler, field, x, 8), 0.3, args.device) / 8 / rows

    return {
        "train_ms": 1e3 * median_seconds(step, 2, args.device),
        "eval_us": 1e6 * min(map(row_seconds, CHUNKS[args.device])),
    }


def time_mlp(args: argparse.Namespace) -> dict[str, dict[str, float]]:
    return {"eager": time_mlp_in_mode(args, False), "compiled": time_mlp_in_mode(args, True)}


def fit_checkerboard(args: argparse.Namespace) -> dict[str, float]:
    """The textbook recipe: 3x256, batch 2048, Adam 1e-3, 20,000 steps, 200 Euler steps."""
    net = Mlp(256)
    optimizer = torch.optim.Adam(net.parameters(), 1e-3)
    start = time.perf_counter()
    for _ in range(20_000):
        descend(optimizer, cfm_loss(net.field, torch.randn(2048, 2), checkerboard(2048, "cpu")))
    seconds = time.perf_counter() - start
    np.save(args.out, torch.cat([euler(net.field, torch.randn(2000, 2), 200) for _ in range(50)]))
    return {"train_seconds": seconds}


JOBS: dict[str, Callable[[argparse.Namespace], object]] = {
    "mlp": time_mlp,
    "checkerboard": fit_checkerboard,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--batch", type=int, default=2048)
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--device", choices=CHUNKS, default="cpu")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    print(json.dumps(JOBS[arguments.job](arguments)))
