"""Encodes token sequences of varying length with a compiled block."""

import random
import sys

import torch
import torch._dynamo
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, LONGEST, WIDTH, HIDDEN = 8, 1024, 2048, 8192


@torch.compile(backend="aot_eager", dynamic=False)  # CAUSE
def block(x, up, down):
    return x + nn.functional.gelu(x @ up) @ down


def main():
    torch._dynamo.config.recompile_limit = 4096
    torch._dynamo.config.accumulated_recompile_limit = 4096
    random.seed(0)
    embedding = torch.randn(4096, WIDTH, device="cuda", dtype=torch.bfloat16)
    ups = [0.01 * torch.randn(WIDTH, HIDDEN, device="cuda", dtype=torch.bfloat16) for _ in range(6)]
    downs = [0.01 * torch.randn(HIDDEN, WIDTH, device="cuda", dtype=torch.bfloat16) for _ in range(6)]

    def step(i):
        length = random.randint(LONGEST // 2, LONGEST)
        tokens = torch.randint(1, 4096, (BATCH, length), device="cuda")
        if FIXED:
            tokens = nn.functional.pad(tokens, (0, LONGEST - length))
        x = embedding[tokens]
        for up, down in zip(ups, downs, strict=False):
            x = block(x, up, down)  # CAUSE
        return x[:, :length]

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
