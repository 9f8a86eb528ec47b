"""Classify satellite chips and emit one JSON record for each."""

import json
import time

import cv2
import numpy as np
import torch
import torchvision

BATCH = 512
cv2.setNumThreads(1)
torch.set_grad_enabled(False)
chips = np.random.default_rng(0).integers(0, 256, (BATCH, 96, 96, 3), dtype=np.uint8)
with torch.device("cuda"):
    model = torchvision.models.resnet50(num_classes=10, zero_init_residual=True)
model = model.eval().half().to(memory_format=torch.channels_last)


class Slot:
    def __init__(self) -> None:
        self.pixels = torch.empty(BATCH, 64, 64, 3, dtype=torch.uint8, pin_memory=True)
        self.scores = torch.empty(BATCH, 10, dtype=torch.float32, pin_memory=True)
        self.ready = torch.cuda.Event()

    def submit(self) -> None:
        staging = self.pixels.numpy()
        for i, chip in enumerate(chips):
            staging[i] = cv2.resize(chip, (64, 64), interpolation=cv2.INTER_LINEAR)
        images = self.pixels.cuda(non_blocking=True).permute(0, 3, 1, 2).half() / 255
        logits = model(torch.nn.functional.interpolate(images, size=256, mode="bilinear"))
        self.scores.copy_(logits.float().softmax(dim=1), non_blocking=True)
        self.ready.record()

    def collect(self) -> list[str]:
        self.ready.synchronize()  # WAITS
        return [json.dumps({"chip": i, "scores": row}) for i, row in enumerate(self.scores.tolist())]


current, upcoming = Slot(), Slot()
current.submit()
current.collect()
records, start = 0, time.monotonic()
current.submit()
while time.monotonic() - start < 4:
    upcoming.submit()
    records += len(current.collect())
    current, upcoming = upcoming, current
records += len(current.collect())
print(f"{records / (time.monotonic() - start):.0f} chips/s")
