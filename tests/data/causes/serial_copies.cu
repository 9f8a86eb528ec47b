// Uploads blocks of samples from pinned memory, and filters each.
#include "timing.cuh"

const int N = 1 << 25;

__global__ void filter(float* samples) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = samples[i];
    for (int k = 0; k < 2200; k++) x = 0.999f * x + 0.001f;
    samples[i] = x;
}

int main(int argc, char** argv) {
    int count = is_fixed(argc, argv) ? 2 : 1;
    float *host, *buffers[2];
    cudaStream_t streams[2];
    CHECK(cudaMallocHost(&host, sizeof(float) * N));
    for (int k = 0; k < 2; k++) {
        CHECK(cudaMalloc(&buffers[k], sizeof(float) * N));
        CHECK(cudaStreamCreate(&streams[k]));
    }
    measure([&](long i) {
        int k = i % count;
        CHECK(cudaStreamSynchronize(streams[k]));
        CHECK(cudaMemcpyAsync(buffers[k], host, sizeof(float) * N, cudaMemcpyHostToDevice, streams[k]));  // # CAUSE
        filter<<<N / 256, 256, 0, streams[k]>>>(buffers[k]);
    }, 1);
}
