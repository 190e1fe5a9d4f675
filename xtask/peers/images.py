"""fm's image networks in PyTorch, on the weights of a run. Prints one line of JSON.

python images.py conv DEVICE                  a step of a convolution stack, in its faster layout
python images.py step DEVICE RUN              a training step and an evaluation of the run's network
python images.py check RUN NOISE SAMPLES      how far two Euler steps from NOISE are from SAMPLES
python images.py make FOLDER                  images.npy and noise.npy to try that on
"""

import json
import math
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from baseline import descend, euler, time_modes
from timing import median_seconds


class Twin(nn.Module):
    """The U-Net or DiT of a run: a velocity on the linear path, for channels-last images."""

    def __init__(self, run: Path) -> None:
        super().__init__()
        spec = json.loads((run / "spec.json").read_text())
        self.recipe, self.codec = spec["recipe"], spec["codec"]
        self.image = [self.codec["schema"]["image"][key] for key in ("height", "width", "channels")]
        self.weights = nn.ParameterDict()
        for name, value in load_file(run / "weights.safetensors").items():
            if name.endswith("conv.weight"):
                value = value.reshape(3, 3, -1, value.shape[1]).permute(3, 2, 0, 1)
                value = value.contiguous(memory_format=torch.channels_last)
            elif name.endswith("weight"):
                value = value.T.contiguous()
            if "." in name:
                self.weights[name.split(".", 1)[1].replace(".", "/")] = nn.Parameter(value)

    def layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}/weight"], self.weights[f"{name}/bias"]

    def linear(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, *self.layer(name))

    def film(self, name: str, x: Tensor, embedding: Tensor) -> Tensor:
        scale, shift = self.linear(name, embedding)[:, None, None].chunk(2, -1)
        return torch.addcmul(shift, x, 1 + scale)

    def conv_block(self, name: str, x: Tensor, embedding: Tensor) -> Tensor:
        x = F.group_norm(x.permute(0, 3, 1, 2), 8).permute(0, 2, 3, 1)
        x = F.silu(self.film(f"{name}/film", x, embedding)).permute(0, 3, 1, 2)
        return F.conv2d(x, *self.layer(f"{name}/conv"), padding=1).permute(0, 2, 3, 1)

    def level(self, index: int, x: Tensor, embedding: Tensor) -> Tensor:
        name, depth = f"levels/{index}", self.recipe["depth"]
        for block in range(2 * depth):
            if block == depth and index + 1 < len(self.recipe["hidden"]):
                coarse = self.linear(f"{name}/step/down", to_squares(x, 2))
                coarse = self.linear(f"{name}/step/up", self.level(index + 1, coarse, embedding))
                x = x + from_squares(coarse, 2, x.shape[1], x.shape[2])
            x = x + self.conv_block(f"{name}/blocks/{block}", x, embedding)
        return x

    def transformer(self, x: Tensor, embedding: Tensor) -> Tensor:
        def normed(name: str, x: Tensor) -> Tensor:
            return self.film(name, F.layer_norm(x, x.shape[-1:]), embedding)

        def gated(name: str, x: Tensor, branch: Tensor) -> Tensor:
            return torch.addcmul(x, self.linear(name, embedding)[:, None, None], branch)

        for name in (f"blocks/{index}" for index in range(len(self.recipe["hidden"]))):
            joined = self.linear(f"{name}/qkv", normed(f"{name}/for_attention/film", x))
            heads = joined.reshape(len(x), -1, 3, x.shape[-1] // 32, 32).permute(2, 0, 3, 1, 4)
            mixed = F.scaled_dot_product_attention(*heads.unbind()).transpose(1, 2).reshape(x.shape)
            x = gated(f"{name}/for_attention/gate", x, self.linear(f"{name}/mix", mixed))
            wide = F.silu(self.linear(f"{name}/mlp/0", normed(f"{name}/for_mlp/film", x)))
            x = gated(f"{name}/for_mlp/gate", x, self.linear(f"{name}/mlp/1", wide))
        return self.linear("head", normed("film", x))

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        """The velocity of flat, standardised images without a condition, at times of [n, 1]."""
        waves = [wave(k * math.pi * t) for k in (1, 2, 4) for wave in (torch.sin, torch.cos)]
        query = torch.cat([4 * t - 2, 0.1 / (1.04 - t), *waves], 1)
        query = F.pad(query, (0, self.layer("edges/embedding/0")[0].shape[1] - query.shape[1]))
        embedding = F.silu(self.linear("edges/embedding/0", query))
        embedding = F.silu(self.linear("edges/embedding/1", embedding))

        patches = to_squares(x.reshape(-1, *self.image), self.recipe["patch"])
        count, height, width, _ = patches.shape
        rows, columns = (places(side, x.device) for side in (height, width))
        inputs = [patches, rows[:, None].expand(count, -1, width, -1)]
        h = self.linear(
            "edges/stem", torch.cat([*inputs, columns.expand(count, height, -1, -1)], 3)
        )
        if self.recipe["model"] == "unet":
            h = self.conv_block("head", self.level(0, h, embedding), embedding)
        else:
            h = self.transformer(h, embedding)
        h = from_squares(h, self.recipe["patch"], *self.image[:2]).flatten(1)
        variance = t**2 + (1 - t) ** 2
        correction = h + self.linear("edges/skip", embedding) * x
        return (2 * t - 1) / variance * x + correction / variance.sqrt()


def places(side: int, device: torch.device) -> Tensor:
    middles = (torch.arange(side, device=device) + 0.5) / side
    return torch.cos(math.pi * middles[:, None] * torch.arange(1, 7, device=device))


def to_squares(x: Tensor, side: int) -> Tensor:
    if x.shape[1] % side or x.shape[2] % side:
        x = F.pad(x, (0, 0, 0, -x.shape[2] % side, 0, -x.shape[1] % side))
    return x.unflatten(2, (-1, side)).unflatten(1, (-1, side)).transpose(2, 3).flatten(3)


def from_squares(x: Tensor, side: int, height: int, width: int) -> Tensor:
    x = x.unflatten(3, (side, side, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2)
    return x[:, :height, :width]


def time_conv(device: str) -> dict[str, float]:
    """Four 3x3 convolutions with GroupNorm and SiLU, on 64 images of 28x28."""
    blocks = [(nn.Conv2d(n, 32, 3, padding=1), nn.GroupNorm(8, 32), nn.SiLU()) for n in (1, 32, 32)]
    net = nn.Sequential(*[m for block in blocks for m in block], nn.Conv2d(32, 1, 3, padding=1))
    x = torch.randn(64, 1, 28, 28, device=device)

    def step(adam: torch.optim.Optimizer) -> None:
        descend(adam, (net(x) - x).square().mean())

    times = []
    for layout in (torch.contiguous_format, torch.channels_last):
        net.to(device, memory_format=layout)
        times.append(median_seconds(partial(step, torch.optim.Adam(net.parameters())), 2, device))
    return {"train_ms": 1e3 * min(times)}


def time_step(device: str, run: Path) -> dict[str, dict[str, float]]:
    net = Twin(run).to(device)
    data = torch.randn(net.recipe["batch_size"], math.prod(net.image), device=device)
    chunks = (1024, 4096) if device == "cuda" else (32, 64, 256)
    return time_modes(net, net, lambda: data, chunks, device)


def check(run: Path, noise: Path, samples: Path) -> dict[str, float]:
    net = Twin(run)
    scale = net.codec["columns"][0]
    x = euler(net, torch.tensor(np.load(noise)).float().flatten(1), 2)
    pixels = (scale["center"] + scale["scale"] * x).clamp(*scale["range"]).numpy()
    return {"difference": float(np.abs(pixels - np.load(samples).reshape(pixels.shape)).max())}


def make(folder: Path) -> dict[str, float]:
    rng = np.random.default_rng(0)
    np.save(folder / "images.npy", rng.random((1000, 28, 28), np.float32).cumsum(1) / 28)
    np.save(folder / "noise.npy", rng.standard_normal((16, 784), np.float32))
    return {}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["conv", device]:
            print(json.dumps(time_conv(device)))
        case ["step", device, run]:
            print(json.dumps(time_step(device, Path(run))))
        case ["check", *files]:
            print(json.dumps(check(*map(Path, files))))
        case ["make", folder]:
            print(json.dumps(make(Path(folder))))
        case _:
            sys.exit(__doc__)
