"""Uploads an image stack one pageable tile of 256 KiB at a time, then sums it."""

import cupy as cp
import numpy as np
from pacing import work_for

tiles = np.ones((2_048, 256, 256), np.float32)
stack = cp.empty(tiles.shape, cp.float32)


def upload() -> None:
    for place, tile in zip(stack, tiles, strict=True):
        place.set(tile)
    stack.sum().item()


work_for(5, upload)
