"""Text utilities shared by the dictation experiments."""

import string
from dataclasses import dataclass

ALPHABET = string.ascii_lowercase + " '.,?-"


def to_text(ids: list[int]) -> str:
    return "".join([ALPHABET[i] for i in ids])


def distance(ref: str, hyp: str) -> int:
    above = list(range(len(hyp) + 1))
    for i, expected in enumerate(ref, 1):
        row = [i]
        for j, got in enumerate(hyp):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (expected != got)))  # CAUSE
        above = row
    return above[-1]


@dataclass
class ErrorRate:
    errors: int = 0
    total: int = 0

    def add(self, ref: str, hyp: str) -> None:
        self.errors += distance(ref, hyp)
        self.total += len(ref)
