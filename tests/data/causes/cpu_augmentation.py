"""Embeds randomly augmented views of a batch of images."""

import sys

import torch
from timing import measure
from torch import nn
from torchvision.transforms import v2

FIXED = sys.argv[1:] == ["fixed"]
BATCH = 16


def build_model():
    layers = [nn.Linear(768, 4096, device="cuda")]
    for _ in range(28):
        layers += [nn.GELU(), nn.Linear(4096, 4096, device="cuda")]
    return nn.Sequential(*layers).bfloat16().requires_grad_(False)


def main():
    model = build_model()
    images = torch.randint(0, 256, (BATCH, 3, 256, 256), dtype=torch.uint8).pin_memory()
    augment = v2.Compose(
        [v2.ToDtype(torch.float32, scale=True), v2.ColorJitter(0.4, 0.4, 0.4, 0.1), v2.GaussianBlur(9)]
    )

    def step(i):
        if FIXED:
            views = augment(images.cuda(non_blocking=True))
        else:
            views = augment(images).cuda(non_blocking=True)  # CAUSE
        patches = nn.functional.pixel_unshuffle(views.bfloat16(), 16).flatten(2).transpose(1, 2)
        model(patches.contiguous())

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
