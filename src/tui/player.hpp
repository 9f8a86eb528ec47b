#pragma once

#include <optional>

#include "diagnosis/window_diagnosis.hpp"
#include "model/excerpt.hpp"
#include "model/timeline.hpp"
#include "present/export/step_index.hpp"
#include "tui/action.hpp"

namespace gpuscope::tui {

/// A position that moves through a recording, with the sample there and the history before it. It reads no more
/// than the plots' window needs, so neither its memory nor a seek grows with the recording. It has no clock of its own.
class Player {
public:
    /// Stands at the first sample. The recording must outlive it.
    Player(const Excerpt& excerpt, std::string name);

    /// Applies a pause, a seek or a change of speed. `advance` does the reading, so several keys in a row cost one
    /// read.
    void control(Action action, Duration window);
    /// Lets `elapsed` of real time pass, and reads a bounded part of what `window` lacks. True if it must be drawn.
    bool advance(Duration elapsed, Duration window);
    /// How soon `advance` has work again; none until the next `control`.
    [[nodiscard]] std::optional<Duration> next_work() const;

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const Excerpt& excerpt() const { return excerpt_; }
    [[nodiscard]] const RecordingInfo& info() const { return excerpt_.info(); }
    [[nodiscard]] const StepIndex& steps() const { return steps_; }
    /// The last one up to the position. It is blank if the window holds none.
    [[nodiscard]] const Sample& sample() const { return sample_; }
    [[nodiscard]] bool has_sample() const { return has_sample_; }
    [[nodiscard]] const Timeline& timeline() const { return timeline_; }
    /// Of the same samples as the timeline.
    [[nodiscard]] const WindowDiagnosis& history() const { return history_; }

    [[nodiscard]] Instant start() const { return excerpt_.start(); }
    [[nodiscard]] Instant end() const { return excerpt_.end(); }
    [[nodiscard]] Instant position() const { return position_; }
    [[nodiscard]] double speed() const;
    [[nodiscard]] bool paused() const { return paused_; }
    [[nodiscard]] bool at_end() const { return position_ >= end(); }
    /// The end is --to's, and not the recording's.
    [[nodiscard]] bool ends_early() const { return excerpt_.ends_early(); }
    /// The end will not move.
    [[nodiscard]] bool settled() const { return info().complete || ends_early(); }
    /// The sample and the timeline have not yet caught up with the position.
    [[nodiscard]] bool loading() const { return read_to_ != position_; }
    /// A recorder has lately added to it.
    [[nodiscard]] bool growing() const;
    /// What stopped the last read, until the user moves on.
    [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }

private:
    [[nodiscard]] Duration interval() const;
    [[nodiscard]] Duration stride(Stride size, Duration window) const;
    void find_first_sample();
    void seek(Instant time);
    void seek_step(int direction, std::size_t levels);
    bool follow(Duration elapsed);
    void forget_history(Instant from);
    bool load(Duration window);
    void note(const Result<void>& result);

    Excerpt excerpt_;
    std::string name_;
    StepIndex steps_;
    Timeline timeline_;
    WindowDiagnosis history_;
    Sample sample_;
    bool has_sample_ = false;
    Instant first_; ///< the first sample's time
    Instant position_;
    Instant read_from_; ///< The timeline holds the samples from this to `read_to_`.
    Instant read_to_;
    int doublings_ = 0; ///< of the speed
    bool paused_ = false;
    Duration since_refresh_{};
    std::optional<Duration> since_growth_;
    std::optional<Failure> failure_;
};

} // namespace gpuscope::tui
