// Streams pinned samples to the GPU and back on three streams, for one multiplication each.
#include "job.cuh"

#include <algorithm>

constexpr size_t samples = 12 << 20, bytes = samples * sizeof(float);

__global__ void amplify(float* signal) {
    signal[thread_index()] *= -1;
}

struct Lane {
    float* host = pinned_array<float>(samples);
    float* device = device_array<float>(samples);
    cudaStream_t stream = nullptr;
};

int main() {
    Lane lanes[3];
    for (Lane& lane : lanes) {
        std::fill_n(lane.host, samples, 1.0f);
        check(cudaStreamCreate(&lane.stream));
    }
    work_for(5, [&] {
        for (Lane& lane : lanes) {
            check(cudaStreamSynchronize(lane.stream));
            check(cudaMemcpyAsync(lane.device, lane.host, bytes, cudaMemcpyHostToDevice, lane.stream));
            amplify<<<samples / 256, 256, 0, lane.stream>>>(lane.device);
            check(cudaMemcpyAsync(lane.host, lane.device, bytes, cudaMemcpyDeviceToHost, lane.stream));
        }
    });
}
