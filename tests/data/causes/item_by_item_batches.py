"""Trains a regression model on a table of short rows."""

import sys
import time

import torch
from timing import SECONDS
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

FIXED = sys.argv[1:] == ["fixed"]
ROWS, BATCH = 65536, 8192


def train_step(model, x, y):
    params = list(model.parameters())
    grads = torch.autograd.grad(nn.functional.mse_loss(model(x.bfloat16()).float().mean(1), y), params)
    with torch.no_grad():
        torch._foreach_add_(params, grads, alpha=-1e-3)


def main():
    layers = [nn.Linear(64, 4096, device="cuda")]
    for _ in range(4):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    model = nn.Sequential(*layers).bfloat16()
    x, y = torch.randn(ROWS, 64), torch.randn(ROWS)
    if FIXED:
        x, y = x.cuda(), y.cuda()
    train_step(model, x[:BATCH].cuda(), y[:BATCH].cuda())
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        if FIXED:
            batches = ((x[rows], y[rows]) for rows in torch.randperm(ROWS, device="cuda").split(BATCH))
        else:
            batches = DataLoader(TensorDataset(x, y), batch_size=BATCH, shuffle=True)  # CAUSE
        for features, targets in batches:  # CAUSE
            train_step(model, features.cuda(), targets.cuda())
            count += BATCH
            if time.perf_counter() - start > SECONDS:
                break
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
