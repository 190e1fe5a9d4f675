"""Time what a PyTorch user would run instead of `fm`. Prints one line of JSON.

python baseline.py mlp --batch 2048 --width 256 [--device cuda]
python baseline.py residual --batch 512 --width 128
python baseline.py checkerboard --out samples.npy
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from timing import CHUNKS, median_seconds

Field = Callable[[Tensor, Tensor], Tensor]


def checkerboard(n: int, device: str) -> Tensor:
    x = torch.rand(n, device=device) * 4 - 2
    y = torch.rand(n, device=device) + 2 * torch.randint(2, (n,), device=device) - 2
    return torch.stack([x, y + x.floor() % 2], 1)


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


class Residual(nn.Module):
    """The network of the example own-module."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(3, width), nn.Linear(width, 2)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width),
                nn.Linear(width, 2 * width),
                nn.GELU(),
                nn.Linear(2 * width, width),
            )
            for _ in range(3)
        )

    def field(self, x: Tensor, t: Tensor) -> Tensor:
        h = self.first(torch.cat([x, t], 1))
        for block in self.blocks:
            h = h + block(h)
        return self.last(h)


def time_modes(
    net: nn.Module, field: Field, draw: Callable[[], Tensor], chunks: Sequence[int], device: str
) -> dict[str, dict[str, float]]:
    """A training step and an evaluation: eager and compiled, and in bf16 if the device has it."""
    has_bf16 = device == "cuda" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    optimizer = torch.optim.Adam(net.parameters(), 1e-4, fused=True)
    dim = draw().shape[1]

    def time_mode(compiled: bool, bf16: bool) -> dict[str, float]:
        torch.compiler.reset()
        precision = partial(torch.autocast, device, torch.bfloat16, bf16)
        loss = torch.compile(cfm_loss) if compiled else cfm_loss
        evaluate = torch.compile(field) if compiled else field

        def step() -> None:
            data = draw()
            with precision():
                value = loss(field, torch.randn_like(data), data)
            descend(optimizer, value)

        def row_seconds(rows: int) -> float:
            x = torch.randn(rows, dim, device=device)
            with precision():
                return median_seconds(partial(euler, evaluate, x, 4), 0.3, device) / 4 / rows

        return {
            "train_ms": 1e3 * median_seconds(step, 2, device),
            "eval_us": 1e6 * min(map(row_seconds, chunks)),
        }

    return {
        "PyTorch" + ", compiled" * compiled + ", bf16" * bf16: time_mode(compiled, bf16)
        for compiled in (False, True)
        for bf16 in ((False, True) if has_bf16 else (False,))
    }


def time_network(args: argparse.Namespace) -> dict[str, dict[str, float]]:
    net = (Mlp if args.job == "mlp" else Residual)(args.width).to(args.device)
    draw = partial(checkerboard, args.batch, args.device)
    return time_modes(net, net.field, draw, CHUNKS[args.device], args.device)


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
    "mlp": time_network,
    "residual": time_network,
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
