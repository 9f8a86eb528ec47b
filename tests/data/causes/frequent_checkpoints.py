"""Trains an autoencoder and saves checkpoints."""

import sys
import tempfile
import time

import torch
from timing import SECONDS
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, WIDTH = 24576, 2048


def train_step(model, x):
    params = list(model.parameters())
    grads = torch.autograd.grad(nn.functional.mse_loss(model(x), x), params)
    with torch.no_grad():
        torch._foreach_add_(params, grads, alpha=-1e-2)


def main():
    layers = []
    for _ in range(6):
        layers += [nn.Linear(WIDTH, WIDTH, device="cuda"), nn.GELU()]
    model = nn.Sequential(*layers[:-1]).bfloat16()
    x = torch.randn(4, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    train_step(model, x[0])
    torch.cuda.synchronize()
    with tempfile.TemporaryDirectory() as folder:
        start, step = time.perf_counter(), 0
        while time.perf_counter() - start < SECONDS:
            train_step(model, x[step % 4])
            step += 1
            if not FIXED or step % 500 == 0:
                torch.save({"step": step, "model": model.state_dict()}, f"{folder}/last.pt")  # CAUSE
        torch.cuda.synchronize()
        print(f"rate {step * BATCH / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
