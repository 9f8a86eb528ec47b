"""Embeds random walks that a pool of processes prepares."""

import multiprocessing
import sys
import time

import numpy as np
import torch
from timing import SECONDS
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
WORKERS, ROWS = 4, 1024
FORK = multiprocessing.get_context("fork")


def prepare(seed):
    return np.random.default_rng(seed).integers(-1, 2, (ROWS, 64), dtype=np.int8).cumsum(1, dtype=np.int8)


def main():
    kept_pool = FORK.Pool(WORKERS) if FIXED else None
    layers = [nn.Linear(64, 4096, device="cuda")]
    for _ in range(24):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    model = nn.Sequential(*layers).bfloat16().requires_grad_(False)
    model(torch.from_numpy(np.concatenate([prepare(seed) for seed in range(WORKERS)])).cuda().bfloat16())
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        seeds = range(count, count + WORKERS)
        if FIXED:
            parts = kept_pool.map(prepare, seeds)
        else:
            with FORK.Pool(WORKERS) as pool:  # CAUSE
                parts = pool.map(prepare, seeds)
        model(torch.from_numpy(np.concatenate(parts)).cuda().bfloat16())
        count += WORKERS * ROWS
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)
    if FIXED:
        kept_pool.terminate()


if __name__ == "__main__":
    main()
