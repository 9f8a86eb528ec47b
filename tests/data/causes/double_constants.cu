// Lets the phases of many oscillators drift.
#include "timing.cuh"

const int N = 1 << 23;

__global__ void drift(float* phases) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = phases[i];
    for (int k = 0; k < 32; k++) x = 0.9 * x + 0.1 * pow(1.0 + x * x, 0.3) * exp(-0.5 * x);  // # CAUSE
    phases[i] = x;
}

__global__ void drift_in_single(float* phases) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = phases[i];
    for (int k = 0; k < 32; k++) x = 0.9f * x + 0.1f * powf(1.0f + x * x, 0.3f) * expf(-0.5f * x);
    phases[i] = x;
}

int main(int argc, char** argv) {
    auto kernel = is_fixed(argc, argv) ? drift_in_single : drift;
    float* phases;
    CHECK(cudaMalloc(&phases, sizeof(float) * N));
    CHECK(cudaMemset(phases, 0x3f, sizeof(float) * N));
    measure([&](long i) {
        kernel<<<N / 256, 256>>>(phases);  // # CAUSE
        if (i % 10 == 0) CHECK(cudaDeviceSynchronize());
    }, N);
}
