"""Evaluate a CTC acoustic model on the dev set."""

import random
import time

import torch
from speech_scoring import ErrorRate, collapse
from torch import nn

BATCH, FRAMES, TOKENS = 16, 3840, 512


def acoustic_model() -> nn.Module:
    layers = [nn.Conv1d(80, 1024, 5, padding=2, bias=False)]
    for _ in range(8):
        layers += [nn.GELU(), nn.Conv1d(1024, 1024, 5, padding=2, bias=False)]
    return nn.Sequential(*layers, nn.Conv1d(1024, TOKENS, 1, stride=24, bias=False))


@torch.no_grad()
def transcribe(model: nn.Module) -> list[list[int]]:
    mel = torch.randn(BATCH, 80, FRAMES, device="cuda", dtype=torch.bfloat16)
    best = model(mel).argmax(dim=1)
    paths = best.tolist()  # WAITS
    return [collapse(path) for path in paths]


with torch.device("cuda"):
    net = acoustic_model().bfloat16().eval()
references = [random.choices(range(1, TOKENS), k=140) for _ in range(256)]
metric = ErrorRate()
transcribe(net)

utterances, start = 0, time.time()
while time.time() - start < 4:
    metric.update(random.sample(references, BATCH), transcribe(net))
    utterances += BATCH
print(f"{utterances / (time.time() - start):.0f} utterances/s, TER {metric.compute():.2f}")
