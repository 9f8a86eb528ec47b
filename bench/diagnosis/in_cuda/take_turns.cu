// The CPU sorts, then the GPU computes for as long as that took, under blocking waits. They never overlap.
#include "job.cuh"

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

int main() {
    use_blocking_waits();
    compute_for(0);
    std::mt19937 random;
    std::vector<unsigned> cells(400'000);
    work_for(5, [&] {
        const double start = now_seconds();
        std::generate(cells.begin(), cells.end(), std::ref(random));
        std::sort(cells.begin(), cells.end());
        compute_for(now_seconds() - start);
    });
    std::printf("result %u\n", cells[0]);
}
