// Long Metropolis chains, one a thread, and too few for the chip: few-blocks, quarter or one-warp.
#include "job.cuh"

#include <string_view>

__device__ float uniform(unsigned& state) {
    state = state * 1664525u + 1013904223u;
    return (state >> 8) * 0x1p-24f;
}

__global__ void walk(float* places) {
    unsigned state = thread_index();
    float place = places[thread_index()];
    for (int step = 0; step < 300'000; ++step) {
        const float next = place + uniform(state) - 0.5f;
        place = uniform(state) < __expf(0.5f * (place * place - next * next)) ? next : place;
    }
    places[thread_index()] = place;
}

int main(int argc, char** argv) {
    use_blocking_waits();
    const std::string_view shape = argc > 1 ? argv[1] : "few-blocks";
    int blocks = 6, threads = 256;
    if (shape == "quarter") {
        blocks = multiprocessors() / 4, threads = 1024;
    } else if (shape == "one-warp") {
        blocks = multiprocessors(), threads = 32;
    }
    float* places = device_array<float>(blocks * threads);
    work_for(5, [&] {
        walk<<<blocks, threads>>>(places);
        wait_for_gpu();
    });
}
