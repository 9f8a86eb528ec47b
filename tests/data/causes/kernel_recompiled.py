"""Updates the levels of many leaky tanks under a random inflow."""

import random
import sys

import cupy as cp
from timing import measure

FIXED = sys.argv[1:] == ["fixed"]
VECTORS = 1 << 24
SOURCE = """
extern "C" __global__ void fill(float4* levels%s) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 v = levels[i];
    float add = %s;
    levels[i] = make_float4(0.99f * v.x + add, 0.99f * v.y + add, 0.99f * v.z + add, 0.99f * v.w + add);
}
"""

levels = cp.zeros(4 * VECTORS, dtype=cp.float32)
fill = cp.RawKernel(SOURCE % (", float inflow", "inflow"), "fill")


def step(i):
    inflow = random.random()
    if FIXED:
        fill((VECTORS // 256,), (256,), (levels, cp.float32(inflow)))
    else:
        kernel = cp.RawKernel(SOURCE % ("", f"{inflow:.15f}f"), "fill")  # CAUSE
        kernel((VECTORS // 256,), (256,), (levels,))  # CAUSE
    if i % 50 == 0:
        cp.cuda.runtime.deviceSynchronize()


measure(step, levels.size, cp.cuda.runtime.deviceSynchronize)
