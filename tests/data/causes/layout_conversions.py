"""Computes the gradients of a convolutional classifier under fp16 autocast."""

import sys

import torch
import torch.nn.functional as F
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, CHANNELS, SIDE = 64, 64, 128

layers = []
for stride in (1, 1, 1, 1, 1, 1, 2, 2):
    convolution = nn.Conv2d(CHANNELS, CHANNELS, 3, stride, padding=1, bias=False)
    layers += [convolution, nn.BatchNorm2d(CHANNELS), nn.ReLU(inplace=True)]
model = nn.Sequential(*layers).cuda()  # CAUSE
images = torch.randn(BATCH, CHANNELS, SIDE, SIDE, device="cuda", dtype=torch.float16)  # CAUSE
labels = torch.randint(CHANNELS, (BATCH,), device="cuda")
if FIXED:
    model = model.to(memory_format=torch.channels_last)
    images = images.to(memory_format=torch.channels_last)


def step(i):
    model.zero_grad()
    with torch.autocast("cuda", dtype=torch.float16):
        loss = F.cross_entropy(model(images).mean((2, 3)), labels)  # CAUSE
    (loss * 1024).backward()
    if i % 5 == 0:
        loss.item()


measure(step, BATCH, torch.cuda.synchronize)
