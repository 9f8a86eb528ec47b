// The CPU decodes frames into pinned memory. Their upload is a few GiB/s, like a pageable copy's, but takes little
// time.
#include "job.cuh"

constexpr size_t pixels = 16 << 20;

int main() {
    unsigned *frame = pinned_array<unsigned>(pixels), *device = device_array<unsigned>(pixels);
    unsigned state = 1;
    work_for(5, [&] {
        for (size_t at = 0; at < pixels; ++at) {
            state = (state ^ state >> 15) * 0x2c1b3c6du + 1;
            frame[at] = state;
        }
        check(cudaMemcpyAsync(device, frame, pixels * sizeof(unsigned), cudaMemcpyHostToDevice));
        compute_for(0.002);
    });
}
