// What the CUDA C++ workloads share: errors, marks, the clock, and a kernel of a chosen length.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>

inline void require(bool holds, const char* what) {
    if (!holds) {
        std::perror(what);
        std::exit(1);
    }
}

inline void check(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

inline void wait_for_gpu() {
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
}

inline void use_blocking_waits() {
    check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
}

inline void mark(const char* name) {
    if (const char* path = std::getenv("GPUSCOPE_MARKS")) {
        std::ofstream(path, std::ios::app) << name << '\n';
    }
}

inline double now_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <typename Action> void repeat_for(double seconds, Action action) {
    for (const double end = now_seconds() + seconds; now_seconds() < end;) {
        action();
    }
}

// The steady part, which is the step that the labels speak of.
template <typename Action> void work_for(double seconds, Action action) {
    mark("work");
    repeat_for(seconds, action);
    wait_for_gpu();
    mark("--end");
}

// Neither kind of array is freed: it lasts as long as its process.
template <typename T> T* device_array(size_t count) {
    T* array = nullptr;
    check(cudaMalloc(&array, count * sizeof(T)));
    check(cudaMemset(array, 0, count * sizeof(T)));
    return array;
}

template <typename T> T* pinned_array(size_t count) {
    T* array = nullptr;
    check(cudaMallocHost(&array, count * sizeof(T)));
    return array;
}

inline int multiprocessors() {
    int count = 0;
    check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    return count;
}

__device__ inline size_t thread_index() {
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline unsigned long long gpu_nanoseconds() {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__global__ void iterate_map(float* values, unsigned long long nanoseconds) {
    float value = 0.1f + 1e-4f * threadIdx.x;
    for (const auto end = gpu_nanoseconds() + nanoseconds; gpu_nanoseconds() < end;) {
        for (int i = 0; i < 2048; ++i) {
            value = fmaf(value, value, -1.7f);
        }
    }
    values[thread_index()] = value;
}

// Fills the chip with arithmetic for a given time, so that the GPU's share of a loop is the same on every card.
inline void compute_for(double seconds) {
    static const int blocks = multiprocessors();
    static float* const values = device_array<float>(size_t{1024} * blocks);
    iterate_map<<<blocks, 1024>>>(values, static_cast<unsigned long long>(seconds * 1e9));
    wait_for_gpu();
}
