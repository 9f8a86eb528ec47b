"""Embeds the pixel rows of JPEG photographs."""

import io
import sys
import time

import numpy as np
import torch
from PIL import Image
from timing import SECONDS
from torch import nn
from torch.utils.data import DataLoader

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 16


def decode(jpegs):
    images = [Image.open(io.BytesIO(jpeg)).resize((256, 256), Image.Resampling.BILINEAR) for jpeg in jpegs]  # CAUSE
    return torch.from_numpy(np.stack([np.asarray(image) for image in images]))


def main():
    file = io.BytesIO()
    Image.fromarray(np.random.randint(0, 256, (60, 80, 3), dtype=np.uint8)).resize((640, 480)).save(file, "JPEG")
    jpegs = [file.getvalue()] * 500_000
    if FIXED:
        batches = iter(DataLoader(jpegs, batch_size=BATCH, num_workers=12, collate_fn=decode, pin_memory=True))
    else:
        batches = (decode(jpegs[n : n + BATCH]) for n in range(0, len(jpegs), BATCH))  # CAUSE
    layers = [nn.Linear(768, 4096, device="cuda")]
    for _ in range(32):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    model = nn.Sequential(*layers).bfloat16().requires_grad_(False)
    model(next(batches).cuda().flatten(2).bfloat16() / 255)
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    for images in batches:
        model(images.cuda(non_blocking=True).flatten(2).bfloat16() / 255)
        count += BATCH
        if time.perf_counter() - start > SECONDS:
            break
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
