#pragma once

#include <optional>

#include "platform/helper.hpp"
#include "platform/poll_set.hpp"
#include "record/output.hpp"

namespace gpuscope::record {

inline constexpr const char* hang_check_role = "gpuscope-check";

struct HangQuestion {
    std::string path;   ///< of the recording, which is still being written
    std::string folder; ///< that has those of the job's other tasks; may be empty
    std::optional<int> rank;
    bool is_known = false; ///< It was stalled at the last check, so it only matters whether it still stands.
};

struct HangAnswer {
    bool moves = false; ///< The job has just made progress.
    bool is_stalled = false;
    std::string text;   ///< empty if another task tells it
    Duration next_in{}; ///< The answer cannot change sooner.
    Duration cpu_time{};
};

/// Says once that the job has stalled, and once that it goes on. While the job keeps a GPU and a CPU at work, it does
/// nothing. Otherwise a helper process now and then diagnoses the end of the recording: this one must not open that
/// file, as it would lose its locks on it.
class HangWatch {
public:
    HangWatch(const Plan& plan, Say say);

    void take(const Sample& sample, const std::string& path);
    void watch(PollSet& poll) const;
    void advance(const PollSet& poll);

private:
    HangQuestion question_;
    Say say_;
    std::optional<Helper> helper_;
    Instant start_;
    Instant due_;
    bool has_told_ = false;
    bool has_moved_ = false; ///< at the last check
};

} // namespace gpuscope::record
