// All-pairs gravity in FP32, awaited in the default way, which spins. With --fixed the waits block.
#include "job.cuh"

#include <random>
#include <string_view>
#include <utility>
#include <vector>

constexpr int bodies = 1 << 19, tile = 256, steps = 36;

__global__ void attract(const float4* before, float4* after) {
    __shared__ float4 others[tile];
    const float4 own = before[thread_index()];
    float3 pull{};
    for (int first = 0; first < bodies; first += tile) {
        others[threadIdx.x] = before[first + threadIdx.x];
        __syncthreads();
#pragma unroll 16
        for (const float4 other : others) {
            const float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
            const float nearness = rsqrtf(x * x + y * y + z * z + 0.01f);
            const float force = other.w * nearness * nearness * nearness;
            pull = {pull.x + x * force, pull.y + y * force, pull.z + z * force};
        }
        __syncthreads();
    }
    after[thread_index()] = {own.x + pull.x, own.y + pull.y, own.z + pull.z, own.w};
}

int main(int argc, char** argv) {
    if (argc > 1 && std::string_view(argv[1]) == "--fixed") {
        use_blocking_waits();
    }
    std::mt19937 random;
    std::normal_distribution<float> place;
    std::vector<float4> cloud(bodies);
    for (float4& body : cloud) {
        body = {place(random), place(random), place(random), 0.01f / bodies};
    }
    float4 *before = device_array<float4>(bodies), *after = device_array<float4>(bodies);
    check(cudaMemcpy(before, cloud.data(), bodies * sizeof(float4), cudaMemcpyHostToDevice));
    mark("work");
    for (int step = 0; step < steps; ++step) {
        attract<<<bodies / tile, tile>>>(before, after);
        wait_for_gpu();
        std::swap(before, after);
    }
    mark("--end");
    check(cudaMemcpy(cloud.data(), before, sizeof(float4), cudaMemcpyDeviceToHost));
    std::printf("result %g\n", cloud[0].x);
}
