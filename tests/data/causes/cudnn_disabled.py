"""Extracts features from images with a convolutional network."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, CHANNELS, SIDE = 128, 128, 56
ON_GPU = {"device": "cuda", "dtype": torch.float16}

if not FIXED:
    torch.backends.cudnn.enabled = False  # CAUSE

layers = []
for _ in range(6):
    layers += [nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1, bias=False, **ON_GPU), nn.ReLU(inplace=True)]
model = nn.Sequential(*layers).to(memory_format=torch.channels_last)
images = torch.randn(BATCH, CHANNELS, SIDE, SIDE, **ON_GPU).to(memory_format=torch.channels_last)


@torch.no_grad()
def step(i):
    features = model(images)  # CAUSE
    if i % 5 == 0:
        features.mean().item()


measure(step, BATCH, torch.cuda.synchronize)
