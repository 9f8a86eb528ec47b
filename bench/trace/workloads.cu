// Jobs for measure.py. Each prints one JSON object a line, but launch-on a number.
#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <nvtx3/nvToolsExt.h>
#include <sys/resource.h>

#include "../diagnosis/in_cuda/job.cuh"

namespace probe {

template <int Variant> __global__ void last(long long nanoseconds) {
    long long start = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    for (long long time = start; time - start < nanoseconds;) {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    }
}

__global__ void count(unsigned long long* counter) {
    ++*counter;
}

constexpr long long millisecond = 1'000'000;

// A step, and what CUDA's events say of it.
template <typename Action> void timed(const char* step, const char* budget, Action action) {
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    action(); // so that nothing is loaded within the step
    wait_for_gpu();
    nvtxRangePushA(step);
    check(cudaEventRecord(start));
    action();
    check(cudaEventRecord(end));
    wait_for_gpu();
    nvtxRangePop();
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, end));
    std::printf("{\"step\": \"%s\", \"budget\": \"%s\", \"seconds\": %f}\n", step, budget, milliseconds / 1000);
}

void agree() {
    const size_t bytes = size_t{1} << 30;
    void *device, *pinned;
    std::vector<char> pageable(bytes, 1);
    check(cudaMalloc(&device, bytes));
    check(cudaMallocHost(&pinned, bytes));
    timed("kernels", "kernels", [] {
        for (int i = 0; i < 100; ++i) {
            last<0><<<33, 32>>>(3 * millisecond);
        }
    });
    timed("pinned in", "copies_in", [&] { check(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyDefault)); });
    timed("pinned out", "copies_out", [&] { check(cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDefault)); });
    timed("pageable in", "copies_in", [&] { check(cudaMemcpy(device, pageable.data(), bytes, cudaMemcpyDefault)); });
    cudaStream_t streams[2];
    for (cudaStream_t& stream : streams) {
        check(cudaStreamCreate(&stream));
    }
    timed("two streams", "kernels", [&] {
        last<1><<<1, 32, 0, streams[0]>>>(200 * millisecond);
        last<1><<<1, 32, 0, streams[1]>>>(300 * millisecond);
    });
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    check(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 100; ++i) {
        last<2><<<264, 32, 0, streams[0]>>>(2 * millisecond);
    }
    check(cudaStreamEndCapture(streams[0], &graph));
    check(cudaGraphInstantiate(&runnable, graph));
    timed("graph", "kernels", [&] { check(cudaGraphLaunch(runnable, streams[0])); });
    void* spike;
    check(cudaMalloc(&spike, 7 * bytes)); // too short for any polling
    check(cudaFree(spike));
    std::printf("{\"peak\": \"device\", \"bytes\": %zu}\n{\"peak\": \"pinned\", \"bytes\": %zu}\n", 8 * bytes, bytes);
}

double cpu_seconds() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

// The warm-up does not count.
template <typename Action> void rate_of(double warm_up, double seconds, Action action) {
    wait_for_gpu();
    repeat_for(warm_up, action);
    long rounds = 0;
    const double start = now_seconds(), cpu = cpu_seconds();
    repeat_for(seconds, [&] { action(), ++rounds; });
    const double took = now_seconds() - start;
    std::printf("{\"rate\": %f, \"cores\": %f}\n", rounds / took, (cpu_seconds() - cpu) / took);
}

void launch_many() {
    for (int i = 0; i < 1000; ++i) {
        last<0><<<1, 1>>>(0);
    }
    wait_for_gpu();
}

// Launches until its input ends. For each byte of input, it tells the rate since the byte before.
void launch_on() {
    struct Progress {
        long rounds;
        double seconds;
    };
    std::mutex mutex;
    std::atomic<bool> ended = false;
    launch_many();
    Progress progress{0, now_seconds()};
    std::thread answering([&, before = progress]() mutable {
        while (std::getchar() != EOF) {
            const std::lock_guard lock(mutex);
            std::printf("%f\n", (progress.rounds - before.rounds) / (progress.seconds - before.seconds));
            std::fflush(stdout);
            before = progress;
        }
        ended = true;
    });
    while (!ended) {
        launch_many();
        const std::lock_guard lock(mutex);
        progress = {progress.rounds + 1, now_seconds()};
    }
    answering.join();
}

// Threads that launch, capture graphs and allocate, all at once.
void stress(double seconds) {
    constexpr int roles = 4;
    std::atomic<long> launches = 0;
    std::vector<std::thread> threads;
    for (int role = 0; role < roles; ++role) {
        threads.emplace_back([&, role] {
            cudaStream_t stream;
            unsigned long long *counter, made = 0, counted = 0;
            check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
            check(cudaMalloc(&counter, sizeof *counter));
            check(cudaMemsetAsync(counter, 0, sizeof *counter, stream));
            repeat_for(seconds, [&] {
                if (role == 0) {
                    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
                }
                for (int i = 0; i < 50; ++i, ++made) {
                    count<<<1, 1, 0, stream>>>(counter);
                }
                if (role == 0) {
                    cudaGraph_t graph;
                    cudaGraphExec_t runnable;
                    check(cudaStreamEndCapture(stream, &graph));
                    check(cudaGraphInstantiate(&runnable, graph));
                    check(cudaGraphLaunch(runnable, stream));
                    check(cudaStreamSynchronize(stream));
                    check(cudaGraphExecDestroy(runnable));
                    check(cudaGraphDestroy(graph));
                } else if (role == 1) {
                    void* block;
                    check(cudaMallocAsync(&block, 1 << 20, stream));
                    check(cudaFreeAsync(block, stream));
                }
                check(cudaStreamSynchronize(stream));
            });
            check(cudaMemcpyAsync(&counted, counter, sizeof counted, cudaMemcpyDefault, stream));
            check(cudaStreamSynchronize(stream));
            require(counted == made, "launches were lost");
            launches += made;
        });
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
    std::printf("{\"launches\": %ld}\n", launches.load());
}

__global__ void wait_for_host(volatile int* state, long long nanoseconds) {
    for (const auto end = gpu_nanoseconds() + nanoseconds; *state == 0 && gpu_nanoseconds() < end;) {
    }
    if (*state == 0) {
        *state = -1;
    }
}

// A kernel waits for the host, which launches others meanwhile. A tracer that made the host wait for the GPU would
// hang this job, were it not for the kernel's time limit.
void host_wait(double seconds) {
    cudaStream_t waiting, busy;
    check(cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking));
    check(cudaStreamCreateWithFlags(&busy, cudaStreamNonBlocking));
    volatile int* const state = pinned_array<int>(1);
    long launches = 1;
    const auto flood = [&] {
        for (int i = 0; i < 100; ++i, ++launches) {
            last<0><<<1, 1, 0, busy>>>(0);
        }
        check(cudaStreamSynchronize(busy));
    };
    repeat_for(seconds / 2, flood);
    *state = 0;
    wait_for_host<<<1, 1, 0, waiting>>>(state, static_cast<long long>((seconds + 3) * 1e9));
    repeat_for(seconds, flood);
    require(*state == 0, "the host was made to wait for the kernel");
    *state = 1;
    wait_for_gpu();
    std::printf("{\"launches\": %ld}\n", launches);
}

// One graph over and over, as a server of language models runs it. The GPU's free memory must not shrink.
void replay(double seconds) {
    constexpr int nodes = 500;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < nodes; ++i) {
        last<0><<<1, 1, 0, stream>>>(0);
    }
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&runnable, graph));
    long launches = 0;
    const auto run = [&] {
        check(cudaGraphLaunch(runnable, stream));
        check(cudaStreamSynchronize(stream));
        launches += nodes;
    };
    run();
    size_t before, after, total;
    check(cudaMemGetInfo(&before, &total));
    repeat_for(seconds, run);
    check(cudaMemGetInfo(&after, &total));
    std::printf("{\"launches\": %ld, \"rate\": %f, \"grown_bytes\": %ld}\n", launches, launches / seconds,
                static_cast<long>(before - after));
}

// A known number of each kind of call that the tracer times.
void calls() {
    constexpr int rounds = 100;
    std::vector<char> host(1 << 20);
    cudaEvent_t done;
    check(cudaEventCreate(&done));
    for (int i = 0; i < rounds; ++i) {
        void* block;
        check(cudaMalloc(&block, host.size()));
        last<0><<<1, 1>>>(millisecond);
        check(cudaDeviceSynchronize());
        check(cudaEventRecord(done));
        check(cudaEventSynchronize(done));
        check(cudaStreamSynchronize(nullptr));
        check(cudaMemcpy(host.data(), block, host.size(), cudaMemcpyDeviceToHost));
        check(cudaFree(block));
    }
    std::printf("{\"launches\": %d, \"blocked\": %d, \"allocation\": %d, \"free\": %d}\n", rounds, 4 * rounds, rounds,
                rounds);
}

} // namespace probe

int main(int count, char** words) {
    using namespace probe;
    const std::string job = count > 1 ? words[1] : "";
    const double seconds = count > 2 ? std::atof(words[2]) : 0;
    const long long nanoseconds = count > 3 ? std::atoll(words[3]) * 1000 : 0;
    if (job == "agree") {
        agree();
    } else if (job == "stress") {
        stress(seconds);
    } else if (job == "host-wait") {
        host_wait(seconds);
    } else if (job == "replay") {
        replay(seconds);
    } else if (job == "calls") {
        calls();
    } else if (job == "launches") {
        rate_of(0.3, seconds, launch_many);
    } else if (job == "launch-on") {
        launch_on();
    } else if (job == "waits") {
        rate_of(0.1, seconds, [&] { last<0><<<1, 1>>>(nanoseconds), wait_for_gpu(); });
    } else if (job == "events") {
        cudaEvent_t done;
        check(cudaEventCreate(&done));
        rate_of(0.1, seconds, [&] {
            last<0><<<1, 1>>>(nanoseconds);
            check(cudaEventRecord(done));
            check(cudaEventSynchronize(done));
        });
    } else {
        std::fputs("usage: workloads agree | calls | stress|host-wait|replay|launches SECONDS | launch-on | waits|events SECONDS MICROSECONDS\n", stderr);
        return 2;
    }
}
