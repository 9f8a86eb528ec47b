"""Computes the gradients of a wide convolutional classifier."""

import sys

import torch
import torch.nn.functional as F
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, SIDE = 64, 32
WIDTHS = (64, 512, 512, 512, 512, 512, 512, 64)

layers = []
for inputs, outputs in zip(WIDTHS, WIDTHS[1:], strict=False):
    layers += [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False, device="cuda"), nn.ReLU(inplace=True)]
model = nn.Sequential(*layers[:-1]).to(memory_format=torch.channels_last)
images = torch.randn(BATCH, WIDTHS[0], SIDE, SIDE, device="cuda").to(memory_format=torch.channels_last)
labels = torch.randint(WIDTHS[-1], (BATCH,), device="cuda")


def step(i):
    model.zero_grad()
    with torch.autocast("cuda", dtype=torch.bfloat16, enabled=FIXED):  # CAUSE
        loss = F.cross_entropy(model(images).mean((2, 3)), labels)  # CAUSE
    loss.backward()  # CAUSE
    if i % 5 == 0:
        loss.item()


measure(step, BATCH, torch.cuda.synchronize)
