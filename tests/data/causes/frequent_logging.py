"""Trains a denoiser and logs its weights to TensorBoard."""

import sys
import tempfile

import torch
from timing import measure
from torch import nn
from torch.utils.tensorboard import SummaryWriter

FIXED = sys.argv[1:] == ["fixed"]
BATCH, WIDTH = 131072, 512


def main():
    layers = []
    for _ in range(8):
        layers += [nn.Linear(WIDTH, WIDTH, device="cuda"), nn.GELU()]
    model = nn.Sequential(*layers[:-1])
    params = list(model.parameters())
    clean = torch.randn(BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    noisy = clean + 0.1 * torch.randn_like(clean)
    with tempfile.TemporaryDirectory() as folder, SummaryWriter(folder) as writer:

        def step(i):
            with torch.autocast("cuda", dtype=torch.bfloat16):
                restored = model(noisy)
            grads = torch.autograd.grad(nn.functional.mse_loss(restored, clean), params)
            with torch.no_grad():
                torch._foreach_add_(params, grads, alpha=-1e-2)
            if not FIXED or i % 500 == 0:
                for name, param in model.named_parameters():
                    writer.add_histogram(name, param.detach(), i)  # CAUSE

        measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
