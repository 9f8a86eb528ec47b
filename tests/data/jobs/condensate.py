"""Split-step integration of the 2-D Gross-Pitaevskii equation."""

import os
import time

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np

N, DT, INNER = 4096, 1e-3, 60


@jax.jit
def evolve(psi: jax.Array, drift: jax.Array) -> jax.Array:
    def step(_: int, field: jax.Array) -> jax.Array:
        field = field * jnp.exp(-1j * DT * (field.real**2 + field.imag**2))
        return jnp.fft.ifft2(jnp.fft.fft2(field) * drift[:, None] * drift[None, :])

    return jax.lax.fori_loop(0, INNER, step, psi)


profile = np.exp(-(np.linspace(-4, 4, N) ** 2)).astype(np.complex64)
k = 2 * np.pi * np.fft.fftfreq(N, d=0.1)
kinetic = jax.device_put(np.exp(-0.5j * DT * k**2).astype(np.complex64))
state = evolve(jax.device_put(np.outer(profile, profile)), kinetic).block_until_ready()  # WAITS

stamps = [time.perf_counter()]
while stamps[-1] - stamps[0] < 4:
    state = evolve(state, kinetic).block_until_ready()  # WAITS
    stamps.append(time.perf_counter())

laps = np.diff(stamps)
print(f"{INNER / laps.mean():.0f} steps/s, slowest block {1e3 * laps.max():.1f} ms")
