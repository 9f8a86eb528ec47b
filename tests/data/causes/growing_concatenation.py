"""Projects batches of features, and gathers the results in one tensor."""

import sys

import torch
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
PIECES, ROWS, FEATURES, WIDTH = 200, 2048, 8192, 1024
POOL_BYTES = 8 << 30
ON_GPU = {"device": "cuda", "dtype": torch.bfloat16}

batches = torch.randn(8, ROWS, FEATURES, **ON_GPU).unbind(0)
projection = torch.randn(FEATURES, WIDTH, **ON_GPU)
allocator_pool = torch.empty(POOL_BYTES, device="cuda", dtype=torch.uint8)
del allocator_pool


def project_all():
    if FIXED:
        pieces = []
        for n in range(PIECES):
            pieces.append(batches[n % 8] @ projection)
        return torch.cat(pieces)
    out = torch.empty(0, WIDTH, **ON_GPU)
    for n in range(PIECES):
        new = batches[n % 8] @ projection
        out = torch.cat([out, new])  # CAUSE
    return out


def step(i):
    project_all()[-1, 0].item()


measure(step, PIECES * ROWS, torch.cuda.synchronize)
