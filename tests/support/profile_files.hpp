#pragma once

// Small profiles in the formats of PyTorch and Nsight Systems. Times are in microseconds.

#include "diagnosis/report.hpp"
#include "inputs/profiles/profile.hpp"
#include "store/database.hpp"
#include "store/reader.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {

class TorchTrace {
public:
    Json document{{"schemaVersion", 1},
                  {"deviceProperties", {{{"id", 0}, {"name", "NVIDIA A100"}, {"numSms", 108}, {"computeMajor", 8}}}},
                  {"baseTimeNanoseconds", 1'700'000'000'000'000'000},
                  {"traceEvents", Json::array()}};
    int pid = 4242;
    int device = 0;

    Json& add(const std::string& category, const std::string& name, double from, double length) {
        Json& events = document["traceEvents"];
        events.push_back({{"ph", "X"},
                          {"cat", category},
                          {"name", name},
                          {"pid", pid},
                          {"tid", pid},
                          {"ts", from},
                          {"dur", length}});
        return events.back();
    }
    /// With the call that launches it, which ends as the kernel starts.
    void kernel(const std::string& name, double from, double length) {
        add("cuda_runtime", "cudaLaunchKernel", from - 5, 5)["args"] = {{"correlation", ++correlation_}};
        on_gpu("kernel", name, from, length)["args"]["grid"] = {108, 2, 1};
    }
    /// With a call that lasts until the copy is over.
    void copy(const std::string& name, double from, double length, std::int64_t bytes) {
        add("cuda_runtime", "cudaMemcpyAsync", from - 5, length + 5)["args"] = {{"correlation", ++correlation_}};
        on_gpu("gpu_memcpy", name, from, length)["args"]["bytes"] = bytes;
    }
    [[nodiscard]] std::string text() const { return document.dump(); }

private:
    Json& on_gpu(const std::string& category, const std::string& name, double from, double length) {
        Json& event = add(category, name, from, length);
        event.update({{"pid", device}, {"tid", 7}, {"args", {{"device", device}, {"correlation", correlation_}}}});
        return event;
    }

    int correlation_ = 0;
};

/// Five iterations of 100 ms. In each, a DataLoader without workers takes 60 ms, and then a kernel takes 39.
inline TorchTrace starved_trace(int iterations = 5, double loader = 60'000) {
    TorchTrace trace;
    for (int i = 0; i < iterations; ++i) {
        const double from = 1000 + (i * (loader + 40'000));
        trace.add("user_annotation", "ProfilerStep#" + std::to_string(i), from, loader + 40'000);
        trace.add("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", from, loader);
        trace.add("cpu_op", "aten::mm", from + loader, 1000);
        trace.kernel("ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_nn", from + loader + 1000, 39'000);
    }
    return trace;
}

inline constexpr const char* nsight_tables = R"(
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, "end", deviceId, correlationId, globalPid, demangledName, gridX, gridY, gridZ);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, "end", deviceId, correlationId, globalPid, bytes, copyKind, srcKind, dstKind);
CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start, "end", deviceId, correlationId, globalPid);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, "end", globalTid, correlationId, nameId);
CREATE TABLE NVTX_EVENTS (start, "end", eventType, text, globalTid, textId, domainId);
CREATE TABLE TARGET_INFO_GPU (id, name, smCount, computeMajor, computeMinor, totalMemory);
CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId, cudaId, pid);
CREATE TABLE MPI_RANKS (globalTid, rank);
)";

/// Makes an empty export of Nsight Systems.
inline store::Database nsight_export(const Sandbox& sandbox, const std::string& name) {
    sandbox.write(name, "");
    store::Database database(sandbox.path(name), store::Database::Access::write, 0s);
    database.execute(std::string("PRAGMA synchronous = OFF; BEGIN;") + nsight_tables + "COMMIT;");
    return database;
}

/// The same way as the commands go: through a recording.
inline Result<Report> report_of_profile(const Sandbox& sandbox, const std::vector<std::string>& paths) {
    const auto source = [&](const Recording::Visitor& visit) { return profiles::read(paths, visit); };
    return store::write_recording(sandbox.path("/profile.gpuscope"), IfExists::replace, source)
        .and_then([](const store::Writer& writer) { return store::open_recording(writer.path()); })
        .and_then(
            [](const std::unique_ptr<Recording>& recording) { return make_report(*recording, Instant(), never); });
}

} // namespace gpuscope::test
