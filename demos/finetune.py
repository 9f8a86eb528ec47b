"""Fine-tunes a small language model on made-up text. It is slow for three reasons, which the tutorial finds."""

import random
import re
import zlib

import torch
from torch.utils.data import DataLoader, Dataset
from transformers import LlamaConfig, LlamaForCausalLM

STEPS, BATCH, LENGTH, VOCABULARY = 60, 16, 512, 32_000
WORDS = ["".join(random.choices("abcdefghij", k=random.randint(2, 9))) for _ in range(5000)]
TEXTS = [" ".join(random.choices(WORDS, k=22_000)) for _ in range(8)]


def tokenise(text: str) -> list[int]:
    return [zlib.crc32(word.lower().encode()) % VOCABULARY for word in re.findall(r"\w+", text)]


class Texts(Dataset):
    def __len__(self) -> int:
        return STEPS * BATCH

    def __getitem__(self, index: int) -> torch.Tensor:
        return torch.tensor(tokenise(TEXTS[index % len(TEXTS)])[:LENGTH])


def main() -> None:
    config = LlamaConfig(hidden_size=1024, intermediate_size=2816, num_hidden_layers=12, num_attention_heads=16)
    with torch.device("cuda"):
        model = LlamaForCausalLM(config)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    loader = DataLoader(Texts(), BATCH)
    for step, batch in enumerate(loader):
        tokens = batch.cuda()
        output = model(tokens, labels=tokens, use_cache=False)
        output.loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        guesses = output.logits[:4].detach().cpu().numpy().argmax(-1)
        accuracy = (guesses[:, :-1] == batch[:4, 1:].numpy()).mean()
        if step % 20 == 0:
            print(f"step {step}: loss {output.loss.item():.2f}, accuracy {accuracy:.1%}")


if __name__ == "__main__":
    main()
