#include "server/history.hpp"

#include <algorithm>

#include "base/version.hpp"
#include "model/sample_changes.hpp"
#include "model/timeline.hpp"

namespace gpuscope::server {
namespace {

/// Reading from anywhere replays no more samples than this.
constexpr std::size_t whole_period = 64;

/// Visits what changes from tick to tick, always in the same order.
template <class AnySample> void each_changing(AnySample& sample, const auto& visit) {
    visit(sample.host_read_at);
    std::ranges::for_each(sample.host.items(), visit);
    for (auto& gpu : sample.gpus) {
        visit(gpu.read_at);
        std::ranges::for_each(gpu.readings.items(), visit);
        for (auto& process : gpu.processes) {
            std::ranges::for_each(process.readings.items(), visit);
        }
    }
}

Reading packed(Reading reading) {
    return reading;
}
/// A double holds 285 years of microseconds exactly.
Reading packed(const std::optional<Instant>& time) {
    return time ? Reading(static_cast<double>(time->time_since_epoch().count())) : Reading();
}
void unpack(Reading value, Reading& reading) {
    reading = value;
}
void unpack(Reading value, std::optional<Instant>& time) {
    time = value.known() ? std::optional(Instant(Duration(static_cast<std::int64_t>(value.value())))) : std::nullopt;
}

std::vector<Reading> readings_of(const Sample& sample) {
    std::vector<Reading> readings;
    each_changing(sample, [&](const auto& item) { readings.push_back(packed(item)); });
    return readings;
}

std::size_t size_of(const Sample& sample) {
    constexpr std::size_t texts = 256;
    std::size_t bytes = sizeof(Sample) + texts + (sample.events.size() * sizeof(Event));
    for (const GpuSample& gpu : sample.gpus) {
        bytes += sizeof(GpuSample) + texts + (gpu.processes.size() * sizeof(Process)) +
                 (gpu.slices.size() * (sizeof(Slice) + texts));
    }
    return bytes;
}

} // namespace

struct History::Frame {
    struct Change {
        double value = 0;
        std::uint32_t place = 0;
        Reason reason = Reason::none;
    };

    Instant time;
    std::shared_ptr<const Sample> whole; ///< or else the changes since the frame before
    std::vector<Change> changes;

    [[nodiscard]] std::size_t bytes() const {
        constexpr std::size_t bookkeeping = 64;
        return sizeof(Frame) + bookkeeping + (whole ? size_of(*whole) : changes.size() * sizeof(Change));
    }
};

class History::Copy : public LoadedRecording {
public:
    Copy(RecordingInfo info, Frames frames, std::vector<Event> events, Selection processes)
        : frames_(std::move(frames)), processes_(std::move(processes)) {
        info_ = std::move(info);
        events_ = std::move(events);
    }

    Result<void> read(Instant from, Instant to, const Visitor& visit) override {
        auto at = std::ranges::lower_bound(frames_, from, {}, &Frame::time);
        while (at != frames_.end() && !(*at)->whole) {
            --at;
        }
        Sample sample;
        std::vector<Reading> readings;
        for (; at != frames_.end() && (*at)->time <= to; ++at) {
            const Frame& frame = **at;
            if (frame.whole) {
                readings = readings_of(sample = *frame.whole);
            }
            for (const Frame::Change& change : frame.changes) {
                readings[change.place] = change.reason == Reason::none ? Reading(change.value) : change.reason;
            }
            if (frame.time >= from) {
                auto next = readings.begin();
                each_changing(sample, [&](auto& item) { unpack(*next++, item); });
                sample.time = frame.time;
                processes_.filters_processes() ? visit(narrowed(processes_, sample).value()) : visit(sample);
            }
        }
        return {};
    }

private:
    Frames frames_;
    Selection processes_;
};

History::History(const Sample& blank, Duration interval, std::size_t most_bytes)
    : info_{.gpuscope_version = version(),
            .hostname = blank.hostname,
            .start = blank.anchor,
            .end = blank.anchor.instant,
            .interval = interval},
      first_(info_.end), most_bytes_(most_bytes) {}

void History::add(const Sample& sample) {
    info_.end = sample.time;
    info_.driver = sample.driver;
    info_.driver_failure = sample.failure ? sample.failure->cause : "";
    ++info_.health.ticks;

    Frame frame{.time = sample.time};
    std::vector<Reading> readings = readings_of(sample);
    if (!whole_ || ++since_whole_ >= whole_period || !differ_only_in_readings(*whole_, sample)) {
        frame.whole = whole_ = std::make_shared<const Sample>(sample);
        since_whole_ = 0;
    } else {
        for (std::uint32_t place = 0; place < readings.size(); ++place) {
            if (readings[place] != readings_[place]) {
                frame.changes.push_back({readings[place].value_or(0), place, readings[place].reason()});
            }
        }
        frame.changes.shrink_to_fit();
    }
    readings_ = std::move(readings);
    bytes_ += frame.bytes();
    frames_.push_back(std::make_shared<const Frame>(std::move(frame)));
    forget_oldest();
}

/// A whole sample goes together with the changes that build on it.
void History::forget_oldest() {
    for (;;) {
        const auto next =
            std::find_if(frames_.begin() + 1, frames_.end(), [](const auto& frame) { return frame->whole; });
        if (next == frames_.end() || (bytes_ <= most_bytes_ && info_.end - (*next)->time < Timeline::horizon)) {
            return;
        }
        first_ = (*next)->time;
        std::for_each(frames_.begin(), next, [&](const auto& frame) { bytes_ -= frame->bytes(); });
        frames_.erase(frames_.begin(), next);
    }
}

BorrowedRecording History::copy(const Selection& processes) const {
    return {std::make_shared<Copy>(info_, frames_, whole_ ? whole_->events : std::vector<Event>(), processes), first_};
}

} // namespace gpuscope::server
