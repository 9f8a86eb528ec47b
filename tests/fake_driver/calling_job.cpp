// A job for the fake CUPTI whose calls come from lines that the tests know by their comments. Its argument says what to
// do.

#include <cstdio>
#include <ctime>
#include <string_view>

#include <unistd.h>

#include "cupti.hpp"

namespace {

/// Work after a call keeps the compiler from making it a jump, which would leave no frame.
volatile int progress = 0;

} // namespace

// nvcc makes these two of a kernel `void scale(float*)`.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
[[gnu::noinline]] void __device_stub__Z5scalePf() {
    fake_launch("_Z5scalePf", 1, 10);
    progress = 1;
}

[[gnu::noinline]] void scale(float* /*values*/) {
    __device_stub__Z5scalePf();
    progress = 2;
}

namespace solver {

[[gnu::always_inline]] inline void inlined_step() {
    scale(nullptr); // launch in an inlined function
    progress = 3;
}

[[gnu::noinline]] void each_kind() {
    fake_allocate(30);           // allocation
    inlined_step();              // call of the inlined function
    fake_launch("node", 5, 100); // graph
    fake_fill();                 // fill
    fake_synchronize(30);        // wait
    progress = 4;
}

/// All launches have the same depth of stack, and only their return addresses differ.
[[gnu::noinline]] void flood() {
    for (int i = 0; i < 60'000; ++i) {
        fake_launch("same", 1, 1); // often
        if (i % 3 == 0) {
            fake_launch("same", 1, 1); // less often
        }
        if (i == 50'000) {
            fake_launch("long", 1, 50'000); // once
        }
        fake_synchronize(i == 40'000 ? 50 : 0); // many waits
    }
    progress = 5;
}

[[gnu::noinline]] void compute() {
    for (int i = 0; i < 20'000'000; ++i) { // computing
        progress = i;                      // computing
    }
}

/// Until the file is there.
[[gnu::noinline]] void alternate(const char* file) {
    while (access(file, F_OK) != 0) {
        compute(); // call of compute
        progress = 6;
        timespec time{};
        for (int i = 0; i < 500'000; ++i) {
            clock_gettime(CLOCK_MONOTONIC_COARSE, &time); // clock
        }
        usleep(30'000); // sleeping
        progress = 7;
    }
}

} // namespace solver

int main(int count, char** arguments) {
    const std::string_view task = count > 1 ? arguments[1] : "";
    cuInit(0);
    if (task == "flood") {
        solver::flood();
    } else if (task == "alternate" && count > 2) {
        solver::alternate(arguments[2]);
    } else {
        solver::each_kind();
    }
    std::puts("done");
}
