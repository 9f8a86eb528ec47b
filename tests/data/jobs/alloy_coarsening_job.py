"""Allen-Cahn coarsening of a binary alloy on a periodic grid."""

import json
import os
import tempfile
import time

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np

SIDE, INNER, DT = 8192, 150, 0.1


def euler(_: jax.Array, phi: jax.Array) -> jax.Array:
    around = jnp.roll(phi, 1, 0) + jnp.roll(phi, -1, 0) + jnp.roll(phi, 1, 1) + jnp.roll(phi, -1, 1)
    return phi + DT * (around - 4 * phi + phi - phi**3)


@jax.jit
def evolve(phi: jax.Array) -> tuple[jax.Array, jax.Array]:
    phi = jax.lax.fori_loop(0, INNER, euler, phi)
    return phi, jnp.mean(1 - phi**2)


def main() -> None:
    phi = jax.device_put(np.random.default_rng(0).random((SIDE, SIDE), dtype=np.float32) - 0.5)
    phi, interface = jax.block_until_ready(evolve(phi))  # WAITS
    with tempfile.TemporaryFile("w", dir=".") as log:
        steps, start = 0, time.perf_counter()
        while time.perf_counter() - start < 4.0:
            phi, interface = evolve(phi)
            density = float(interface)  # WAITS
            steps += INNER
            log.write(json.dumps({"t": steps * DT, "interface": density}) + "\n")
        print(f"{steps / (time.perf_counter() - start):.0f} steps/s, interface density {density:.4f}")


if __name__ == "__main__":
    main()
