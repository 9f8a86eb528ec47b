#pragma once

#include <map>
#include <set>

#include "diagnosis/hangs/hang.hpp"
#include "diagnosis/window_diagnosis.hpp"
#include "platform/helper.hpp"
#include "platform/poll_set.hpp"
#include "sampler/options.hpp"

namespace gpuscope {

/// A Hang travels without its table, which only shortens the names of files.
template <class Archive> void members(Archive& /*archive*/, std::shared_ptr<const StackTable>& /*table*/) {}

namespace glance {

inline constexpr const char* stall_role = "gpuscope-stall";

struct StallQuestion {
    int pid = 0;
    SamplerOptions sampler;
    bool names_others_code = false; ///< The answer may have the lines and paths of another user's job.
};

struct StallAnswer {
    bool is_known = false;             ///< The job could be looked at.
    std::vector<ProcessKey> processes; ///< all of the job's
    std::optional<Instant> stalled_since;
    bool is_sure = false;
    bool began_earlier = false;
    std::optional<Hang> hang;
    std::optional<Duration> stall_in; ///< It stands still, and that will be a stall after this time.
    Duration cpu_time{};
};

/// Finds the stalled jobs of a machine, for the monitor and the server. A helper process asks what `gpuscope why` asks,
/// about one job at a time, and only about those whose GPUs are idle or only spin. No call blocks.
class StallWatch {
public:
    StallWatch(const SamplerOptions& sampler, bool names_others_code) : question_{0, sampler, names_others_code} {}
    StallWatch(const StallWatch&) = delete;
    StallWatch& operator=(const StallWatch&) = delete;
    ~StallWatch();

    void take(const Sample& sample);
    void watch(PollSet& poll) const;
    /// True if an answer has come.
    bool advance(const PollSet& poll);

    [[nodiscard]] std::vector<SeenStall> stalls() const;
    /// For how long a job on the GPU has been stalled. It is 0 only if each process there works, or has been looked at.
    [[nodiscard]] Reading stalled_seconds(const GpuSample& gpu) const;

private:
    /// The likeliest to hang is looked at first. One whose GPU spins counts as a rank.
    enum class Suspicion : std::uint8_t { rank, other, notebook };

    /// A process on a GPU.
    struct Holder {
        std::set<int> gpus;
        Suspicion suspicion = Suspicion::other;
        std::optional<Instant> still_since;
        std::optional<Duration> longest_rest; ///< between two spells of work; none until it has worked
        Instant due;
        Duration pause{};
        bool is_known = false;
        std::shared_ptr<const SeenStall> stall; ///< which the processes of a job share; without its GPUs
    };

    void note(const Sample& sample);
    void take_answer(const StallAnswer& answer);

    StallQuestion question_;
    std::optional<Helper> helper_;
    ProcessKey asked_about_;
    std::optional<Instant> started_at_;
    Instant time_; ///< of the last sample
    Instant asked_at_;
    std::map<ProcessKey, Holder> holders_;
};

} // namespace glance
} // namespace gpuscope
