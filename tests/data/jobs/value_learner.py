"""Offline value regression with prioritised replay."""

import os
import time

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np
import optax

CAPACITY, BATCH, WIDTH = 3_000_000, 8192, 4096
tx = optax.sgd(1e-3, momentum=0.9)


def objective(params: list[jax.Array], obs: jax.Array) -> tuple[jax.Array, jax.Array]:
    h = jnp.tile(obs, (1, WIDTH // obs.shape[1]))
    for weight in params:
        h = jax.nn.relu(h @ weight)
    error = h.mean(axis=1) - obs[:, 0] * obs[:, 1]
    return jnp.mean(error**2), jnp.abs(error)


@jax.jit
def learn(params: list[jax.Array], state: optax.OptState, replay: jax.Array, rows: jax.Array) -> tuple:
    grads, error = jax.grad(objective, has_aux=True)(params, replay[rows])
    updates, state = tx.update(grads, state)
    return optax.apply_updates(params, updates), state, error


def choose(rng: np.random.Generator, priority: np.ndarray) -> np.ndarray:
    rows = rng.choice(len(priority), BATCH, replace=False, p=priority / priority.sum())  # CAUSE
    return rows.astype(np.int32)


def main() -> None:
    rng = np.random.default_rng(0)
    replay = jax.device_put(rng.random((CAPACITY, 8), dtype=np.float32))
    params = [jax.device_put((rng.random((WIDTH, WIDTH), dtype=np.float32) - 0.5) * 0.07) for _ in range(2)]
    state, priority = tx.init(params), np.ones(CAPACITY)
    steps, start = -2, float("inf")
    while time.perf_counter() - start < 4:
        rows = choose(rng, priority)
        params, state, error = learn(params, state, replay, rows)
        error = jax.device_get(error)  # WAITS
        priority[rows] = (error + 1e-3) ** 0.6
        steps += 1
        if steps == 0:
            start = time.perf_counter()
    print(f"{steps / (time.perf_counter() - start):.1f} updates/s")


if __name__ == "__main__":
    main()
