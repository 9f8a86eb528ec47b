"""Cools a field of temperatures towards an ambient value that changes with time."""

import os
import sys

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
CELLS = 1 << 26


def cool(field, ambient):
    return field + 0.01 * jnp.tanh(ambient - field)


cool_compiled = jax.jit(cool)
temperature = jnp.linspace(0.0, 100.0, CELLS)


def step(i):
    global temperature
    ambient = 20.0 + 0.001 * i
    if FIXED:
        temperature = cool_compiled(temperature, ambient)
    else:
        temperature = jax.jit(lambda field: cool(field, ambient))(temperature)  # CAUSE
    if i % 20 == 0:
        temperature.block_until_ready()


measure(step, CELLS, lambda: temperature.block_until_ready())
