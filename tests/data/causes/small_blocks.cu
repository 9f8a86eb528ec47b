// Blends each new frame into a running average.
#include "timing.cuh"

const int N = 1 << 26;

__global__ void blend(const float* frame, float* average) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    average[i] = 0.9f * average[i] + 0.1f * frame[i];
}

int main(int argc, char** argv) {
    int threads = is_fixed(argc, argv) ? 256 : 4;  // # CAUSE
    float *frame, *average;
    CHECK(cudaMalloc(&frame, sizeof(float) * N));
    CHECK(cudaMalloc(&average, sizeof(float) * N));
    CHECK(cudaMemset(frame, 0x3f, sizeof(float) * N));
    CHECK(cudaMemset(average, 0, sizeof(float) * N));
    measure([&](long i) {
        blend<<<N / threads, threads>>>(frame, average);  // # CAUSE
        if (i % 10 == 0) CHECK(cudaDeviceSynchronize());
    }, N);
    CHECK(cudaFree(frame));
    CHECK(cudaFree(average));
}
