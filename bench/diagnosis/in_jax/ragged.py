"""Gives a jitted function a sequence of a new length each time, so that every call compiles."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from pacing import mark, work_for

lengths = itertools.count(200)


def attend(sequence: Any) -> Any:
    for _ in range(3):
        weights = jax.nn.softmax(jnp.tanh(sequence).sum(1))
        sequence = sequence - weights[:, None] * sequence.mean(0)
    return sequence.var()


mark("set-up")
score = jax.jit(attend)
work_for(5, lambda: float(score(np.ones((next(lengths), 256), np.float32))))
