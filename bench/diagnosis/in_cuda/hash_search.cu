// Integer hashing fills the GPU while the main thread sorts: a core at 100% that works, and does not spin.
#include "job.cuh"

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

__global__ void search(unsigned seed, unsigned* best) {
    unsigned a = thread_index(), b = seed, c = 0x61707865, d = 0x3320646e, least = ~0u;
    for (int round = 0; round < 20'000; ++round) {
        a += b, d = __funnelshift_l(d ^ a, d ^ a, 16);
        c += d, b = __funnelshift_l(b ^ c, b ^ c, 12);
        a += b, d = __funnelshift_l(d ^ a, d ^ a, 8);
        c += d, b = __funnelshift_l(b ^ c, b ^ c, 7);
        least = min(least, a);
    }
    if (least < 1000) {
        atomicMin(best, least);
    }
}

int main() {
    unsigned* best = device_array<unsigned>(1);
    std::mt19937 random;
    std::vector<unsigned> keys(20'000);
    work_for(5, [&] {
        search<<<32'768, 256>>>(random(), best);
        while (cudaStreamQuery(nullptr) == cudaErrorNotReady) {
            std::generate(keys.begin(), keys.end(), std::ref(random));
            std::sort(keys.begin(), keys.end());
        }
    });
    std::printf("result %u\n", keys[0]);
}
