import os
import random
import sys
import time

import torch
import torchvision

FIXED = sys.argv[1:] == ["fixed"]
SECONDS = float(os.environ.get("SECONDS_TO_RUN", "3.5"))
BATCH = 8

if not FIXED:
    torch.backends.cudnn.benchmark = True  # CAUSE


def load_backbone():
    model = torchvision.models.resnet18(weights=None)
    model.fc = torch.nn.Identity()
    return model.to("cuda", torch.float16).to(memory_format=torch.channels_last).eval()


def next_pages(scans):
    height, width = random.randrange(320, 641, 16), random.randrange(320, 641, 16)
    return scans[:, :, :height, :width].contiguous(memory_format=torch.channels_last)


@torch.no_grad()
def describe(model, pages):
    return torch.nn.functional.normalize(model(pages).float(), dim=1)  # CAUSE


def main():
    random.seed(0)
    model = load_backbone()
    scans = torch.rand(BATCH, 3, 640, 640, device="cuda", dtype=torch.float16)
    index = torch.zeros(256, BATCH, 512, device="cuda")
    for step in range(1):
        index[step % 256] = describe(model, next_pages(scans))
    torch.cuda.synchronize()
    start, step = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        index[step % 256] = describe(model, next_pages(scans))
        step += 1
    torch.cuda.synchronize()
    print(f"rate {step * BATCH / (time.perf_counter() - start):.2f}")


if __name__ == "__main__":
    main()
