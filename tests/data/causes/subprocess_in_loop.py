"""Embeds batches and keeps an eye on the free disk space."""

import subprocess
import sys
import time

import torch
from timing import SECONDS
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 8192
FREE_SPACE = [sys.executable, "-c", "import shutil, tempfile; print(shutil.disk_usage(tempfile.gettempdir()).free)"]


def build_model():
    layers = [nn.Linear(512, 4096, device="cuda")]
    for _ in range(9):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    x = torch.randn(8, BATCH, 512, device="cuda", dtype=torch.bfloat16)
    stats = {}
    model(x[0])
    torch.cuda.synchronize()
    start, step = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        model(x[step % 8])
        step += 1
        if not FIXED or step % 500 == 0:
            stats["free_bytes"] = int(subprocess.run(FREE_SPACE, capture_output=True, check=True).stdout)  # CAUSE
    torch.cuda.synchronize()
    print(f"rate {step * BATCH / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
