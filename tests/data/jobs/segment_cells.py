"""Foreground segmentation of fluorescence tiles."""

import time

import numpy as np
import torch
from scipy import ndimage
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Tiles(Dataset):
    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        images = self.rng.random((64, 256, 256), dtype=np.float32)
        self.pairs = np.stack([images, (images > 0.6).astype(np.float32)], axis=1)

    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        pair = self.pairs[index % len(self.pairs)]
        angle = self.rng.uniform(5, 85)
        pair = ndimage.rotate(pair, angle, axes=(1, 2), reshape=False, mode="reflect")  # CAUSE
        image = pair[:1] * self.rng.uniform(0.8, 1.2)
        return torch.from_numpy(image).float(), torch.from_numpy(pair[1:] > 0.5)


def block(cin: int, cout: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(cin, cout, 3, padding=1, bias=False), nn.BatchNorm2d(cout), nn.ReLU(True))


def main() -> None:
    net = nn.Sequential(block(1, 64), *[block(64, 64) for _ in range(6)], nn.Conv2d(64, 1, 1)).cuda()
    opt = torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9)
    losses, start = [], float("inf")
    for step, (image, mask) in enumerate(DataLoader(Tiles(), batch_size=8)):
        loss = nn.functional.binary_cross_entropy_with_logits(net(image.cuda()), mask.cuda().float())
        opt.zero_grad()
        loss.backward()
        opt.step()
        losses.append(loss.item())  # WAITS
        if step == 1:
            start = time.perf_counter()
        if time.perf_counter() - start > 4:
            break
    print(f"{8 * (step - 1) / (time.perf_counter() - start):.1f} tiles/s, loss {losses[-1]:.3f}")


if __name__ == "__main__":
    main()
