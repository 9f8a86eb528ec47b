"""Generates text token by token, at batch 1, with a small transformer and a key-value cache."""

import torch
from pacing import mark, work_for
from torch import nn

WORDS, WIDTH, HEADS, LAYERS, TOKENS = 32_000, 768, 12, 12, 48

mark("set-up")
torch.set_grad_enabled(False)
torch.set_default_dtype(torch.float16)
torch.set_default_device("cuda")
embedding, head, norm = nn.Embedding(WORDS, WIDTH), nn.Linear(WIDTH, WORDS), nn.LayerNorm(WIDTH)
projections = [nn.Linear(WIDTH, 3 * WIDTH) for _ in range(LAYERS)]
mixers = [nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)) for _ in range(LAYERS)]


def generate() -> None:
    token = 1
    caches = [torch.empty(2, HEADS, 0, WIDTH // HEADS) for _ in range(LAYERS)]
    for _ in range(TOKENS):
        state = embedding(torch.tensor([token]))
        for layer in range(LAYERS):
            parts = projections[layer](norm(state)).view(3, HEADS, 1, -1)
            caches[layer] = torch.cat([caches[layer], parts[1:]], 2)
            keys, values = caches[layer]
            state = state + ((parts[0] @ keys.mT / 8).softmax(-1) @ values).reshape(1, WIDTH)
            state = state + mixers[layer](norm(state))
        token = head(norm(state)).argmax().item()


work_for(5, generate)
