#pragma once

#include "stats/scopes.hpp"

namespace gpuscope {

/// Adds up the statistics of a run and of its steps as the samples pass.
class UsageSums {
public:
    struct Totals {
        std::vector<ReportedGpu> gpus;
        std::vector<Usage> scopes;
        std::vector<ProcessReport> processes;
    };

    /// `info` and `spans` must outlive it.
    UsageSums(const RecordingInfo& info, std::span<const ScopeSpan> spans, std::size_t scopes);
    ~UsageSums();

    void add(const Sample& sample);
    Totals finish();

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

} // namespace gpuscope
