"""Summarises long sensor sequences with an LSTM."""

import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
STEPS, BATCH, FEATURES, HIDDEN = 512, 256, 128, 512


def main():
    kind = nn.LSTM if FIXED else nn.LSTMCell
    lstm = kind(FEATURES, HIDDEN, device="cuda", dtype=torch.float16)
    x = torch.randn(4, STEPS, BATCH, FEATURES, device="cuda", dtype=torch.float16)

    @torch.no_grad()
    def step(i):
        if FIXED:
            return lstm(x[i % 4])[0]
        state, outputs = None, []
        for reading in x[i % 4]:  # CAUSE
            state = lstm(reading, state)  # CAUSE
            outputs.append(state[0])
        return torch.stack(outputs)

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
