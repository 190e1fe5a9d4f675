"""Score point samples independently of the product. Prints one line of JSON.

python judge_points.py checkerboard SAMPLES.npy
python judge_points.py rms A.npy B.npy
"""

import json
import sys

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.floating]


def checkerboard(x: Points) -> dict[str, float]:
    """Share of samples off the squares of [-2,2]^2, and total variation on a 16x16 grid."""
    on = (np.abs(x) < 2).all(1) & (np.floor(x).sum(1) % 2 == 0)
    seen = np.histogram2d(x[on, 0], x[on, 1], bins=16, range=[[-2, 2], [-2, 2]])[0] / len(x)
    square = np.arange(16) // 4
    wanted = ((square[:, None] + square) % 2 == 0) / 128
    stray = 1 - on.mean()
    return {"stray": float(stray), "tv": float((np.abs(seen - wanted).sum() + stray) / 2)}


def rms(a: Points, b: Points) -> dict[str, float]:
    """The root mean square difference of two arrays."""
    return {"rms": float(np.sqrt(np.mean((a - b) ** 2)))}


if __name__ == "__main__":
    arrays = [np.load(path) for path in sys.argv[2:]]
    print(json.dumps(checkerboard(*arrays) if sys.argv[1] == "checkerboard" else rms(*arrays)))
