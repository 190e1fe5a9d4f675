"""How every peer is timed."""

import statistics
import time
from collections.abc import Callable

# A peer samples at whichever of these numbers of rows suits it best.
CHUNKS = {"cpu": (256, 512, 1024, 2048, 4096, 8192, 16384), "cuda": (2**14, 2**16, 2**18, 2**20)}


def median_seconds(work: Callable[[], object], budget: float, device: str = "cpu") -> float:
    """The median time of `work` after a warm-up. On a GPU, ten calls share one wait."""
    calls = 10 if device == "cuda" else 1
    times: list[float] = []
    while len(times) < 5 or sum(times[2:]) < budget:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        if device == "cuda":
            import torch

            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:]) / calls
