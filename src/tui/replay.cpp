#include "tui/replay.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "diagnosis/report.hpp"
#include "platform/clock.hpp"
#include "tui/diagnoser.hpp"
#include "tui/loop.hpp"

namespace gpuscope::tui {
namespace {

/// A recording, in real time. Nothing here looks at this machine.
class ReplayFeed : public Feed {
public:
    ReplayFeed(Player& player, LinesQuestion question) : player_(player), question_(std::move(question)) {
        // A profile's readings alone say nothing. Its diagnosis comes from its trace, and is of the whole.
        if (const Excerpt& part = player.excerpt(); part.info().subject == Subject::profile) {
            profiled_ = make_report(part.recording, part.start(), part.end())
                            .map([](const Report& report) { return report.diagnosis; })
                            .value_or(Diagnosis());
        }
    }

    [[nodiscard]] Data data(const State& /*state*/) const override {
        return {player_.sample(), player_.timeline(), no_facts_,
                no_holders_,      &player_,           profiled_ ? &*profiled_ : diagnoser_.diagnosis(),
                lines_.shown()};
    }

    void watch(PollSet& poll) override {
        lines_.watch(poll);
        if (const auto wait = player_.next_work()) {
            poll.wake_by(advanced_at_ + *wait);
        }
    }

    Result<bool> advance(const PollSet& poll, State& state) override {
        const Instant before = std::exchange(advanced_at_, now());
        const bool changed = player_.advance(advanced_at_ - before, windows.at(state.window));
        // A recording that has only just begun may have shown no GPU at first.
        if (const Sample& sample = player_.sample(); !sample.gpus.empty() && !find_gpu(sample, state.selected_gpu)) {
            state.selected_gpu = sample.gpus.front().device.index;
        }
        return lines_.advance(poll) || changed;
    }

    void perform(Effect effect, Action action, State& state) override {
        if (effect == Effect::control_replay) {
            player_.control(action, windows.at(state.window));
            advanced_at_ = now(); // The time before the key was not played from here.
            diagnoser_.expire();
        }
    }

    void will_draw(const State& state) override {
        // A picture that stands still must not keep the verdict of a moment before it.
        if (player_.paused() != std::exchange(was_paused_, player_.paused())) {
            diagnoser_.expire();
        }
        if (state.page != Page::why || !state.has_job) {
            lines_.close();
        } else if (lines_.shown() == nullptr) {
            lines_.ask("the whole recording", question_);
        }
        if (!player_.loading()) {
            diagnoser_.update(player_.history(), state, player_.position(), now());
        }
    }

private:
    Player& player_;
    LinesQuestion question_;
    LineFinder lines_;
    Diagnoser diagnoser_;
    std::optional<Diagnosis> profiled_;
    bool was_paused_ = false;
    Instant advanced_at_ = now();
    std::optional<HostFacts> no_facts_;
    std::optional<std::vector<DeviceHolder>> no_holders_;
};

/// All of a short recording. Of a long one, little enough to be seen moving, yet enough readings for a plot.
std::size_t first_window(const Player& player) {
    constexpr int readings_per_plot = 60;
    const Duration length = player.end() - player.start();
    const Duration most = std::max<Duration>(5min, player.info().interval * readings_per_plot);
    const Duration wanted = std::min(player.settled() ? length : std::max<Duration>(length, 60s), most);
    return std::min(static_cast<std::size_t>(std::ranges::lower_bound(windows, wanted) - windows.begin()),
                    windows.size() - 1);
}

} // namespace

State first_state(const Player& player) {
    const RecordingInfo& info = player.info();
    State state{.readonly = true, .replay = true, .has_job = info.has_job(), .window = first_window(player)};
    state.selection.variables = info.device_variables();
    const std::vector<GpuSample>& gpus = player.sample().gpus;
    const auto used = std::ranges::find(gpus, true, &GpuSample::used_by_job);
    for (const GpuSample& gpu : gpus) {
        if (used != gpus.end() && !gpu.used_by_job && !gpu.given_to_job) {
            state.unwatched.insert(gpu.device.index);
        }
    }
    if (!gpus.empty()) {
        update(state, {Verb::select_gpu, (used != gpus.end() ? *used : gpus.front()).device.index}, player.sample());
    }
    return state;
}

Result<void> run_replay(const Excerpt& excerpt, std::string name, const Appearance& appearance,
                        const LinesQuestion& lines) {
    Player player(excerpt, std::move(name));
    const SignalQueue signals = loop_signals();
    ReplayFeed feed(player, lines);
    return run_loop(feed, first_state(player), appearance, signals).map(pass_on);
}

} // namespace gpuscope::tui
