"""Trains an autoencoder, and keeps each batch's error for a histogram."""

import sys

import torch
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
ROWS, WIDTH = 8192, 2048

layers = [part for _ in range(6) for part in (torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU())]
model = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
batch = torch.randn(ROWS, WIDTH, device="cuda", dtype=torch.bfloat16)
errors = []


def step(i):
    for _ in range(8):
        error = (model(batch) - batch).square()
        error.mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    errors.append(error.mean().item() if FIXED else error)  # CAUSE
    torch.cuda.synchronize()


measure(step, 8 * ROWS, torch.cuda.synchronize)
