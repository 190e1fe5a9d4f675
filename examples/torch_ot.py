"""Flow matching in PyTorch, with flowfm's optimal transport for one changed line.

python examples/torch_ot.py

It learns a ring twice. Matched pairs give straighter paths, so a single Euler step lands nearer.
"""

import torch
from torch import Tensor, nn

import flowfm

RADIUS = 3


def ring(count: int) -> Tensor:
    angle = 2 * torch.pi * torch.rand(count)
    return RADIUS * torch.stack([angle.cos(), angle.sin()], 1)


def train(is_matched: bool) -> nn.Module:
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(3, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 2))
    optimizer = torch.optim.Adam(net.parameters(), 3e-3)
    for _ in range(2000):
        data = ring(256)
        noise = torch.randn_like(data)
        if is_matched:
            noise = noise[flowfm.optimal_transport(noise, data)]  # the changed line
        t = torch.rand(len(data), 1)
        velocity = net(torch.cat([t * data + (1 - t) * noise, t], 1))
        optimizer.zero_grad()
        (velocity - (data - noise)).square().mean().backward()
        optimizer.step()
    return net


if __name__ == "__main__":
    for name, is_matched in {"independent pairs": False, "optimal transport": True}.items():
        net = train(is_matched)
        noise = torch.randn(5000, 2)
        samples = noise + net(nn.functional.pad(noise, (0, 1))).detach()
        error = (samples.norm(dim=1) - RADIUS).abs().mean()
        print(f"{name}: one step lands {error:.2f} from the ring")
