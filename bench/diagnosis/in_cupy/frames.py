"""Uploads pinned frames: between bouts of work on four CPU threads, or with --prefetch behind the GPU's own work."""

import sys
from concurrent.futures import ThreadPoolExecutor

import cupy as cp
import cupyx
import numpy as np
from pacing import repeat_for, work_for

frames = cupyx.zeros_pinned(64 << 20, np.float32)
on_gpu = cp.empty(frames.shape, cp.float32)
matrix = cp.full((7_168, 7_168), 0.01, dtype=cp.float32)
copies = cp.cuda.Stream(non_blocking=True)
pool = ThreadPoolExecutor(4)
keys = np.random.default_rng(0).random(200_000)


def decode_then_upload() -> None:
    list(pool.map(lambda _: repeat_for(0.03, keys.argsort), range(4)))
    on_gpu.set(frames, copies)
    copies.synchronize()
    cp.add(on_gpu, 1, out=on_gpu)
    cp.cuda.Device().synchronize()


def upload_while_computing() -> None:
    matrix @ matrix
    on_gpu.set(frames, copies)
    cp.cuda.Device().synchronize()


work_for(5, upload_while_computing if "--prefetch" in sys.argv else decode_then_upload)
