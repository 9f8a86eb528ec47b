#include "diagnosis/diagnosis.hpp"

#include <algorithm>
#include <numeric>

namespace gpuscope {
namespace {

struct VerdictInfo {
    std::string_view id;
    std::string_view meaning;
};

constexpr auto verdicts = std::to_array<VerdictInfo>({
    {"gpu-compute", "the chip is full, and arithmetic is the limit"},
    {"gpu-memory-bandwidth", "the chip is full, and its memory's speed is the limit"},
    {"gpu-busy", "the GPU is the limit"},
    {"underfilled", "kernels run all the time, on a small part of the chip"},
    {"launch", "launching many small kernels is the limit"},
    {"transfer", "copies between host and GPU are the limit"},
    {"communication", "the GPUs spend their time on each other"},
    {"host-cpu", "the GPU waits for CPU work"},
    {"host-io", "the GPU waits for storage"},
    {"host-wait", "the GPU works at times, and in between the job sleeps"},
    {"idle", "nothing works"},
    {"unknown", "the readings do not say"},
});

} // namespace

std::string_view severity_id(Severity severity) {
    constexpr std::array<std::string_view, 3> ids{"info", "warning", "critical"};
    return ids.at(static_cast<std::size_t>(severity));
}

std::string_view confidence_id(Confidence confidence) {
    constexpr std::array<std::string_view, 3> ids{"possible", "likely", "confirmed"};
    return ids.at(static_cast<std::size_t>(confidence));
}

std::string_view verdict_id(Verdict verdict) {
    return verdicts.at(static_cast<std::size_t>(verdict)).id;
}

std::string_view verdict_meaning(Verdict verdict) {
    return verdicts.at(static_cast<std::size_t>(verdict)).meaning;
}

void TimeBudget::add(const TimeBudget& other, double weight) {
    for (std::size_t i = 0; i < seconds_.size(); ++i) {
        seconds_[i] += weight * other.seconds_[i];
    }
}

double TimeBudget::total() const {
    return std::accumulate(seconds_.begin(), seconds_.end(), 0.0);
}

double TimeBudget::judged() const {
    return std::accumulate(seconds_.begin(), seconds_.begin() + static_cast<int>(Use::startup), 0.0);
}

double TimeBudget::share(Use use) const {
    return judged() > 0 ? (*this)[use] / judged() : 0;
}

Use TimeBudget::largest_wait() const {
    return std::ranges::max({Use::copying, Use::cpu_wait, Use::storage_wait, Use::nothing}, {},
                            [&](Use use) { return (*this)[use]; });
}

Reading TimeBudget::greatest_speedup() const {
    constexpr double least_rest = 0.01;
    const double rest = 1 - share(largest_wait());
    return rest >= least_rest && share(Use::unknown) < 1 && judged() > 0 ? Reading(1 / rest) : Reason::not_recorded;
}

} // namespace gpuscope
