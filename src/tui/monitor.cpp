#include "tui/monitor.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "glance/stall_watch.hpp"
#include "host/device_holders.hpp"
#include "host/host_facts.hpp"
#include "host/send_signal.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "present/wording/phrases.hpp"
#include "sampler/sampler.hpp"
#include "tui/diagnoser.hpp"
#include "tui/line_finder.hpp"
#include "tui/loop.hpp"
#include "tui/recording_switch.hpp"
#include "tui/rows.hpp"
#include "tui/screen.hpp"
#include "tui/signal_list.hpp"

namespace gpuscope::tui {
namespace {

void signal_subject(State& state) {
    const SignalChoice& signal = signal_choices.at(static_cast<std::size_t>(state.menu_cursor));
    const auto sent = send_signal(state.subject.key(), signal.number);
    state.message = sent ? Span{formatted("Sent {} to process {}.", signal.name, state.subject.pid), Tone::good}
                         : Span{sent.error().message(), Tone::warning};
}

/// This machine, as it is now.
class LiveFeed : public Feed {
public:
    explicit LiveFeed(const MonitorOptions& options)
        : root_(options.sampler.root),
          sampler_(options.sampler, {.continuous = true, .energy_period = 5min, .xids = true}),
          timeline_(options.sampler.interval), history_(options.sampler.interval), recordings_(options.sampler),
          stalls_(options.sampler, true), question_{.sampler = options.sampler} {
        sampler_.want_properties();
        if (options.selection.needs_cuda()) {
            sampler_.want_cuda();
        }
    }

    [[nodiscard]] Data data(const State& state) const override {
        return {state.paused ? *state.paused : sampler_.sample(),
                timeline_,
                host_facts_,
                holders_,
                nullptr,
                diagnoser_.diagnosis(),
                lines_.shown()};
    }

    void watch(PollSet& poll) override {
        sampler_.watch(poll);
        recordings_.watch(poll);
        stalls_.watch(poll);
        if (!paused_) {
            lines_.watch(poll);
        }
        if (page_seen_ != Page::none && (host_facts_query_.open() || holders_query_.open())) {
            poll.wake_by(now() + 50ms);
        }
    }

    Result<bool> advance(const PollSet& poll, State& state) override {
        const bool heard = recordings_.advance(poll, state);
        const bool found_lines = lines_.advance(poll);
        const bool looked = stalls_.advance(poll) && !state.paused;
        const bool answered = take_answers() || heard || found_lines || looked;
        if (looked) {
            history_.set_stalls(stalls_.stalls());
            diagnoser_.expire();
        }
        if (!sampler_.advance(poll)) {
            return answered;
        }
        timeline_.add(sampler_.sample());
        history_.add(sampler_.sample());
        stalls_.take(sampler_.sample());
        if (!state.paused) {
            history_.set_stalls(stalls_.stalls());
        }
        return apply_selection(state).map([&] { return answered || !state.paused; });
    }

    void perform(Effect effect, Action /*action*/, State& state) override {
        if (effect == Effect::send_signal) {
            signal_subject(state);
        } else if (effect == Effect::toggle_recording) {
            recordings_.toggle(state);
        }
    }

    void will_draw(const State& state) override {
        const Sample& sample = data(state).sample;
        if (std::ranges::any_of(sample.gpus, std::not_fn(is_opening))) {
            diagnoser_.update(history_, state, sample.time, sample.time); // A pause stops that clock.
        }
        if (const Page page = shown_page(state, sample); page != std::exchange(page_seen_, page)) {
            prepare(page);
        }
        find_lines(state, sample);
    }

    void did_draw(const State& state, const Frame& frame) override {
        sampler_.want_pcie(state.plots == Plots::pcie);
        if (frame.shows_properties) {
            sampler_.want_cuda();
        }
    }

    std::vector<record::News> close_recordings() { return recordings_.close(); }

    /// Why there is no GPU to show, if so.
    [[nodiscard]] std::optional<Failure> failure() const {
        return sampler_.sample().gpus.empty() ? sampler_.sample().failure : std::nullopt;
    }

private:
    /// Starts fetching what a page that has just opened needs.
    void prepare(Page page) {
        if (page == Page::doctor || page == Page::properties) {
            sampler_.want_properties();
            sampler_.want_energy(now());
        }
        if (page == Page::doctor && !host_facts_query_.open()) {
            host_facts_query_ = Pending<HostFacts>([root = root_] { return read_host_facts(root); });
        }
        if (page == Page::unattributed && !holders_query_.open()) {
            holders_.reset();
            holders_query_ = Pending<std::vector<DeviceHolder>>([root = root_] { return find_device_holders(root); });
        }
    }

    /// While the page "why" is open, watches the process that was selected when it opened, again and again.
    void find_lines(const State& state, const Sample& sample) {
        paused_ = state.paused.has_value();
        if (page_seen_ != Page::why) {
            lines_.close();
        } else if (lines_.shown() == nullptr) {
            const std::vector<ProcessRow> rows = process_rows(state, sample);
            const auto row = std::find_if(rows.begin() + cursor_in(rows, state), rows.end(),
                                          [](const ProcessRow& each) { return each.process != nullptr; });
            if (row != rows.end() && row->process->identity) {
                question_.pid = row->process->pid;
                question_.duration = 5s;
                lines_.ask(formatted("{} on GPU {}", phrase::process(question_.pid, row->process->identity.get()),
                                     row->gpu->device.label()),
                           question_);
            }
        } else if (!lines_.is_asking() && !state.paused && lines_.shown()->found->seconds >= 1) { // It has not failed.
            question_.duration = 15s; // The first answer should come soon, and later ones should be steady.
            lines_.ask("", question_);
        }
    }

    bool take_answers() {
        bool any = false;
        if (auto facts = host_facts_query_.take()) {
            host_facts_ = std::move(facts);
            any = true;
        }
        if (auto holders = holders_query_.take()) {
            holders_ = std::move(holders);
            any = true;
        }
        return any;
    }

    /// Ticks the boxes that --gpu and --visible ask for, as soon as the GPUs can be told apart.
    Result<void> apply_selection(State& state) {
        const Sample& sample = sampler_.sample();
        if (selection_applied_ || sample.gpus.empty() || std::ranges::any_of(sample.gpus, is_opening)) {
            return {};
        }
        const auto selected = selected_devices(state.selection, sample);
        RETURN_IF_FAILED(selected);
        watch_selected(state, *selected, sample);
        // Until CUDA has told its order, the bus's stands in for it.
        selection_applied_ = !state.selection.needs_cuda() || sample.cuda != nullptr || !sampler_.asking_cuda();
        return {};
    }

    HostRoot root_;
    Sampler sampler_;
    Timeline timeline_;
    WindowDiagnosis history_;
    Diagnoser diagnoser_;
    RecordingSwitch recordings_;
    glance::StallWatch stalls_;
    LinesQuestion question_;
    LineFinder lines_;
    bool paused_ = false; ///< The helper's answer then waits.
    Page page_seen_ = Page::none;
    Pending<HostFacts> host_facts_query_;
    std::optional<HostFacts> host_facts_;
    Pending<std::vector<DeviceHolder>> holders_query_;
    std::optional<std::vector<DeviceHolder>> holders_;
    bool selection_applied_ = false;
};

Result<int> show_machine(const MonitorOptions& options, const SignalQueue& signals) {
    LiveFeed feed(options);
    const Result<int> ending =
        run_loop(feed, {.selection = options.selection, .readonly = options.readonly}, options.appearance, signals);
    std::ranges::for_each(feed.close_recordings(), options.tell);
    const std::optional<Failure> failure = feed.failure();
    return ending == 0 && failure ? tl::unexpected(*failure) : ending;
}

} // namespace

Result<void> run_monitor(const MonitorOptions& options) {
    const SignalQueue signals = loop_signals();
    return show_machine(options, signals).map(pass_on);
}

} // namespace gpuscope::tui
