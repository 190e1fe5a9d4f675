"""Time the package flowfm. Prints one line of JSON, with milliseconds under each measure's name.

python package.py transport FOLDER   the matcher beside TorchCFM's
python package.py calls FOLDER       importing, the cost of a call, and fit beside the command
python package.py rows FOLDER        a million rows of 30 columns, in and out
"""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import flowfm
from flowfm._call import Call, Output
from flowfm._data import to_dataset, to_result
from timing import median_seconds

Times = dict[str, float]


def ms(work: Callable[[], object], budget: float = 1) -> float:
    return 1e3 * median_seconds(work, budget)


def orders(rows: int, copies: int) -> pd.DataFrame:
    """Ten columns for each of `copies`: floats, amounts, integers, text and one of timestamps."""
    rng = np.random.default_rng(0)
    columns: dict[str, object] = {}
    for copy in range(copies):
        seconds = rng.integers(1_600_000_000, 1_700_000_000, rows).astype("M8[s]")
        kinds = {
            "score": rng.normal(size=rows),
            "weight": rng.gamma(2, size=rows).astype("float32"),
            "rate": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows).round(3)),
            "amount": rng.lognormal(5, 1, rows).round(2),
            "age": rng.integers(18, 90, rows),
            "views": rng.geometric(1e-4, rows),
            "paid": rng.random(rows) < 0.3,
            "city": rng.choice([f"City {chr(65 + n)}" for n in range(26)], rows),
            "plan": pd.Categorical(rng.choice(["free", "basic", "pro"], rows)),
            "seen": seconds.astype("M8[us]"),
        }
        columns |= {f"{name}_{copy}": values for name, values in kinds.items()}
    return pd.DataFrame(columns)


def transport() -> Times:
    import torch
    from torchcfm import OTPlanSampler

    def ours(source: torch.Tensor, data: torch.Tensor) -> torch.Tensor:
        return source[flowfm.optimal_transport(source, data)]

    def batches(batch: int, dim: int) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Noise and a mixture of eight Gaussians, which lie on a circle in the first two axes."""
        angle = torch.randint(8, (8, batch)) * torch.pi / 4
        data = 0.562 * torch.randn(8, batch, dim)
        data[..., :2] += 5 * torch.stack([angle.cos(), angle.sin()], 2)
        return list(zip(torch.randn_like(data), data, strict=True))

    def match_all(match: Callable[..., object], pairs: list[tuple[object, object]]) -> None:
        for pair in pairs:
            match(*pair)

    times = {}
    for dim, batch in itertools.product((2, 16, 784), (256, 1024)):
        pairs = batches(batch, dim)
        for name, match in {"TorchCFM": OTPlanSampler("exact").sample_plan, "flowfm": ours}.items():
            title = f"{batch:4} points in {dim:3} dimensions, {name}"
            times[title] = ms(partial(match_all, match, pairs)) / len(pairs)
    return times


def calls(folder: Path) -> Times:
    def python(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, cwd=folder)

    frame = orders(5000, 1)
    frame.to_csv(folder / "orders.csv", index=False)
    table, points = flowfm.fit(frame, steps=20), flowfm.fit("moons", steps=20)
    times = {
        "start Python": ms(partial(python, "-c", "pass")),
        "start, and import flowfm and NumPy": ms(partial(python, "-c", "from flowfm import fit")),
        "one point at one evaluation": ms(partial(points.sample, 1, nfe=1)),
    }
    for library in ("dict", "pandas", "polars", "pyarrow"):
        times[f"one row at one evaluation, as {library}"] = ms(
            partial(table.sample, 1, nfe=1, frame=library)
        )
    command = "-m flowfm train orders.csv --recipe quick --force --out run".split()
    sides: dict[str, Callable[[], object]] = {
        "train, with the command": partial(python, *command),
        "train, with fit": partial(flowfm.fit, frame, recipe="quick"),
    }
    # In turns, because the machine's speed drifts.
    turns = [{name: once(work) for name, work in sides.items()} for _ in range(5)]
    return times | {name: statistics.median(turn[name] for turn in turns) for name in sides}


def once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - start)


def rows(folder: Path) -> Times:
    frame = orders(1_000_000, 3)
    frame.to_parquet(folder / "orders.parquet")
    frames = {"pandas": frame, "polars": pl.DataFrame(frame), "pyarrow": pa.table(frame)}
    times = {}
    for library, own in frames.items():
        times[f"from {library}"] = ms(partial(to_dataset, own))
        model = flowfm.fit(own[:2000], steps=1, hidden=[8])
        options = json.dumps({"n": len(frame), "nfe": 1})
        samples, _ = model._generator.sample(
            Call(), options, None, None, Output(None, False, False)
        )
        times[f"to {library}"] = ms(partial(to_result, samples, library))
    return times | {"from NumPy": ms(partial(to_dataset, np.zeros((len(frame), 30))))}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["transport", _]:
            print(json.dumps(transport()))
        case ["calls", folder]:
            print(json.dumps(calls(Path(folder))))
        case ["rows", folder]:
            print(json.dumps(rows(Path(folder))))
        case _:
            sys.exit(__doc__)
