"""Push an ensemble of distributions through a dense Markov chain."""

import time

import torch

STATES, ENSEMBLE = 4096, 8192


def random_distributions(rows: int, sharpness: float) -> torch.Tensor:
    return torch.softmax(sharpness * torch.randn(rows, STATES, device="cuda"), dim=1).bfloat16()


def main() -> None:
    torch.manual_seed(0)
    transition = random_distributions(STATES, 6.0)
    current = random_distributions(ENSEMBLE, 3.0)
    following = torch.empty_like(current)
    for _ in range(5):
        torch.mm(current, transition, out=following)
    torch.cuda.synchronize()  # WAITS

    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < 4.0:
        torch.mm(current, transition, out=following)  # WAITS
        current, following = following, current
        steps += 1
    torch.cuda.synchronize()  # WAITS
    elapsed = time.perf_counter() - start

    stationary = current[0].cpu().float()
    print(f"{steps / elapsed:.0f} transitions/s, most likely state {int(stationary.argmax())}")


if __name__ == "__main__":
    main()
