"""Scoring utilities shared by the speech recipes."""

from itertools import groupby


def collapse(frames: list[int], blank: int = 0) -> list[int]:
    return [token for token, _ in groupby(frames) if token != blank]


def distance(ref: list[int], hyp: list[int]) -> int:
    above = list(range(len(hyp) + 1))
    for i, wanted in enumerate(ref, 1):
        row = [i]
        for j in range(len(hyp)):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (wanted != hyp[j])))  # CAUSE
        above = row
    return above[-1]


class ErrorRate:
    def __init__(self) -> None:
        self.errors = 0
        self.total = 0

    def update(self, refs: list[list[int]], hyps: list[list[int]]) -> None:
        for ref, hyp in zip(refs, hyps, strict=False):
            self.errors += distance(ref, hyp)
            self.total += len(ref)

    def compute(self) -> float:
        return self.errors / max(self.total, 1)
