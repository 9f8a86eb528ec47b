#pragma once

#include <map>

#include "model/recording.hpp"
#include "store/open.hpp"

// Reads the tables of a recording that hold no readings.

namespace gpuscope::store {

RecordingInfo read_info(const Database& database);
/// The same of a file, without reading more of it.
Result<RecordingInfo> peek_info(const std::string& path);
/// By index, without readings.
std::vector<GpuSample> read_gpus(const Database& database);
Steps read_steps(const Database& database, const RecordingInfo& info, Damage damage);
std::vector<Event> read_events(const Database& database, const RecordingInfo& info, Damage damage);

/// Looks up the processes and threads that readings refer to, and remembers a bounded number of them.
class Names {
public:
    struct Process {
        int pid = 0;
        std::shared_ptr<const ProcessIdentity> identity; ///< null if it was not visible
        std::shared_ptr<const ProcessIdentity> outsider; ///< the same without its arguments
    };

    /// `ranks` is what `read_ranks` gave.
    Names(const Database& database, Damage damage, const std::map<int, int>& ranks);

    const Process& process(std::int64_t id);
    /// Without readings.
    const BusyThread& thread(std::int64_t id);

private:
    Damage damage_;
    const std::map<int, int>* early_ranks_; ///< null if the processes have their own
    Statement select_process_;
    Statement select_thread_;
    std::map<std::int64_t, Process> processes_;
    std::map<std::int64_t, BusyThread> threads_;
};

} // namespace gpuscope::store
