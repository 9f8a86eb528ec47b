"""Steps 2,000 model neurons by a dozen tiny kernels. With --fixed, a CUDA graph replays 100 steps at once."""

import sys

import cupy as cp
from pacing import work

ROUNDS, STEPS = 400, 100

with cp.cuda.Stream(non_blocking=True) as stream:
    voltage = cp.linspace(-1, 1, 2_000)
    recovery = cp.zeros_like(voltage)

    def advance() -> None:
        for _ in range(STEPS):
            cp.add(voltage, 0.01 * (voltage - voltage * voltage * voltage / 3 - recovery + 0.5), out=voltage)
            cp.add(recovery, 0.0008 * (voltage + 0.7 - 0.8 * recovery), out=recovery)

    advance()  # Fills the stream's pool too, so that the capture allocates nothing.
    stream.synchronize()
    with work():
        one_round = advance
        if "--fixed" in sys.argv:
            stream.begin_capture()
            advance()
            one_round = stream.end_capture().launch
        for _ in range(ROUNDS):
            one_round()
        stream.synchronize()
    print("result", voltage[:1].get()[0])
