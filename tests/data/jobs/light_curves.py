"""Total-variation detrending of light curves, scanning the regularisation strength for each star."""

import os
import time

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def scan_strengths(flux: jax.Array, strengths: jax.Array) -> jax.Array:
    def relax(_: int, trend: jax.Array) -> jax.Array:
        pull = jnp.tanh(jnp.roll(trend, 1, axis=1) - trend) + jnp.tanh(jnp.roll(trend, -1, axis=1) - trend)
        return trend + 0.05 * (flux - trend) + strengths[:, None] * pull

    trend = jax.lax.fori_loop(0, 100, relax, jnp.broadcast_to(flux, (strengths.size, flux.size)))
    return jnp.mean((trend - flux) ** 2, axis=1)


def observe(rng: np.random.Generator) -> np.ndarray:
    days = np.arange(rng.integers(14_000, 18_000)) / 720
    return (np.sin(days * rng.uniform(0.5, 3)) + 0.1 * rng.standard_normal(days.size)).astype(np.float32)


def main() -> None:
    rng = np.random.default_rng(3)
    strengths = jax.device_put(np.linspace(0.001, 0.4, 4096, dtype=np.float32))
    scan_strengths(observe(rng), strengths).block_until_ready()  # WAITS
    chosen, start = [], time.perf_counter()
    while time.perf_counter() - start < 4:
        flux = observe(rng)
        misfit = scan_strengths(flux, strengths)  # CAUSE
        misfit = np.asarray(misfit)  # WAITS
        chosen.append(int(np.abs(misfit - 0.005).argmin()))
    print(f"{len(chosen) / (time.perf_counter() - start):.2f} stars/s")


if __name__ == "__main__":
    main()
