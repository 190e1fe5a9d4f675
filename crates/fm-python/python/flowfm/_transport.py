"""Minibatch optimal transport, for a training loop of your own."""

import math
import sys
from typing import Any

import numpy as np

from flowfm import _native
from flowfm._call import Call
from flowfm._data import as_array


def optimal_transport(source: Any, data: Any, *, threads: int | None = None) -> Any:
    """The order in which `source` pairs with `data` at the least total squared distance.

    >>> noise = noise[flowfm.optimal_transport(noise, batch)]

    Both are NumPy arrays or PyTorch tensors of one shape, with up to 16,384 items. Only the source
    moves, so labels stay with their data. The order is a tensor if `source` is one.
    """
    first, second = (
        np.ascontiguousarray(as_array(points), np.float64) for points in (source, data)
    )
    if first.shape != second.shape or first.size == 0:
        raise ValueError(
            f"both need one shape that is not empty, and have {first.shape} and {second.shape}"
        )
    matched = _native.optimal_transport(
        Call({"threads": threads}), first, second, math.prod(first.shape[1:])
    )
    order = np.frombuffer(matched, np.int64)
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(source, torch.Tensor):
        return torch.from_numpy(order).to(source.device)
    return order
