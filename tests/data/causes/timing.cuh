// Repeats a job's step for a set time, and prints its rate.
#pragma once
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>

#define CHECK(call) do { cudaError_t e = (call); if (e != cudaSuccess) { \
    fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(e)); exit(1); } } while (0)

inline bool is_fixed(int argc, char** argv) { return argc == 2 && strcmp(argv[1], "fixed") == 0; }

inline double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class Step>
void measure(Step step, double units_per_step) {
    const char* limit = getenv("SECONDS_TO_RUN");
    double seconds = limit ? atof(limit) : 3.5;
    step(0);
    step(1);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    double start = now();
    long count = 0;
    for (; now() - start < seconds; count++) step(count + 2);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    printf("rate %.2f\n", count * units_per_step / (now() - start));
    fflush(stdout);
}
