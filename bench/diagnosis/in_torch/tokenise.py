"""Tokenises text in Python in the main process, before each short forward pass."""

import random
import re
import zlib

import torch
from pacing import work_for
from torch import nn

WORDS, WIDTH = 30_000, 1_024

texts = [" ".join(f"Word{random.randrange(10**6)}," for _ in range(128)) for _ in range(512)]
with torch.device("cuda"):
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, 64))


def classify() -> None:
    tokens = [[zlib.crc32(word.encode()) % WORDS for word in re.findall(r"\w+|\S", text.lower())] for text in texts]
    with torch.no_grad():
        model(torch.tensor(tokens).cuda()).mean(1).argmax(1).tolist()


work_for(5, classify)
