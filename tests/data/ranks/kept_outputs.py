"""Keeps the output of each iteration on the GPU, until that is full."""

import torch

weights = torch.randn(8192, 8192, device="cuda")
outputs = []
while True:
    outputs.append(weights @ weights)  # CAUSE
    last = outputs[-1][0, 0].item()
