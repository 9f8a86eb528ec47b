"""Runs a deep encoder over batches of features."""

import sys

import torch
from timing import measure
from torch import nn
from torch.profiler import ProfilerActivity, profile

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 8192


def build_model():
    layers = [nn.Linear(512, 2048, device="cuda")]
    for _ in range(56):
        layers += [nn.GELU(), nn.Linear(2048, 2048, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    x = torch.randn(8, BATCH, 512, device="cuda", dtype=torch.bfloat16)
    stats = {}

    def step(i):
        if FIXED:
            model(x[i % 8])
        else:
            with profile(activities=[ProfilerActivity.CPU], record_shapes=True, with_stack=True) as prof:  # CAUSE
                model(x[i % 8])
            stats["cpu_us"] = sum(event.self_cpu_time_total for event in prof.key_averages())  # CAUSE

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
