"""Embed DNA contigs with a weight-tied encoder."""

import os
import time
from functools import partial

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_enable_triton_gemm=false")

import jax
import jax.numpy as jnp
import numpy as np

MAX_LEN, WIDTH, KMERS = 16384, 2048, 1024
rng = np.random.default_rng(0)
params = jax.device_put(
    {
        "table": rng.standard_normal((KMERS, WIDTH), dtype=np.float32).astype(jnp.bfloat16),
        "mix": (rng.standard_normal((WIDTH, WIDTH), dtype=np.float32) / 40).astype(jnp.bfloat16),
    }
)


@jax.jit
def encode(weights: dict[str, jax.Array], kmers: jax.Array) -> jax.Array:
    def layer(_: jax.Array, hidden: jax.Array) -> jax.Array:
        return jnp.tanh(hidden @ weights["mix"])

    return jax.lax.fori_loop(0, 96, layer, weights["table"][kmers])


@partial(jax.jit, static_argnums=1)
def pool(hidden: jax.Array, length: int) -> jax.Array:
    valid = hidden[:length].astype(jnp.float32)
    return jnp.concatenate([valid.mean(axis=0), valid.max(axis=0)])


def embed(contig: np.ndarray) -> np.ndarray:
    padded = np.pad(contig, (0, MAX_LEN - len(contig)))
    hidden = encode(params, padded).block_until_ready()  # WAITS
    vector = pool(hidden, len(contig))  # CAUSE
    return np.asarray(vector)


def next_contig() -> np.ndarray:
    return rng.integers(1, KMERS, int(rng.integers(6000, MAX_LEN)), dtype=np.int32)


embed(next_contig())
vectors, start = [], time.perf_counter()
while time.perf_counter() - start < 4.0:
    vectors.append(embed(next_contig()))
print(f"{len(vectors) / (time.perf_counter() - start):.2f} contigs/s")
