// Transforms frames of a recording.
#include <cufft.h>

#include "timing.cuh"

const int N = 2048;

int main(int argc, char** argv) {
    bool fixed = is_fixed(argc, argv);
    cufftComplex* frame;
    CHECK(cudaMalloc(&frame, sizeof(cufftComplex) * N * N));
    CHECK(cudaMemset(frame, 0, sizeof(cufftComplex) * N * N));
    cufftHandle plan;
    cufftPlan2d(&plan, N, N, CUFFT_C2C);
    measure([&](long) {
        if (!fixed) {
            cufftDestroy(plan);  // # CAUSE
            cufftPlan2d(&plan, N, N, CUFFT_C2C);  // # CAUSE
        }
        for (int k = 0; k < 4; k++) cufftExecC2C(plan, frame, frame, CUFFT_FORWARD);
    }, 1);
}
