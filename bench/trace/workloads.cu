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

// The warm-up does not count: the first seconds cost more, which a long job does not notice.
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

// Threads that launch, capture graphs and allocate while CUPTI comes and goes. No launch may be lost.
void stress(double seconds, int roles) {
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
                    check(cudaStreamBeginCapture(stream, roles == 1 ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeThreadLocal));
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

} // namespace probe

int main(int count, char** words) {
    using namespace probe;
    const std::string job = count > 1 ? words[1] : "";
    const double seconds = count > 2 ? std::atof(words[2]) : 0;
    const long long nanoseconds = count > 3 ? std::atoll(words[3]) * 1000 : 0;
    if (job == "agree") {
        agree();
    } else if (job == "stress") {
        stress(seconds, count > 3 ? std::atoi(words[3]) : 4);
    } else if (job == "launches") {
        rate_of(4, seconds, launch_many);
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
        std::fputs("usage: workloads agree | stress SECONDS [THREADS] | launches SECONDS | launch-on | waits|events SECONDS MICROSECONDS\n", stderr);
        return 2;
    }
}
