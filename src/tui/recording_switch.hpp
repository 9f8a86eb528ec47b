#pragma once

#include <optional>
#include <vector>

#include "platform/poll_set.hpp"
#include "record/recorder_process.hpp"
#include "tui/state.hpp"

namespace gpuscope::tui {

/// Starts and stops recordings of the whole machine for the live monitor. The recorder is a process of its own, so a
/// slow disk never holds up the screen.
class RecordingSwitch {
public:
    explicit RecordingSwitch(SamplerOptions sampler) : sampler_(std::move(sampler)) {}

    void toggle(State& state);
    void watch(PollSet& poll) const;
    /// True if there was news, which is then in the state.
    bool advance(const PollSet& poll, State& state);
    /// Finishes the one that is running. Gives each recording's last news, for the user to keep.
    std::vector<record::News> close();

private:
    void stop();

    SamplerOptions sampler_;
    std::optional<record::RecorderProcess> recorder_;
    bool stopping_ = false;
    std::vector<record::News> outcomes_;
};

} // namespace gpuscope::tui
