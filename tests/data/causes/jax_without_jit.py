"""Simulates the firing rates of self-exciting neurons."""

import os
import sys

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
NEURONS, SUBSTEPS = 1 << 22, 24


def advance(rate, drive):
    for _ in range(SUBSTEPS):
        rate = rate + (jnp.tanh(rate * 1.5 + drive) - rate) * 0.01  # CAUSE
    return rate


simulate = jax.jit(advance) if FIXED else advance  # CAUSE
drives = jax.device_put(np.linspace(-1, 1, NEURONS, dtype=np.float32))
rates = jax.device_put(np.zeros(NEURONS, dtype=np.float32))


def step(i):
    global rates
    rates = simulate(rates, drives)  # CAUSE
    if i % 30 == 0:
        rates.block_until_ready()


measure(step, NEURONS * SUBSTEPS, lambda: rates.block_until_ready())
