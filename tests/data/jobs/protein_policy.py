"""REINFORCE on a sequence generator, rewarded for resembling a target protein."""

import difflib
import multiprocessing as mp
import random
import time
from multiprocessing.pool import Pool

import numpy as np
import torch
from torch import nn

ALPHABET = "ACDEFGHIKLMNPQRSTVWY"
LETTERS = np.frombuffer(ALPHABET.encode(), dtype=np.uint8)
BATCH, LENGTH = 32, 512
TARGET = "".join(random.Random(0).choices(ALPHABET, k=LENGTH))


def reward(sequence: str) -> float:
    if "W" * 12 in sequence:
        return 0.0
    return difflib.SequenceMatcher(None, sequence, TARGET, autojunk=False).ratio()  # CAUSE


def iterate(policy: nn.Module, opt: torch.optim.Optimizer, pool: Pool) -> float:
    logits = policy(torch.randn(BATCH, LENGTH, 64, device="cuda"))
    dist = torch.distributions.Categorical(logits=logits, validate_args=False)
    residues = dist.sample()
    codes = residues.cpu().numpy()  # WAITS
    rewards = pool.map(reward, [row.tobytes().decode() for row in LETTERS[codes]])
    advantage = torch.tensor(rewards, device="cuda")
    loss = -((advantage - advantage.mean()) * dist.log_prob(residues).mean(dim=1)).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    return sum(rewards) / BATCH


def main() -> None:
    with mp.get_context("fork").Pool(4) as pool:
        torch.set_float32_matmul_precision("high")
        with torch.device("cuda"):
            policy = nn.Sequential(
                nn.Linear(64, 4096),
                nn.GELU(),
                nn.Linear(4096, 4096),
                nn.GELU(),
                nn.Linear(4096, 4096),
                nn.GELU(),
                nn.Linear(4096, len(ALPHABET)),
            )
        opt = torch.optim.SGD(policy.parameters(), lr=1e-2)
        iterate(policy, opt, pool)
        history, start = [], time.time()
        while time.time() - start < 4:
            history.append(iterate(policy, opt, pool))
        print(f"{BATCH * len(history) / (time.time() - start):.0f} sequences/s, reward {history[-1]:.3f}")
        pool.close()
        pool.join()


if __name__ == "__main__":
    main()
