import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from torch import nn

cv2.setNumThreads(1)
camera = np.random.default_rng(0).integers(0, 256, (16, 600, 800, 3), dtype=np.uint8)


def prepare(frame: np.ndarray) -> np.ndarray:
    roi = cv2.cvtColor(frame[44:556, 144:656], cv2.COLOR_BGR2RGB)
    roi = cv2.bilateralFilter(roi, 17, 60, 60)  # CAUSE
    return cv2.flip(roi, 1)


def detector() -> nn.Module:
    layers = [nn.Conv2d(3, 64, 3, padding=1), nn.ReLU(True)]
    for _ in range(7):
        layers += [nn.Conv2d(64, 64, 3, padding=1), nn.ReLU(True)]
    net = nn.Sequential(*layers, nn.Conv2d(64, 8, 1))
    return net.cuda().half().eval().to(memory_format=torch.channels_last)


@torch.inference_mode()
def inspect(net: nn.Module, pool: ThreadPoolExecutor) -> int:
    frames = list(pool.map(prepare, camera))
    batch = torch.stack([torch.from_numpy(frame).cuda() for frame in frames])
    heat = net(batch.permute(0, 3, 1, 2).half() / 255).amax(dim=(1, 2, 3))
    rejected = (heat > 0.5).sum()
    return int(rejected)  # WAITS


if __name__ == "__main__":
    model = detector()
    with ThreadPoolExecutor(max_workers=4) as workers:
        inspect(model, workers)
        parts = rejects = 0
        start = time.perf_counter()
        while time.perf_counter() - start < 4:
            rejects += inspect(model, workers)
            parts += len(camera)
        print(f"{parts / (time.perf_counter() - start):.1f} parts/s, {rejects} rejected")
