// Uploads a matrix of growth rates, and iterates the logistic map for each.
#include "timing.cuh"

const int ROWS = 8192, COLUMNS = 512, N = ROWS * COLUMNS, GENERATIONS = 16384;

__global__ void grow(const float* rates, float* populations) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float rate = rates[i], x = 0.5f;
#pragma unroll 32
    for (int n = 0; n < GENERATIONS; n++) x = rate * fmaf(-x, x, x);
    populations[i] = x;
}

static void upload(float* device, const float* host, bool fixed) {
    if (fixed) {
        CHECK(cudaMemcpy(device, host, sizeof(float) * N, cudaMemcpyHostToDevice));
        return;
    }
    for (int at = 0; at < N; at += COLUMNS)
        CHECK(cudaMemcpy(device + at, host + at, sizeof(float) * COLUMNS, cudaMemcpyHostToDevice));  // # CAUSE
}

int main(int argc, char** argv) {
    bool fixed = is_fixed(argc, argv);
    float *host, *rates, *populations;
    CHECK(cudaMallocHost(&host, sizeof(float) * N));
    CHECK(cudaMalloc(&rates, sizeof(float) * N));
    CHECK(cudaMalloc(&populations, sizeof(float) * N));
    for (int i = 0; i < N; i++) host[i] = 2.9f + float(i) / N;
    measure([&](long) {
        upload(rates, host, fixed);
        grow<<<N / 256, 256>>>(rates, populations);
        CHECK(cudaDeviceSynchronize());
    }, ROWS);
    CHECK(cudaFreeHost(host));
    CHECK(cudaFree(rates));
    CHECK(cudaFree(populations));
}
