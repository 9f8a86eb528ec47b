"""Names steps from Python, by the file that `gpuscope run` provides."""

import os

import torch


def mark(name: str) -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()  # Or the last step's kernels would run in this one.
    with open(os.environ.get("GPUSCOPE_MARKS", os.devnull), "a") as marks:
        marks.write(name + "\n")
