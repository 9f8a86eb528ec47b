"""Topic classifier for long contracts."""

import random
import string
import time

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers
from torch import nn
from torch.utils.data import DataLoader, Dataset

BATCH, MAX_TOKENS = 32, 384


class Contracts(Dataset):
    def __init__(self) -> None:
        random.seed(0)
        words = ["".join(random.choices(string.ascii_lowercase, k=random.randint(3, 9))) for _ in range(1500)]
        self.texts = [" ".join(random.choices(words, k=1200)) for _ in range(64)]
        self.tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
        self.tokenizer.normalizer = normalizers.BertNormalizer()
        self.tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        trainer = trainers.BpeTrainer(vocab_size=1000, special_tokens=["[UNK]"], show_progress=False)
        self.tokenizer.train_from_iterator(self.texts[:8], trainer)

    def __len__(self) -> int:
        return 500_000

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        text = self.texts[index % len(self.texts)].strip()
        ids = self.tokenizer.encode(text).ids  # CAUSE
        return torch.tensor(ids[:MAX_TOKENS]), index % 16


class TopicNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        hidden = [m for _ in range(5) for m in (nn.Linear(2048, 2048), nn.GELU())]
        self.body = nn.Sequential(nn.Embedding(1024, 2048), *hidden)
        self.head = nn.Linear(2048, 16)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(ids).mean(dim=1))


torch.set_float32_matmul_precision("high")
with torch.device("cuda"):
    model = TopicNet()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
for step, (tokens, topics) in enumerate(DataLoader(Contracts(), batch_size=BATCH)):
    tokens, topics = tokens.cuda(), topics.cuda()
    loss = nn.functional.cross_entropy(model(tokens), topics)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    last = loss.item()  # WAITS
    if step <= 1:
        start = time.perf_counter()
    elif time.perf_counter() - start >= 4.0:
        break
print(f"{(step - 1) * BATCH / (time.perf_counter() - start):.0f} contracts/s, loss {last:.3f}")
