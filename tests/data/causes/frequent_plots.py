"""Rolls a learned simulator forward and plots its state."""

import sys
import tempfile

import matplotlib.pyplot as plt
import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
CELLS = 8192
PLOT_EVERY = 2000 if FIXED else 3


def build_model():
    layers = [nn.Linear(4096, 4096, device="cuda")]
    for _ in range(8):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def save_plot(values, step, path):
    figure, axes = plt.subplots(figsize=(10, 5))
    axes.plot(values)
    axes.set(title=f"State at step {step}", xlabel="cell", ylabel="value")
    figure.savefig(path)  # CAUSE
    plt.close(figure)


def main():
    plt.switch_backend("agg")
    model = build_model()
    state = torch.randn(CELLS, 4096, device="cuda", dtype=torch.bfloat16)
    with tempfile.TemporaryDirectory() as folder:

        def step(i):
            state.lerp_(model(state), 0.01)
            if i % PLOT_EVERY == 0:
                save_plot(state[:256, 0].float().cpu().numpy(), i, f"{folder}/state.png")  # CAUSE

        measure(step, CELLS, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
