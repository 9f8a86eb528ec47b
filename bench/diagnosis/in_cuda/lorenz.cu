// An ensemble of Lorenz systems in FP64, with blocking waits. The argument is how many seconds it runs.
#include "job.cuh"

constexpr int members = 1 << 21;

__global__ void integrate(double* ends) {
    double x = 1 + 1e-7 * thread_index(), y = 1, z = 1;
    for (int step = 0; step < 20'000; ++step) {
        const double dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - 8.0 / 3 * z;
        x += 1e-3 * dx;
        y += 1e-3 * dy;
        z += 1e-3 * dz;
    }
    ends[thread_index()] = x + y + z;
}

int main(int argc, char** argv) {
    use_blocking_waits();
    double* ends = device_array<double>(members);
    work_for(argc > 1 ? std::atof(argv[1]) : 5, [&] {
        integrate<<<members / 256, 256>>>(ends);
        wait_for_gpu();
    });
}
