#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "model/device_variables.hpp"
#include "model/sample.hpp"
#include "model/step.hpp"

namespace gpuscope {

/// What a recording is of.
enum class Subject : std::uint8_t { command, process, machine, log, profile };

std::string_view subject_id(Subject subject);

/// What the recorder says of itself.
struct RecorderHealth {
    std::int64_t ticks = 0;
    std::int64_t late_ticks = 0;       ///< skipped, or more than half an interval late
    std::int64_t dropped_readings = 0; ///< implausible ones
    std::int64_t dropped_samples = 0;  ///< while the file could not be written for too long
    std::int64_t ignored_marks = 0;
    std::optional<double>
        cpu_seconds; ///< of the recorder and its helpers; of a profile, what its profiler cost the job

    /// With a `sign` of -1 it subtracts.
    void add(const RecorderHealth& other, int sign = 1);
};

struct Team;

/// All of a recording that has no time. Unknown text is empty.
struct RecordingInfo {
    Subject subject = Subject::machine;
    std::string gpuscope_version;
    std::string hostname;
    std::string command; ///< quoted as for a shell, with secrets masked; of a log or a profile, its file's name
    std::string directory;
    std::optional<int> pid;
    std::map<std::string, std::string> environment; ///< a short list of named variables
    std::map<std::string, std::string> machine;     ///< processor, kernel and the like
    DriverInfo driver;
    std::string driver_failure; ///< why the driver last showed no GPU
    std::string marks_path;     ///< where its recorder takes marks
    std::string injected;       ///< the options of `run` that loaded a library into the job

    Anchor start;
    bool has_wall_clock = true; ///< false for a log without dates
    bool has_durations = true;  ///< false for a log that does not show how far apart its readings are
    Instant end;
    Duration interval{};

    bool complete = false;        ///< its recorder finished it
    std::optional<int> exit_code; ///< as a shell gives it
    std::optional<int> signal;    ///< that killed the command
    RecorderHealth health;
    std::vector<std::string> notes;   ///< sentences that whoever reads it should see
    std::shared_ptr<const Team> team; ///< of model/team.hpp; null unless it was merged from those of a job's tasks

    [[nodiscard]] bool has_job() const { return subject != Subject::machine && subject != Subject::log; }
    /// It was made from another program's file.
    [[nodiscard]] DeviceVariables device_variables() const;
    [[nodiscard]] bool is_imported() const { return subject == Subject::log || subject == Subject::profile; }
    /// Whether it was made for a job that such a process is not known to be part of.
    [[nodiscard]] bool is_outsider(Owner owner) const { return pid && owner != Owner::job; }
    [[nodiscard]] double seconds_at(Instant time) const { return to_seconds(time - start.instant); }
};

struct TraceVisitor;
struct StackTable;
struct StackVisitor;

/// Something that was recorded. Samples are read on demand, so it may be of any length.
class Recording {
public:
    using Visitor = std::function<void(const Sample&)>;

    virtual ~Recording() = default;

    [[nodiscard]] virtual const RecordingInfo& info() const = 0;
    [[nodiscard]] virtual const Steps& steps() const = 0;
    /// Oldest first.
    [[nodiscard]] virtual const std::vector<Event>& events() const = 0;
    /// Visits the samples with `from <= time <= to`, in order. Each is whole: a part that was not read at that
    /// moment keeps its last readings, and its `read_at` says so. The sample lasts until the visitor returns.
    /// Going on from where the last call ended is cheap; after a jump, parts are unknown until they are next read.
    virtual Result<void> read(Instant from, Instant to, const Visitor& visit) = 0;
    /// Visits what was traced inside the job, as model/trace.hpp describes it. Mostly there is nothing.
    virtual Result<void> read_trace(const TraceVisitor& /*visit*/) { return {}; }
    /// What its stack samples refer to, as model/stacks.hpp describes it. Null if it has none.
    virtual Result<std::shared_ptr<const StackTable>> stack_table() { return nullptr; }
    /// Visits the stack samples with `from <= time <= to`, and the traced calls that overlap that time. All their
    /// numbers are valid in the table that `stack_table` last gave.
    virtual Result<void> read_stacks(Instant /*from*/, Instant /*to*/, const StackVisitor& /*visit*/) { return {}; }
    /// Takes in what a recorder has added since. True if there is any.
    virtual Result<bool> refresh() { return false; }
};

/// A recording that keeps all but its samples in memory.
class LoadedRecording : public Recording {
public:
    [[nodiscard]] const RecordingInfo& info() const override { return info_; }
    [[nodiscard]] const Steps& steps() const override { return steps_; }
    [[nodiscard]] const std::vector<Event>& events() const override { return events_; }

protected:
    RecordingInfo info_;
    Steps steps_;
    std::vector<Event> events_;
};

} // namespace gpuscope
