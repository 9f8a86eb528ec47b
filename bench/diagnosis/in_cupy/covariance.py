"""Makes a covariance matrix on the GPU, and leaves its eigenvectors to NumPy, on all the cores."""

import cupy as cp
import numpy as np
from pacing import work_for

samples = cp.random.default_rng(0).standard_normal((200_000, 1_200), dtype=cp.float32)
work_for(5, lambda: np.linalg.eigh((samples.T @ samples).get()))
