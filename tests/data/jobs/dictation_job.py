"""Evaluate an acoustic model on a held-out set."""

import random
import time

import torch
from dictation_lib import ALPHABET, ErrorRate, to_text
from torch import nn

BATCH, CHARS, STRIDE = 32, 100, 16


@torch.no_grad()
def evaluate_batch(model: nn.Module, references: list[str], meter: ErrorRate) -> None:
    mels = torch.randn(BATCH, CHARS * STRIDE, 80, device="cuda", dtype=torch.bfloat16)
    best = model(mels).view(BATCH, CHARS, STRIDE, -1).mean(dim=2).argmax(dim=-1)
    predictions = best.tolist()  # WAITS
    for reference, ids in zip(references, predictions, strict=False):
        meter.add(reference, to_text(ids))


def main() -> None:
    with torch.device("cuda"):
        blocks = [m for _ in range(20) for m in (nn.Linear(2048, 2048), nn.LayerNorm(2048), nn.GELU())]
        model = nn.Sequential(nn.Linear(80, 2048), *blocks, nn.Linear(2048, len(ALPHABET))).bfloat16().eval()
    transcripts = ["".join(random.choices(ALPHABET, k=CHARS)) for _ in range(1000)]
    evaluate_batch(model, transcripts[:BATCH], ErrorRate())
    meter, clips, start = ErrorRate(), 0, time.perf_counter()
    while time.perf_counter() - start < 4.0:
        evaluate_batch(model, random.sample(transcripts, BATCH), meter)
        clips += BATCH
    print(f"{clips / (time.perf_counter() - start):.0f} clips/s, CER {meter.errors / meter.total:.3f}")


if __name__ == "__main__":
    main()
