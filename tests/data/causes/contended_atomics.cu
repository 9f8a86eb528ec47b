// Adds up the energy of a long signal.
#include "timing.cuh"

const int N = 1 << 25, BLOCKS = 1024, THREADS = 256;

__global__ void energy(const float* signal, float* total) {
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < N; i += BLOCKS * THREADS)
        atomicAdd(total, signal[i] * signal[i]);  // # CAUSE
}

__global__ void energy_by_block(const float* signal, float* total) {
    __shared__ float sums[THREADS];
    float sum = 0;
#pragma unroll 8
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < N; i += BLOCKS * THREADS)
        sum += signal[i] * signal[i];
    sums[threadIdx.x] = sum;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}

int main(int argc, char** argv) {
    bool fixed = is_fixed(argc, argv);
    float *signal, *total;
    CHECK(cudaMalloc(&signal, sizeof(float) * N));
    CHECK(cudaMalloc(&total, sizeof(float)));
    CHECK(cudaMemset(signal, 0x3c, sizeof(float) * N));
    measure([&](long i) {
        CHECK(cudaMemsetAsync(total, 0, sizeof(float)));
        if (fixed)
            energy_by_block<<<BLOCKS, THREADS>>>(signal, total);
        else
            energy<<<BLOCKS, THREADS>>>(signal, total);  // # CAUSE
        if (i % 8 == 0) CHECK(cudaDeviceSynchronize());
    }, N);
    CHECK(cudaFree(signal));
    CHECK(cudaFree(total));
}
