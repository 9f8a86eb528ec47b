"""Multi-step transition probabilities of a dense Markov state model."""

import threading
import time

import cupy as cp
import numpy as np

STATES = 8192
cancelled = threading.Event()
progress = {"lag": 1}


def report() -> None:
    while not cancelled.wait(1.0):
        print(f"reached lag {progress['lag']}", flush=True)


def finish(event: cp.cuda.Event) -> None:
    """Stay responsive to cancellation while the device is working."""
    while not event.done and not cancelled.is_set():
        time.sleep(0.05)  # CAUSE


def main() -> None:
    counts = np.random.default_rng(0).random((STATES, STATES), dtype=np.float32)
    counts /= counts.sum(axis=1, keepdims=True)
    transition = cp.asarray(counts)
    power = transition @ transition
    returns = [float(power[0, 0])]  # WAITS
    progress["lag"] = 2
    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    start = time.monotonic()
    while time.monotonic() - start < 4:
        power = power @ transition
        finish(cp.cuda.get_current_stream().record())
        returns.append(float(power[0, 0]))
        progress["lag"] += 1
    print(f"{(len(returns) - 1) / (time.monotonic() - start):.1f} lags/s, return probability {returns[-1]:.2e}")
    cancelled.set()
    reporter.join()


if __name__ == "__main__":
    main()
