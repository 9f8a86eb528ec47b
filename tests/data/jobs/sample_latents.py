"""Draw latents from a flow-matching model and pack them into shards."""

import gc
import time
import zlib

import torch
from torch import nn

BATCH, DIM, STEPS = 16384, 32, 56


class Sampler:
    def __init__(self) -> None:
        with torch.device("cuda"):
            self.field = nn.Sequential(
                nn.Linear(DIM, 4096),
                nn.SiLU(),
                nn.Linear(4096, 4096),
                nn.SiLU(),
                nn.Linear(4096, 4096),
                nn.SiLU(),
                nn.Linear(4096, DIM),
            ).half()

    @torch.no_grad()
    def draw(self) -> torch.Tensor:
        x = torch.randn(BATCH, DIM, device="cuda", dtype=torch.float16)
        for _ in range(STEPS):
            x = torch.add(x, self.field(x), alpha=1 / STEPS)
        return x


def main() -> None:
    manifest = [{"id": i, "tags": ["train", i % 97]} for i in range(200_000)]
    sampler = Sampler()
    previous = sampler.draw().cpu()  # WAITS
    shards, start = [], time.perf_counter()
    while time.perf_counter() - start < 4:
        latents = sampler.draw()
        shards.append(zlib.compress(previous.numpy().tobytes(), 4))
        manifest[len(shards)]["bytes"] = len(shards[-1])
        previous = latents.cpu()  # WAITS
        del latents
        gc.collect()  # CAUSE
    print(f"{BATCH * len(shards) / (time.perf_counter() - start):.0f} latents/s")


if __name__ == "__main__":
    main()
