// A five-point heat stencil on a plate far larger than any cache, with blocking waits.
#include "job.cuh"

#include <utility>

constexpr size_t columns = 8192, rows = 24'576; // of pairs of doubles

__global__ void relax(const double2* __restrict__ before, double2* __restrict__ after) {
    const size_t at = thread_index() + columns;
    const double2 own = before[at], up = before[at - columns], down = before[at + columns];
    after[at] = {0.25 * (up.x + down.x + before[at - 1].y + own.y) + 1e-3,
                 0.25 * (up.y + down.y + own.x + before[at + 1].x) + 1e-3};
}

int main() {
    use_blocking_waits();
    double2 *before = device_array<double2>(columns * rows), *after = device_array<double2>(columns * rows);
    work_for(5, [&] {
        for (int sweep = 0; sweep < 25; ++sweep) {
            relax<<<columns*(rows - 2) / 256, 256>>>(before, after);
            std::swap(before, after);
        }
        wait_for_gpu();
    });
}
