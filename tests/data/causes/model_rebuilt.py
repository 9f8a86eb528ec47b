"""Answers scoring requests with a saved model."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, WIDTH = 98304, 1024


def build_model():
    layers = []
    for _ in range(8):
        layers += [nn.Linear(WIDTH, WIDTH), nn.GELU()]  # CAUSE
    return nn.Sequential(*layers)


def load_model(state):
    model = build_model()  # CAUSE
    model.load_state_dict(state)
    return model.cuda().bfloat16().requires_grad_(False)


def main():
    state = build_model().state_dict()
    requests = torch.randn(4, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    loaded = load_model(state) if FIXED else None

    def step(i):
        model = loaded if FIXED else load_model(state)  # CAUSE
        return model(requests[i % 4]).mean(1)

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
