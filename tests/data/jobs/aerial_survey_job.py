"""Land-cover inference over the frames of a drone survey."""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

BATCH, SIDE = 16, 384


def make_survey(folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    paths = [folder / f"frame_{i}.jpg" for i in range(6)]
    for path in paths:
        terrain = Image.fromarray(rng.integers(0, 256, (256, 256, 3), dtype=np.uint8))
        terrain.resize((1536, 1536), Image.Resampling.BILINEAR).save(path, quality=92)
    return paths


def load(path: Path) -> np.ndarray:
    with Image.open(path) as frame:
        small = frame.resize((SIDE, SIDE), Image.Resampling.LANCZOS)  # CAUSE
    return np.asarray(small)


@torch.inference_mode()
def forest_share(model: nn.Module, frames: list[np.ndarray]) -> float:
    pixels = torch.from_numpy(np.stack(frames)).cuda().permute(0, 3, 1, 2).half() / 255
    share = (model(pixels).argmax(dim=1) == 1).float().mean()
    return share.item()  # WAITS


def main(folder: Path) -> None:
    paths = make_survey(folder)
    trunk = [m for _ in range(20) for m in (nn.Conv2d(256, 256, 3, padding=1), nn.ReLU())]
    model = nn.Sequential(nn.Conv2d(3, 256, 4, stride=4), *trunk, nn.Conv2d(256, 8, 1))
    model = model.cuda().half().to(memory_format=torch.channels_last).eval()
    with ThreadPoolExecutor(max_workers=4) as pool:
        forest_share(model, list(pool.map(load, random.choices(paths, k=BATCH))))
        start, shares = time.perf_counter(), []
        while time.perf_counter() - start < 4.0:
            frames = list(pool.map(load, random.choices(paths, k=BATCH)))
            shares.append(forest_share(model, frames))
        print(f"{len(shares) * BATCH / (time.perf_counter() - start):.1f} frames/s, forest {np.mean(shares):.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as survey:
        main(Path(survey))
