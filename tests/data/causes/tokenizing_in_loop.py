"""Encodes batches drawn from a fixed set of texts."""

import random
import sys
import time

import torch
from timing import SECONDS
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from torch import nn

FIXED = sys.argv[1:] == ["fixed"]
TEXTS, BATCH, LENGTH, WORDS = 384, 128, 128, 8192


def main():
    words = [f"keyword{n}" for n in range(WORDS)]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, unk_token=words[0]))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    texts = [" ".join(random.choices(words, k=LENGTH)).title() for _ in range(TEXTS)]
    tokens = torch.tensor([tokenizer.encode(text).ids for text in texts]) if FIXED else None
    layers = [nn.Embedding(WORDS, 2048, device="cuda")]
    for _ in range(16):
        layers += [nn.Linear(2048, 2048, device="cuda"), nn.GELU()]
    model = nn.Sequential(*layers).bfloat16().requires_grad_(False)
    model(torch.zeros(BATCH, LENGTH, dtype=torch.long, device="cuda"))
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        first = count % TEXTS
        if FIXED:
            ids = tokens[first : first + BATCH]
        else:
            ids = torch.tensor([tokenizer.encode(text).ids for text in texts[first : first + BATCH]])  # CAUSE
        model(ids.cuda())
        count += BATCH
    torch.cuda.synchronize()
    print(f"rate {count / (time.perf_counter() - start):.2f}", flush=True)


if __name__ == "__main__":
    main()
