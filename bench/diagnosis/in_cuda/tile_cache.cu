// A cache that grows for four seconds until 2.5% of the card is left, and is then used for three more.
#include "job.cuh"

int main() {
    use_blocking_waits();
    compute_for(0);
    size_t free_bytes = 0, total_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &total_bytes));
    constexpr int tiles = 40;
    const size_t tile_bytes = (free_bytes - total_bytes / 40) / tiles;
    int cached = 0;
    work_for(7, [&] {
        if (cached < tiles) {
            device_array<char>(tile_bytes);
            ++cached;
        }
        compute_for(0.1);
    });
}
