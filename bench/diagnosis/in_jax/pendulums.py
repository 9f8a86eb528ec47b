"""Steps 512 pendulums, one JAX operation at a time. With --fixed the step is under `jax.jit`."""

import sys
from typing import Any

import jax
import jax.numpy as jnp
from pacing import mark, work

STEPS = 12_000


def swing(angle: Any, speed: Any) -> tuple[Any, Any]:
    speed = speed - 0.001 * (9.81 * jnp.sin(angle) + 0.01 * speed * jnp.abs(speed))
    return angle + 0.001 * speed, speed


mark("set-up")
advance = jax.jit(swing) if "--fixed" in sys.argv else swing
state = jax.block_until_ready(advance(jnp.linspace(0.1, 2.0, 512), jnp.zeros(512)))
with work():
    for _ in range(STEPS):
        state = advance(*state)
    jax.block_until_ready(state)
print("result", state[0][0])
