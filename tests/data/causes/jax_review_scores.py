import os
import sys
import time

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np

FIXED = sys.argv[1:] == ["fixed"]
SECONDS = float(os.environ.get("SECONDS_TO_RUN", "3.5"))
BATCH, MAX_LEN, VOCAB, WIDTH = 64, 512, 8192, 1024


@jax.jit
def score(params, tokens):
    h = params["embed"][tokens]
    for weight in params["layers"]:
        h = h + jax.nn.gelu(h @ weight)
    mask = (tokens > 0).astype(jnp.float32)
    return (h.astype(jnp.float32).mean(-1) * mask).sum(-1) / mask.sum(-1)


def collate(reviews):
    if FIXED:
        length = MAX_LEN
    else:
        length = max(len(r) for r in reviews)  # CAUSE
    tokens = np.zeros((len(reviews), length), dtype=np.int32)
    for row, review in zip(tokens, reviews, strict=False):
        row[: len(review)] = review
    return tokens


def next_reviews(rng, text):
    longest = int(rng.integers(64, MAX_LEN + 1))
    return [text[i : i + n] for i, n in enumerate(rng.integers(longest // 2, longest + 1, BATCH))]


def main():
    rng = np.random.default_rng(0)

    def matrix(rows):
        return jax.device_put((0.02 * rng.standard_normal((rows, WIDTH), dtype=np.float32)).astype(jnp.bfloat16))

    params = {"embed": matrix(VOCAB), "layers": [matrix(WIDTH) for _ in range(6)]}
    text = rng.integers(1, VOCAB, 4096).astype(np.int32)
    score(params, collate(next_reviews(rng, text))).block_until_ready()
    start, done = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        scores = score(params, collate(next_reviews(rng, text)))  # CAUSE
        done += len(np.asarray(scores))
    print(f"rate {done / (time.perf_counter() - start):.2f}")


if __name__ == "__main__":
    main()
