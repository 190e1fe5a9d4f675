"""Time JAX and ONNX Runtime on the perceptron of baseline.py. Prints one line of JSON.

python compilers.py jax|onnxruntime BATCH WIDTH

Each runs in a process of its own, because their idle threads spin.
"""

import io
import json
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from timing import CHUNKS, median_seconds

# JAX runs this many training steps, or Euler steps, in one compiled loop.
LOOP = 50


def time_jax(batch: int, width: int) -> dict[str, float]:
    import jax
    import jax.numpy as jnp
    import optax
    from jax import Array
    from optax import OptState, Params

    key, adam = jax.random.key(0), optax.adam(1e-3)
    sizes = [(3, width), (width, width), (width, width), (width, 2)]
    layers = [(jax.random.normal(key, size) / size[0] ** 0.5, jnp.zeros(size[1])) for size in sizes]
    data = jax.random.normal(key, (100_000, 2))

    def field(layers: Params, x: Array, t: Array) -> Array:
        h = jnp.concatenate([x, t], 1)
        for weight, bias in layers[:-1]:
            h = jax.nn.silu(h @ weight + bias)
        return h @ layers[-1][0] + layers[-1][1]

    def loss(layers: Params, key: Array) -> Array:
        of_rows, of_noise, of_times = jax.random.split(key, 3)
        rows = data[jax.random.randint(of_rows, (batch,), 0, len(data))]
        noise = jax.random.normal(of_noise, (batch, 2))
        t = jax.random.uniform(of_times, (batch, 1))
        return ((field(layers, t * rows + (1 - t) * noise, t) - rows + noise) ** 2).sum(1).mean()

    def step(state: tuple[Params, OptState], key: Array) -> tuple[OptState, None]:
        change, moments = adam.update(jax.grad(loss)(state[0], key), state[1])
        return (optax.apply_updates(state[0], change), moments), None

    @jax.jit
    def train(state: tuple[Params, OptState]) -> OptState:
        return jax.lax.scan(step, state, jax.random.split(key, LOOP))[0]

    @jax.jit
    def euler(layers: Params, x: Array) -> Array:
        dt = jnp.ones((len(x), 1)) / LOOP
        return jax.lax.fori_loop(0, LOOP, lambda i, x: x + dt * field(layers, x, i * dt), x)

    def seconds(budget: float, work: Callable[..., object], *arguments: object) -> float:
        return median_seconds(lambda: jax.block_until_ready(work(*arguments)), budget) / LOOP

    return {
        "train_ms": 1e3 * seconds(2, train, (layers, adam.init(layers))),
        "eval_us": 1e6 * min(seconds(0.3, euler, layers, data[:n]) / n for n in CHUNKS["cpu"]),
    }


def time_onnxruntime(_batch: int, width: int) -> dict[str, float]:
    """It is charged for the network alone, and not for a solver's steps."""
    import onnxruntime
    import torch

    from baseline import Mlp

    file = io.BytesIO()
    inputs = {"input_names": ["x"], "dynamic_axes": {"x": {0: "rows"}}}
    torch.onnx.export(Mlp(width), torch.randn(8, 3), file, dynamo=False, **inputs)
    session = onnxruntime.InferenceSession(file.getvalue())

    def row_seconds(rows: int) -> float:
        x = np.random.default_rng(0).standard_normal((rows, 3), np.float32)
        return median_seconds(partial(session.run, None, {"x": x}), 0.3) / rows

    return {"eval_us": 1e6 * min(map(row_seconds, CHUNKS["cpu"]))}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["jax", batch, width]:
            print(json.dumps(time_jax(int(batch), int(width))))
        case ["onnxruntime", batch, width]:
            print(json.dumps(time_onnxruntime(int(batch), int(width))))
        case _:
            sys.exit(__doc__)
