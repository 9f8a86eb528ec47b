// Uploads a block from pageable memory, then computes for as long as that took.
#include "job.cuh"

#include <vector>

int main() {
    const std::vector<char> block(160 << 20, 1);
    char* device = device_array<char>(block.size());
    work_for(5, [&] {
        const double start = now_seconds();
        check(cudaMemcpy(device, block.data(), block.size(), cudaMemcpyHostToDevice));
        wait_for_gpu();
        compute_for(now_seconds() - start);
    });
}
