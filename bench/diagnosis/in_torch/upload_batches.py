"""Sums the channels of volumes that lie in pageable memory. With --fixed they are pinned first."""

import sys

import torch
from pacing import mark, work

PASSES = 100

mark("set-up")
volumes = torch.ones(4, 24, 1_024, 1_024)
if "--fixed" in sys.argv:
    volumes = volumes.pin_memory()
totals = torch.zeros(24, device="cuda")
totals += volumes[0].cuda().mean((1, 2))
torch.cuda.synchronize()
with work():
    for _ in range(PASSES):
        for volume in volumes:
            totals += volume.cuda(non_blocking=True).mean((1, 2))
    torch.cuda.synchronize()
print("result", totals[0].item())
