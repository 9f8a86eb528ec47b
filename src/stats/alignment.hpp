#pragma once

// What the statistics and the diagnosis must agree on, as they read the same samples.

#include <algorithm>
#include <optional>
#include <vector>

#include "model/recording.hpp"

namespace gpuscope {

/// Numbers the GPUs in the order of their coming. The parts of a rotation may each index them differently.
class GpuPlaces {
public:
    /// `likely` is its place in its sample. A new GPU gets the next number.
    std::size_t of(const Device& device, std::size_t likely) {
        const auto is_it = [&](const Device& known) {
            return known.uuid == device.uuid && (!device.uuid.empty() || known.index == device.index);
        };
        // A GPU gets its UUID once it has been opened.
        if (likely < devices_.size() && devices_[likely].index == device.index &&
            (is_it(devices_[likely]) || devices_[likely].uuid.empty())) {
            if (devices_[likely].uuid.empty()) {
                devices_[likely] = device;
            }
            return likely;
        }
        // Logs that were made anonymous give every GPU the same UUID.
        if (const auto found = std::ranges::find_if(devices_, is_it);
            found != devices_.end() && likely < devices_.size()) {
            return static_cast<std::size_t>(found - devices_.begin());
        }
        devices_.push_back(device);
        return devices_.size() - 1;
    }

private:
    std::vector<Device> devices_;
};

/// A longer wait for a reading that is due every `period` is a gap.
constexpr Duration longest_wait(Duration period) {
    return (2 * period) + 1s;
}

/// The time that each of a series of readings stands for: that since the last, unless it is a gap.
class ReadingSpans {
public:
    /// A log starts with its first reading, which counts like any other.
    ReadingSpans(const RecordingInfo& info, Duration least_interval)
        : interval_(std::max(info.interval, least_interval)),
          earliest_(info.subject == Subject::log ? Instant() : info.start.instant) {}

    /// Moves on to a later reading, and gives the start of its span.
    Instant advance(Instant time) {
        follows_ = last_ && time - *last_ <= longest_wait(interval_);
        const Instant from = follows_ ? *last_ : std::min(std::max(time - interval_, earliest_), time - 1us);
        last_ = time;
        return from;
    }
    [[nodiscard]] bool is_new(const std::optional<Instant>& time) const { return time > last_; }
    [[nodiscard]] bool follows() const { return follows_; }

private:
    Duration interval_;
    Instant earliest_;
    std::optional<Instant> last_;
    bool follows_ = false;
};

/// The job's single processes and threads are read at least this often.
inline constexpr Duration longest_job_period = 11s;

} // namespace gpuscope
