#pragma once

// The evidence of a conclusion, as named values. present/wording puts them into sentences.

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.hpp"
#include "health/xid.hpp"
#include "model/device.hpp"
#include "model/event.hpp"
#include "model/notice.hpp"
#include "model/process.hpp"
#include "model/team.hpp"

namespace gpuscope {

/// Who has a card's memory at one moment.
struct MemorySplit {
    struct Holder {
        int pid = 0;
        std::shared_ptr<const ProcessIdentity> identity; ///< null if it was not visible
        Owner owner = Owner::unknown;
        Reading bytes;
        Reading managed_mapped_bytes;
        Reading tensor_bytes; ///< This and the next two are known only where a framework has told them.
        Reading cache_bytes;
        Reading peak_tensor_bytes;

        /// The context, libraries, and whatever else was allocated outside the framework.
        [[nodiscard]] Reading rest_bytes() const {
            return bytes.known() && tensor_bytes.known()
                       ? Reading(std::max(bytes.value() - tensor_bytes.value() - cache_bytes.value_or(0), 0.0))
                       : Reading();
        }
    };

    Instant time;
    Reading total_bytes;
    Reading used_bytes;
    Reading reserved_bytes;
    Reading unattributed_bytes;
    Reading free_bytes;
    std::vector<Holder> holders; ///< the largest first
};

struct Hang;

namespace fact {

/// A moment, counted from the start of a recording, or back from now in the live monitor.
struct Time {
    double seconds = 0;
    bool ago = false;
};

/// A thread, or a whole process.
struct Thread {
    int pid = 0;
    std::shared_ptr<const ProcessIdentity> identity; ///< null if it was not visible
    int tid = 0;                                     ///< 0 for the whole process
    std::string thread_name;
};

/// Threads or processes of one name, and the cores that they used together.
struct CpuUser {
    std::vector<Thread> threads;
    double cores = 0;
};

struct GpuShare {
    Device gpu;
    Reading share;
};

struct TimedEvent {
    Time time;
    Event event;
};

/// A number's unit is the end of its name, as in JSON. Text is a name from outside, such as a step's, and never a
/// sentence. A fact that is false, unknown or empty counts as absent.
using Value =
    std::variant<bool, Reading, std::string, Time, std::vector<Thread>, std::vector<Task>, std::vector<CpuUser>,
                 std::vector<Device>, std::vector<GpuShare>, std::vector<TimedEvent>, std::vector<Notice>,
                 std::shared_ptr<const MemorySplit>, health::XidKind, std::shared_ptr<const Hang>>;

} // namespace fact

class Facts {
public:
    struct Entry {
        std::string_view name;
        fact::Value value;
    };

    /// Replaces a fact of the same name, which must be a literal.
    Facts& set(std::string_view name, fact::Value value);
    /// The two commonest kinds, which need no variant where they are called.
    Facts& number(std::string_view name, Reading value);
    Facts& flag(std::string_view name, bool value = true);

    /// Null if it is absent.
    [[nodiscard]] const fact::Value* find(std::string_view name) const;
    [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

private:
    std::vector<Entry> entries_;
};

} // namespace gpuscope
