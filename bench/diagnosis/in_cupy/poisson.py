"""Solves a small sparse system by conjugate gradients: a dozen tiny kernels and a test on the host each iteration."""

import cupy as cp
from cupyx.scipy import sparse
from cupyx.scipy.sparse import linalg
from pacing import mark, work_for
from scipy.sparse import diags, kronsum

SIDE = 200

mark("set-up")
line = diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(SIDE, SIDE))
laplacian = sparse.csr_matrix(kronsum(line, line, format="csr"))
load = cp.ones(SIDE * SIDE)
work_for(5, lambda: linalg.cg(laplacian, load, maxiter=300))
