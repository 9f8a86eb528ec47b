"""Draw latents from a diffusion prior and store them as shards."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

BATCH, DIM, STEPS = 16384, 64, 50


@torch.inference_mode()
def sample(net: nn.Module) -> torch.Tensor:
    x = torch.randn(BATCH, DIM, device="cuda", dtype=torch.float16)
    for _ in range(STEPS):
        x = torch.add(x, net(x), alpha=-1.0 / STEPS)
    return x


def audit(latents: np.ndarray) -> float:
    values = latents.astype(np.float64)
    low, high = np.percentile(values, [0.5, 99.5])
    return float(high - low)


def publish(latents: np.ndarray, path: Path) -> None:
    np.save(path, latents)
    subprocess.run(["gzip", "-f", str(path)], check=True)  # CAUSE


def main(out: Path) -> None:
    with torch.device("cuda"):
        hidden = [m for _ in range(5) for m in (nn.Linear(2048, 2048), nn.SiLU())]
        net = nn.Sequential(nn.Linear(DIM, 2048), *hidden, nn.Linear(2048, DIM)).half()
    latents = sample(net).cpu().numpy()  # WAITS
    spreads = [audit(latents)]
    start, shards = time.perf_counter(), 0
    while time.perf_counter() - start < 4.0:
        pending = sample(net)
        spreads.append(audit(latents))
        latents = pending.cpu().numpy()  # WAITS
        publish(latents, out / f"shard_{shards:04d}.npy")
        shards += 1
    print(f"{shards * BATCH / (time.perf_counter() - start):.0f} samples/s, spread {spreads[-1]:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as folder:
        main(Path(folder))
