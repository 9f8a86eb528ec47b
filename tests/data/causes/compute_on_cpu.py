"""Assigns embeddings softly to cluster centres."""

import sys

import torch
from scipy.spatial.distance import cdist
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, CENTRES = 4096, 512


def main():
    layers = []
    for _ in range(20):
        layers += [nn.Linear(4096, 4096, device="cuda"), nn.GELU()]
    model = nn.Sequential(*layers, nn.Linear(4096, 64, device="cuda")).bfloat16().requires_grad_(False)
    x = torch.randn(4, BATCH, 4096, device="cuda", dtype=torch.bfloat16)
    centres = torch.randn(CENTRES, 64, device="cuda")
    usage = torch.zeros(CENTRES, device="cuda")

    def step(i):
        embeddings = model(x[i % 4]).float()
        if FIXED:
            distances = torch.cdist(embeddings, centres)
        else:
            on_host = cdist(embeddings.cpu().numpy(), centres.cpu().numpy())  # CAUSE
            distances = torch.from_numpy(on_host).cuda().float()
        usage.add_((-distances).softmax(1).sum(0))

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
