#include "tui/recording_switch.hpp"

#include "base/text.hpp"
#include "platform/clock.hpp"

namespace gpuscope::tui {

using Heard = record::News::Kind;

void RecordingSwitch::toggle(State& state) {
    if (recorder_) {
        stop();
        state.message = {"Finishing the recording…", Tone::muted};
    } else if (auto started = record::RecorderProcess::start({.sampler = sampler_})) {
        recorder_ = std::move(*started);
        stopping_ = false;
        state.recording_to = "starting…";
    } else {
        state.message = {started.error().message(), Tone::bad};
    }
}

void RecordingSwitch::stop() {
    if (!std::exchange(stopping_, true)) {
        recorder_->finish({now()});
    }
}

void RecordingSwitch::watch(PollSet& poll) const {
    if (recorder_) {
        poll.watch(recorder_->fd());
    }
}

bool RecordingSwitch::advance(const PollSet& poll, State& state) {
    if (!recorder_ || !poll.ready(recorder_->fd())) {
        return false;
    }
    const record::News news = recorder_->receive();
    if (news.kind == Heard::started) {
        state.recording_to = news.text;
    } else if (news.kind == Heard::warning) {
        state.message = {news.text, Tone::warning};
    } else if (news.kind != Heard::working) {
        state.message = news.kind == Heard::finished ? Span{formatted("Recorded {}.", news.text), Tone::good}
                                                     : Span{news.text, Tone::bad};
        state.recording_to.clear();
        recorder_.reset();
        outcomes_.push_back(news);
    }
    return true;
}

std::vector<record::News> RecordingSwitch::close() {
    if (recorder_) {
        stop();
        recorder_->wait([&](const record::News& news) {
            if (news.kind != Heard::started && news.kind != Heard::working) {
                outcomes_.push_back(news);
            }
        });
        recorder_.reset();
    }
    return std::exchange(outcomes_, {});
}

} // namespace gpuscope::tui
