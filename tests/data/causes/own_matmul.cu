// Applies a transition matrix to many states.
#include <cublas_v2.h>

#include "timing.cuh"

const int N = 4096;

__global__ void matmul(const float* a, const float* b, float* c) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < N; k++) sum += a[row * N + k] * b[k * N + column];  // # CAUSE
    c[row * N + column] = sum;
}

int main(int argc, char** argv) {
    bool fixed = is_fixed(argc, argv);
    float *a, one = 1, zero = 0;
    CHECK(cudaMalloc(&a, 3 * sizeof(float) * N * N));
    CHECK(cudaMemset(a, 0x3c, 3 * sizeof(float) * N * N));
    float *b = a + N * N, *c = b + N * N;
    cublasHandle_t blas;
    cublasCreate(&blas);
    measure([&](long) {
        if (fixed)
            cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, b, N, a, N, &zero, c, N);
        else
            matmul<<<dim3(N / 16, N / 16), dim3(16, 16)>>>(a, b, c);  // # CAUSE
        CHECK(cudaDeviceSynchronize());
    }, 1);
}
