"""Projects batches onto a large dictionary."""

import sys

import torch
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
atoms = torch.ones(8192, 8192, dtype=torch.bfloat16)
if FIXED:
    atoms = atoms.cuda()
batches = torch.randn(4, 16384, 8192, device="cuda", dtype=torch.bfloat16)


def step(i):
    on_gpu = atoms.to("cuda")  # CAUSE
    return (batches[i % 4] @ on_gpu).amax().item()


measure(step, 1, torch.cuda.synchronize)
