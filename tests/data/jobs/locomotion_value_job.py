"""Fit a value function to logged locomotion data."""

import os
import time
from itertools import pairwise

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_enable_triton_gemm=false")

import jax
import jax.numpy as jnp
import numpy as np
import optax

CAPACITY, BATCH, SIZES = 2_000_000, 16384, [16, 2048, 2048, 2048, 2048, 2048, 8]
rng = np.random.default_rng(0)
optimizer = optax.sgd(1e-3)
Params = list[jax.Array]


def loss_fn(params: Params, obs: jax.Array) -> tuple[jax.Array, jax.Array]:
    hidden = obs
    for weight in params[:-1]:
        hidden = jax.nn.relu(hidden @ weight)
    error = (hidden @ params[-1]).mean(axis=1) - jnp.sin(4 * obs[:, 0])
    return jnp.mean(error**2), jnp.abs(error)


@jax.jit
def update(params: Params, state: optax.OptState, obs: jax.Array) -> tuple[Params, optax.OptState, jax.Array]:
    grads, error = jax.grad(loss_fn, has_aux=True)(params, obs)
    updates, state = optimizer.update(grads, state)
    return optax.apply_updates(params, updates), state, error


class Learner:
    def __init__(self) -> None:
        self.obs = rng.random((CAPACITY, SIZES[0]), dtype=np.float32)
        self.priority = np.ones(CAPACITY)
        weights = [rng.standard_normal((a, b), dtype=np.float32) * a**-0.5 for a, b in pairwise(SIZES)]
        self.params = jax.device_put(weights)
        self.state = optimizer.init(self.params)

    def step(self) -> None:
        rows = rng.choice(CAPACITY, BATCH, replace=False, p=self.priority / self.priority.sum())  # CAUSE
        obs = self.obs.take(rows, axis=0)
        self.params, self.state, error = update(self.params, self.state, obs)
        td_error = np.asarray(error)  # WAITS
        self.priority[rows] = (td_error + 0.01) ** 0.6


if __name__ == "__main__":
    learner = Learner()
    learner.step()
    learner.step()
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < 4.0:
        learner.step()
        steps += 1
    print(f"{steps / (time.perf_counter() - start):.1f} updates/s")
