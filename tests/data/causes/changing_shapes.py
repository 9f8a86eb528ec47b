"""Describes pictures of many sizes with a convolutional network."""

import random
import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
layers = []
for width in (32, 64, 96, 128, 160, 192, 224):
    layers += [nn.Conv2d(width, width + 32, 3, padding=1), nn.ReLU()]
model = nn.Sequential(*layers).to("cuda", torch.float16, memory_format=torch.channels_last).requires_grad_(False)
scans = torch.rand(4, 32, 256, 256, device="cuda", dtype=torch.float16)


def step(i):
    height, width = (256, 256) if FIXED else (random.randrange(128, 257), random.randrange(128, 257))
    return model(scans[:, :, :height, :width].contiguous(memory_format=torch.channels_last))  # CAUSE


measure(step, 4, torch.cuda.synchronize)
