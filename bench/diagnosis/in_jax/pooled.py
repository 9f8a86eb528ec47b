"""Healthy training under `jax.jit`, in a pool that takes 95% of the card at the start and is mostly empty."""

import os
from typing import Any

import jax
import jax.numpy as jnp
from pacing import mark, work_for

WIDTH, BATCH = 4_096, 32_768

# JAX reads these when it first uses the GPU.
os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="true", XLA_PYTHON_CLIENT_MEM_FRACTION="0.95")
os.environ["XLA_FLAGS"] = "--xla_gpu_enable_triton_gemm=false"  # Tuning those kernels would outlast the work.


def loss(layers: list[Any], inputs: Any) -> Any:
    values = inputs
    for layer in layers:
        values = jnp.tanh(values @ layer)
    return jnp.mean(jnp.square(values - inputs))


def descend(layers: list[Any], inputs: Any) -> list[Any]:
    return [layer - 0.01 * slope for layer, slope in zip(layers, jax.grad(loss)(layers, inputs), strict=True)]


mark("set-up")
batch = jax.random.normal(jax.random.key(0), (BATCH, WIDTH), jnp.bfloat16)
weights = [batch[:WIDTH] / scale for scale in (61, 62, 63, 64)]
step = jax.jit(descend)


def train() -> None:
    for _ in range(5):
        weights[:] = step(weights, batch)
    jax.block_until_ready(weights)


work_for(5, train)
