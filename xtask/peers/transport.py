"""Time TorchCFM's minibatch optimal transport. Prints one line of JSON.

    python transport.py step BATCH DATA.npy     a whole training step at width 64
    python transport.py match BATCH DATA.npy    the matching alone, in 784 dimensions

It writes the data that it used to DATA.npy, for `fm` to train on.
"""

import json
import sys

import numpy as np
import torch
from torchcfm import OTPlanSampler

from baseline import Mlp, cfm_loss, descend
from timing import median_seconds


def main(job: str, batch: int, out: str) -> dict[str, float]:
    if job == "step":
        angle = torch.randint(8, (100_000,)) * torch.pi / 4
        data = 5 * torch.stack([angle.cos(), angle.sin()], 1) + 0.562 * torch.randn(100_000, 2)
    else:
        data = torch.rand(8192, 784)
    np.save(out, data.numpy())
    match, net = OTPlanSampler("exact").sample_plan, Mlp(64)
    optimizer = torch.optim.Adam(net.parameters(), 1e-3, fused=True)

    def step() -> None:
        rows = data[torch.randint(len(data), (batch,))]
        pairs = match(torch.randn_like(rows), rows)
        if job == "step":
            descend(optimizer, cfm_loss(net.field, *pairs))

    return {"ms": 1e3 * median_seconds(step, 3)}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], int(sys.argv[2]), sys.argv[3])))
