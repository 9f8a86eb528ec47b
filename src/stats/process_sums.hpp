#pragma once

#include <map>
#include <vector>

#include "stats/usage.hpp"

namespace gpuscope {

/// Sums up each process of a recording. Of very many, it keeps those that matter most.
class ProcessSums {
public:
    /// Each reading stands for `seconds`.
    void add(const Process& process, Instant time, double seconds);
    void add(const JobProcess& process, double seconds);
    std::vector<ProcessReport> take();

private:
    struct Entry {
        ProcessReport report;
        Instant counted_at;
        std::map<int, ThreadReport> threads;
    };

    Entry& entry(ProcessKey key, const std::shared_ptr<const ProcessIdentity>& identity);
    std::vector<ProcessKey> ranked() const;

    std::map<ProcessKey, Entry> entries_;
};

} // namespace gpuscope
