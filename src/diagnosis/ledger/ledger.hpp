#pragma once

// One account of where the time went. The verdict, the budget, the gain and the confidence are all read from it.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "model/reading.hpp"

namespace gpuscope {

/// The branches of the tree of categories: the parts of a budget. Those from `startup` on are set aside, and no verdict
/// rests on them.
enum class Use : std::uint8_t {
    working,
    copying,
    cpu_wait,
    storage_wait,
    nothing,
    unknown,
    startup,
    shutdown,
    prompt,
    vacant,
};

struct UseInfo {
    Use use;
    std::string_view key; ///< in JSON
};

inline constexpr auto uses = std::to_array<UseInfo>({
    {Use::working, "working_seconds"},
    {Use::copying, "copying_seconds"},
    {Use::cpu_wait, "cpu_wait_seconds"},
    {Use::storage_wait, "storage_wait_seconds"},
    {Use::nothing, "nothing_seconds"},
    {Use::unknown, "unknown_seconds"},
    {Use::startup, "startup_seconds"},
    {Use::shutdown, "shutdown_seconds"},
    {Use::prompt, "prompt_seconds"},
    {Use::vacant, "vacant_seconds"},
});

/// What limits a run or a step.
enum class Verdict : std::uint8_t {
    gpu_compute,
    gpu_memory_bandwidth,
    gpu_video,
    gpu_busy,
    underfilled,
    launch,
    transfer,
    communication,
    peer_wait,
    host_cpu,
    host_io,
    host_wait,
    idle,
    unknown,
};

/// The leaves of the tree. `categories` describes each.
enum class Category : std::uint8_t {
    arithmetic,
    memory_traffic,
    kernels,
    small_kernels,
    video,
    upload,
    download,
    pageable_upload,
    pageable_download,
    paging,
    collective,
    launches,
    host_code,
    workers,
    setup,
    own_cores,
    cores_taken,
    storage,
    sleep,
    other_gpu,
    inactive,
    other_program,
    hang,
    unexplained,
    unreadable,
    gap,
    startup,
    shutdown,
    prompt,
    requests,
    vacant,
};

struct CategoryInfo {
    Category category;
    std::string_view id; ///< in JSON
    Use use;
    Verdict verdict; ///< of a run that it limits
};

// clang-format off
inline constexpr auto categories = std::to_array<CategoryInfo>({
    {Category::arithmetic, "arithmetic", Use::working, Verdict::gpu_compute},
    {Category::memory_traffic, "memory-traffic", Use::working, Verdict::gpu_memory_bandwidth},
    {Category::kernels, "kernels", Use::working, Verdict::gpu_busy}, // that no single unit limits
    {Category::small_kernels, "small-kernels", Use::working, Verdict::underfilled},
    {Category::video, "video", Use::working, Verdict::gpu_video},
    {Category::upload, "upload", Use::copying, Verdict::transfer},
    {Category::download, "download", Use::copying, Verdict::transfer},
    {Category::pageable_upload, "pageable-upload", Use::copying, Verdict::transfer},
    {Category::pageable_download, "pageable-download", Use::copying, Verdict::transfer},
    {Category::paging, "paging", Use::copying, Verdict::transfer},
    {Category::collective, "collective", Use::copying, Verdict::communication},
    {Category::launches, "launches", Use::cpu_wait, Verdict::launch},
    {Category::host_code, "host-code", Use::cpu_wait, Verdict::host_cpu}, // of the processes that are on the GPU
    {Category::workers, "workers", Use::cpu_wait, Verdict::host_cpu}, // other processes, which cannot keep up
    {Category::setup, "setup", Use::cpu_wait, Verdict::host_cpu}, // CUDA allocates, frees, loads or compiles
    {Category::own_cores, "own-cores", Use::cpu_wait, Verdict::host_cpu}, // the job uses all that it may
    {Category::cores_taken, "cores-taken", Use::cpu_wait, Verdict::host_cpu}, // by other programs
    {Category::storage, "storage", Use::storage_wait, Verdict::host_io},
    {Category::sleep, "sleep", Use::nothing, Verdict::host_wait},
    {Category::other_gpu, "other-gpu", Use::nothing, Verdict::peer_wait},
    {Category::inactive, "inactive", Use::nothing, Verdict::idle}, // a long pause, with no readings of the host
    {Category::other_program, "other-program", Use::unknown, Verdict::unknown},
    {Category::hang, "hang", Use::unknown, Verdict::unknown},
    {Category::unexplained, "unexplained", Use::unknown, Verdict::unknown}, // a short pause, likewise
    {Category::unreadable, "unreadable", Use::unknown, Verdict::unknown}, // the GPU gave no utilisation
    {Category::gap, "gap", Use::unknown, Verdict::unknown}, // nothing was recorded
    {Category::startup, "startup", Use::startup, Verdict::unknown},
    {Category::shutdown, "shutdown", Use::shutdown, Verdict::unknown},
    {Category::prompt, "prompt", Use::prompt, Verdict::idle},
    {Category::requests, "requests", Use::prompt, Verdict::idle}, // a server waits for them, between its bursts
    {Category::vacant, "vacant", Use::vacant, Verdict::idle}, // no program was on the GPU; only without a job
});
// clang-format on

constexpr const CategoryInfo& info_of(Category category) {
    return categories[static_cast<std::size_t>(category)];
}

/// How an entry is known.
enum class Basis : std::uint8_t {
    inferred, ///< The readings fit, but something else would read the same.
    sampled,  ///< Readings that were taken now and then show it.
    measured, ///< It was traced, or a counter leaves no other explanation.
};

/// Seconds by category, for one GPU or one job in one span of time.
class Ledger {
public:
    void add(Category category, double seconds, Basis basis);
    void add(const Ledger& other, double weight = 1);
    /// Removes up to `most` seconds, evenly from the categories of `use`, and returns how many it removed.
    double take(Use use, double most);
    double take(Category category, double most);
    /// Gives all the seconds of one category to another.
    void move(Category from, Category to, Basis basis);
    /// Moves up to `most` seconds into `to`, from the first of `from` that has them. Returns how many it moved.
    double rebook(std::initializer_list<Category> from, Category to, double most, Basis basis);
    /// Lowers every entry that has a better basis.
    void limit_basis(Basis best);

    [[nodiscard]] double operator[](Category category) const { return entry(category).seconds; }
    [[nodiscard]] double operator[](Use use) const;
    /// The mean of its parts', by their seconds.
    [[nodiscard]] Basis basis(Category category) const;
    [[nodiscard]] double total() const;
    /// All that is not set aside.
    [[nodiscard]] double judged() const;
    /// Of that, from 0 to 1.
    [[nodiscard]] double share(Use use) const;
    [[nodiscard]] double share(Category category) const;
    /// The seconds in which the GPU worked or copied.
    [[nodiscard]] double active() const { return (*this)[Use::working] + (*this)[Use::copying]; }
    [[nodiscard]] Category largest(Use use) const;
    /// Of the four from `copying` to `nothing`.
    [[nodiscard]] Use largest_wait() const;
    /// How many times as fast the judged time would pass without that wait; unknown if next to nothing would be left.
    [[nodiscard]] Reading greatest_speedup() const;

private:
    struct Entry {
        double seconds = 0;
        double certainty = 0; ///< each part's seconds times the rank of its basis
    };

    [[nodiscard]] const Entry& entry(Category category) const { return entries_[static_cast<std::size_t>(category)]; }
    Entry& entry(Category category) { return entries_[static_cast<std::size_t>(category)]; }

    std::array<Entry, categories.size()> entries_{};
};

} // namespace gpuscope
