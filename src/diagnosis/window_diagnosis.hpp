#pragma once

#include <memory>
#include <set>

#include "diagnosis/diagnosis.hpp"
#include "model/recording.hpp"

namespace gpuscope {

/// A stall that a look at the job itself has found, and that lasts.
struct SeenStall {
    std::set<int> gpus; ///< by index
    Instant from;
    bool is_sure = false; ///< This and the next two are as in Stall.
    bool began_earlier = false;
    std::shared_ptr<const Hang> hang;
};

/// Diagnoses the last minutes of a stream of samples, by the rules of a report. It remembers an hour, in bounded
/// memory.
class WindowDiagnosis {
public:
    /// For the live monitor, which follows no job.
    explicit WindowDiagnosis(Duration interval);
    /// For a replay. The recording must outlive it.
    explicit WindowDiagnosis(const Recording& recording);
    WindowDiagnosis(WindowDiagnosis&&) noexcept;
    WindowDiagnosis& operator=(WindowDiagnosis&&) noexcept;
    ~WindowDiagnosis();

    /// In the order of time.
    void add(const Sample& sample);
    /// They replace the last ones, and whatever the readings of their GPUs alone suggest.
    void set_stalls(std::vector<SeenStall> stalls);
    /// Of the `window` that ends at `to`. GPUs whose index is `left_out` get no finding and no say in the verdict.
    [[nodiscard]] Diagnosis diagnose(Instant to, Duration window, const std::set<int>& left_out = {}) const;

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

} // namespace gpuscope
