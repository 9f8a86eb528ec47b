"""Free-running ensemble of echo-state networks."""

import argparse
import time

import torch


def rollout(state: torch.Tensor, weights: torch.Tensor, steps: int) -> torch.Tensor:
    for _ in range(steps):
        state = torch.tanh(state @ weights)  # WAITS
    return state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=4096)
    parser.add_argument("--members", type=int, default=8192)
    parser.add_argument("--radius", type=float, default=1.4)
    args = parser.parse_args()

    weights = torch.randn(args.units, args.units, device="cuda", dtype=torch.bfloat16) * args.radius / args.units**0.5
    state = torch.randn(args.members, args.units, device="cuda", dtype=torch.bfloat16)
    state = rollout(state, weights, 10)
    print(f"initial spread {state.std().item():.3f}")  # WAITS

    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < 4:
        state = rollout(state, weights, 50)
        steps += 50
    spread = state.std().item()  # WAITS
    print(f"{steps / (time.perf_counter() - start):.0f} steps/s, final spread {spread:.3f}")


if __name__ == "__main__":
    main()
