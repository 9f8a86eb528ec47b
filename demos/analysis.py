"""A single-cell style analysis of made-up counts: the demo `analysis`."""

import numpy as np
import torch
from steps import mark

CELLS, GENES, COMPONENTS, CLUSTERS = 400_000, 4_000, 50, 200

mark("load")
rng = np.random.default_rng(0)
counts = torch.cat(
    [torch.from_numpy(rng.integers(0, 20, (CELLS // 20, GENES), dtype=np.int16)).cuda() for _ in range(20)]
)

mark("normalise")
values = counts.float()
del counts
for _ in range(60):
    values = torch.log1p(values.abs() / values.abs().sum(1, keepdim=True) * 1e4)
    values = (values - values.mean(0)) / values.std(0)
torch.cuda.empty_cache()

mark("pca")
basis, scale, _ = torch.svd_lowrank(values, q=512, niter=20)
points = (basis[:, :COMPONENTS] * scale[:COMPONENTS]).contiguous()
del values, basis
torch.cuda.empty_cache()

mark("neighbours")
neighbours = torch.cat([torch.cdist(block, points).topk(15, largest=False).indices for block in points.split(10_000)])
torch.cuda.empty_cache()

mark("clustering")
centres = points[:CLUSTERS].clone()
for _ in range(4):
    mark("--begin restart")
    for _ in range(800):
        nearest = torch.cdist(points, centres).argmin(1)
        sizes = torch.bincount(nearest, minlength=CLUSTERS).clamp(min=1)
        centres = torch.zeros_like(centres).index_add_(0, nearest, points) / sizes[:, None]
    mark("--end")
print(len(neighbours), "cells in", len(centres), "clusters")
