"""Tunes the head of a deep Q-network against a target network."""

import copy
import sys

import torch
from timing import measure
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
BATCH, WIDTH = 6144, 2048


def block():
    norm, linear = nn.LayerNorm(WIDTH, device="cuda"), nn.Linear(WIDTH, WIDTH, device="cuda")
    return nn.Sequential(norm, linear, nn.GELU(), nn.Dropout(0.1)).requires_grad_(False)


def main():
    model = nn.Sequential(*[block() for _ in range(40)], nn.Linear(WIDTH, 64, device="cuda")).bfloat16().eval()
    head = list(model[-1].parameters())
    states, next_states = torch.randn(2, BATCH, WIDTH, device="cuda", dtype=torch.bfloat16)
    actions = torch.randint(0, 64, (BATCH, 1), device="cuda")
    rewards = torch.randn(BATCH, 1, device="cuda")
    if FIXED:
        kept = copy.deepcopy(model)
        kept_params, params = list(kept.parameters()), list(model.parameters())

    def step(i):
        with torch.no_grad():
            if FIXED:
                torch._foreach_copy_(kept_params, params)
                target = kept
            else:
                target = copy.deepcopy(model)  # CAUSE
            goal = rewards + 0.9 * target(next_states).float().amax(1, keepdim=True)
        loss = nn.functional.smooth_l1_loss(model(states).float().gather(1, actions), goal)
        grads = torch.autograd.grad(loss, head)
        with torch.no_grad():
            torch._foreach_add_(head, grads, alpha=-1e-4)

    measure(step, BATCH, torch.cuda.synchronize)


if __name__ == "__main__":
    main()
