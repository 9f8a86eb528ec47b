// Diffuses heat around a ring in many short time steps.
#include <utility>

#include "timing.cuh"

const int N = 1 << 20, STEPS = 1000;

__global__ void diffuse(const float* in, float* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 0.5f * in[i] + 0.25f * (in[(i + N - 1) % N] + in[(i + 1) % N]);
}

int main(int argc, char** argv) {
    bool fixed = is_fixed(argc, argv);
    float *heat, *next;
    CHECK(cudaMalloc(&heat, sizeof(float) * N));
    CHECK(cudaMalloc(&next, sizeof(float) * N));
    CHECK(cudaMemset(heat, 0x3f, sizeof(float) * N));
    measure([&](long) {
        for (int n = 0; n < STEPS; n++) {
            diffuse<<<N / 256, 256>>>(heat, next);
            if (!fixed) CHECK(cudaDeviceSynchronize());  // # CAUSE
            std::swap(heat, next);
        }
        if (fixed) CHECK(cudaDeviceSynchronize());
    }, STEPS);
    CHECK(cudaFree(heat));
    CHECK(cudaFree(next));
}
