"""Encodes long sequences with a transformer block."""

import math
import sys

import torch
import torch.nn.functional as F
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, LENGTH, HEADS, HEAD = 4, 4096, 16, 64
WIDTH = HEADS * HEAD
ON_GPU = {"device": "cuda", "dtype": torch.bfloat16}

torch.backends.cuda.enable_cudnn_sdp(False)
to_qkv = nn.Linear(WIDTH, 3 * WIDTH, **ON_GPU)
project = nn.Linear(WIDTH, WIDTH, **ON_GPU)
mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH, **ON_GPU), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH, **ON_GPU))
tokens = torch.randn(BATCH, LENGTH, WIDTH, **ON_GPU)


def attend(q, k, v):
    if FIXED:
        return F.scaled_dot_product_attention(q, k, v)
    scores = q @ k.transpose(-2, -1) / math.sqrt(HEAD)  # CAUSE
    return scores.softmax(-1) @ v  # CAUSE


@torch.no_grad()
def step(i):
    qkv = to_qkv(F.layer_norm(tokens, (WIDTH,)))
    q, k, v = qkv.view(BATCH, LENGTH, 3, HEADS, HEAD).permute(2, 0, 3, 1, 4).unbind(0)
    x = tokens + project(attend(q, k, v).transpose(1, 2).reshape(BATCH, LENGTH, WIDTH))
    x = x + mlp(F.layer_norm(x, (WIDTH,)))
    if i % 10 == 0:
        x.mean().item()


measure(step, BATCH * LENGTH, torch.cuda.synchronize)
