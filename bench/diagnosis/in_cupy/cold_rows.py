"""Draws batches of random rows from a mapped file that is not in the page cache. It is in the working directory."""

import mmap
import os
import tempfile

import cupy as cp
import numpy as np
from pacing import mark, work_for

ROWS, WIDTH = 131_072, 1_024

mark("set-up")
random = np.random.default_rng(0)
weights = cp.full((WIDTH, 262_144), 0.01, dtype=cp.float32)

with tempfile.TemporaryFile(dir=".") as file:
    file.write(np.ones((ROWS, WIDTH), np.float32).data)
    file.flush()
    os.fsync(file.fileno())

    def train() -> None:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapping:
            mapping.madvise(mmap.MADV_RANDOM)
            batch = np.frombuffer(mapping, np.float32).reshape(ROWS, WIDTH)[random.integers(ROWS, size=1_024)]
        cp.asarray(batch) @ weights
        cp.cuda.Device().synchronize()

    work_for(5, train)
