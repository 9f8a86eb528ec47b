#pragma once

// What the reader of each format fills in.

#include <limits>
#include <map>
#include <optional>

#include "inputs/profiles/event_sorter.hpp"
#include "inputs/profiles/names.hpp"
#include "model/recording.hpp"

namespace gpuscope::profiles {

/// Later times are not believed. It is 126 years, so that sums and differences of times cannot overflow.
inline constexpr Nanos latest_time = 4'000'000'000'000'000'000;

/// From the first start to the last end.
struct Extent {
    Nanos start = latest_time;
    Nanos end = -latest_time;

    void add(Nanos from, Nanos to) { *this = {std::min(start, from), std::max(end, to)}; }
    [[nodiscard]] bool empty() const { return end < start; }
    [[nodiscard]] Nanos length() const { return std::max<Nanos>(end - start, 0); }
};

/// All that one file says, apart from its events. Unknown text is empty.
struct ProfileFile {
    struct Process {
        int pid = 0;
        std::string name;
        std::optional<int> rank;
        double overhead_seconds = 0; ///< an estimate of the time that the profiler cost it
    };
    struct Thread {
        std::size_t process = 0;
        std::int64_t tid = 0;
        std::int64_t launches = 0;
        bool has_iterations = false;
    };
    /// One process's use of one GPU.
    struct Lane {
        std::size_t process = 0;
        int gpu = 0; ///< a key of `gpus`
    };
    struct Gpu {
        std::string name;
        int multiprocessors = 0;
        Reading capability_major;
        Reading capability_minor;
        Reading total_bytes;
        double peak_bytes = 0; ///< that the job held; 0 if that is unknown
    };

    std::string path;
    std::string host;
    Frameworks frameworks;
    std::optional<int> world_size;
    bool numbers_gpus_by_host = false; ///< Other files of its host mean the same GPU by the same number.
    bool has_python_calls = false;
    bool has_kernels = false;
    Nanos epoch = 0; ///< what its times count from, as Unix time

    std::vector<Process> processes;
    std::vector<Thread> threads;
    std::vector<Lane> lanes;
    std::map<int, Gpu> gpus;
    /// The names of copies, by `call_key`. A call starts before its copy, and needs to know which way that goes.
    std::unordered_map<std::uint64_t, std::uint32_t> routes;

    Extent window; ///< the time that the report is about
    Extent of_gpus;
    Extent of_threads;
    std::vector<EventSorter::Run> runs;
};

constexpr std::uint64_t call_key(std::size_t process, std::uint32_t correlation) {
    return (std::uint64_t{process} << 32U) | correlation;
}

/// The files of one job. A reader adds to the last of them.
class Collection {
public:
    explicit Collection(EventSorter sorter) : events(std::move(sorter)) {}

    ProfileFile& file() { return files.back(); }
    /// These three give places in the file's lists, and make the entries that are new.
    std::size_t process(int pid);
    std::uint32_t thread(std::size_t process, std::int64_t tid);
    std::uint32_t lane(std::size_t process, int gpu);
    /// The event needs no `name`. One with impossible times is only counted.
    void add(Event event, std::string_view name);
    /// Fails once the files have passed one of the limits.
    [[nodiscard]] Result<void> check_limits() const;
    Result<void> close_file();

    std::vector<ProfileFile> files;
    Names names;
    EventSorter events;
    std::int64_t bad_events = 0;
    std::vector<std::string> notes;

private:
    std::map<std::pair<std::size_t, std::int64_t>, std::uint32_t> threads_;
    std::int64_t event_count_ = 0;
    std::size_t route_count_ = 0;
    std::size_t lane_count_ = 0;
};

/// The readers. Each fills in the collection's last file, whose `path` is set.
Result<void> read_pytorch_trace(Collection& collection);
Result<void> read_nsight_export(Collection& collection);
/// Whether an SQLite file was written by Nsight Systems.
bool is_nsight_export(const std::string& path);

} // namespace gpuscope::profiles
