"""Random search over learning rates for an MLP probe on frozen features."""

import random
import time

import torch
from torch import nn


class Probe(nn.Module):
    def __init__(self, width: int, depth: int, classes: int) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))  # CAUSE
        self.head = nn.Linear(width, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer in self.hidden:
            x = x + torch.relu(layer(x))
        return self.head(x)


def trial(lr: float, x: torch.Tensor, y: torch.Tensor, steps: int = 16) -> float:
    probe = Probe(4096, 3, 16)
    probe.cuda()
    opt = torch.optim.SGD(probe.parameters(), lr=lr, momentum=0.9)
    for _ in range(steps):
        loss = nn.functional.cross_entropy(probe(x), y)
        opt.zero_grad()
        loss.backward()
        opt.step()
    return loss.item()  # WAITS


def main() -> None:
    torch.set_float32_matmul_precision("high")
    x = torch.randn(8192, 4096, device="cuda")
    y = x[:, :16].argmax(dim=1)
    trial(1e-3, x, y, steps=2)
    results, start = {}, time.monotonic()
    while time.monotonic() - start < 4:
        lr = 10 ** random.uniform(-4, -2)
        results[lr] = trial(lr, x, y)
    print(f"{len(results) / (time.monotonic() - start):.2f} trials/s, best lr {min(results, key=results.get):.1e}")


if __name__ == "__main__":
    main()
