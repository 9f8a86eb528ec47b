#include "tui/hosts_monitor.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/clock.hpp"
#include "remote/hosts.hpp"
#include "tui/diagnoser.hpp"
#include "tui/loop.hpp"
#include "tui/overview.hpp"

namespace gpuscope::tui {
namespace {

/// A host that comes or goes is shown this soon. Readings wait for the next interval, because each host has its own
/// rhythm, and the screen would be drawn for every one.
constexpr Duration news_delay = 100ms;

/// What is kept of one host.
struct HostHistories {
    explicit HostHistories(Duration interval) : timeline(interval), window(interval) {}

    Timeline timeline;
    WindowDiagnosis window;
    std::optional<Diagnosis> diagnosis;
    Instant diagnosed_at;
    std::pair<HostStatus, bool> status{}; ///< and whether it has answered
};

class HostsFeed : public Feed {
public:
    explicit HostsFeed(const remote::Options& options) : interval_(options.interval), hosts_(options) {
        for (const RemoteHost& host : hosts_.all()) {
            // Their turns are spread out, so that the keys never wait for many diagnoses.
            const Duration head_start = host_verdict_period * std::ssize(histories_) / std::ssize(options.hosts);
            histories_.emplace_back(interval_).diagnosed_at = host.sample.time - head_start;
        }
    }

    /// Of the host that is open. The overview needs none, and gets the first.
    [[nodiscard]] Data data(const State& state) const override {
        const RemoteHost& host = hosts_.all()[open_];
        return {.sample = state.paused ? *state.paused : host.sample,
                .timeline = histories_[open_].timeline,
                .host_facts = no_facts_,
                .holders = no_holders_,
                .diagnosis = diagnoser_.diagnosis(),
                .remote = &host};
    }

    void watch(PollSet& poll) override {
        hosts_.watch(poll);
        poll.wake_by(renew_at_);
    }

    Result<bool> advance(const PollSet& poll, State& state) override {
        bool shows_news = false;
        for (const std::size_t place : hosts_.advance(poll)) {
            take_sample(hosts_.all()[place], histories_[place]);
            shows_news = shows_news || (outer_ && place == open_ && !state.paused);
        }
        if (now() < renew_at_) {
            return shows_news;
        }
        renew_at_ = now() + interval_;
        is_outdated_ = true;
        return shows_news || (!outer_ && !chosen_.paused);
    }

    Frame draw(Size size, State& state) override {
        if (outer_) {
            const Instant time = data(state).sample.time;
            diagnoser_.update(histories_[open_].window, state, time, time);
            return Feed::draw(size, state);
        }
        if (std::exchange(is_outdated_, false) || size != std::exchange(size_, size)) {
            std::vector<HostView> views;
            for (std::size_t i = 0; i < histories_.size(); ++i) {
                const bool paused = chosen_.paused;
                const std::optional<Diagnosis>& diagnosis = paused ? paused_diagnoses_[i] : histories_[i].diagnosis;
                views.push_back({&(paused ? paused_hosts_ : hosts_.all())[i], diagnosis ? &*diagnosis : nullptr});
            }
            const std::string time = overview_.time;
            const auto selected = target_of(overview_, List::hosts, chosen_.cursors[0]);
            overview_ = make_overview(views, size, state, chosen_);
            overview_.time = chosen_.paused ? time : overview_.time;
            follow(selected);
        }
        return draw_overview(size, overview_, state, chosen_);
    }

    Effect act(Action action, State& state) override {
        return outer_ ? act_on_host(action, state) : act_on_overview(action, state);
    }

private:
    void take_sample(const RemoteHost& host, HostHistories& kept) {
        kept.timeline.add(host.sample);
        kept.window.add(host.sample);
        if (const Duration age = host.sample.time - kept.diagnosed_at; age >= host_verdict_period) {
            kept.diagnosed_at = host.sample.time - (age % host_verdict_period);
            kept.diagnosis = kept.window.diagnose(host.sample.time, host_verdict_window);
        }
        if (const auto present = std::pair(host.status, remote::has_answered(host));
            present != std::exchange(kept.status, present)) {
            renew_at_ = std::min(renew_at_, now() + news_delay);
        }
    }

    /// Keeps the cursor on its host and GPU while rows come and go.
    void follow(const std::optional<RowTarget>& selected) {
        for (int row = 0; selected && row < std::ssize(overview_.tables[0].rows); ++row) {
            const RowTarget target = target_of(overview_, List::hosts, row).value();
            if (target.host == selected->host && (!target.gpu || target.gpu == selected->gpu)) {
                chosen_.cursors[0] = row;
            }
        }
    }

    Effect act_on_host(Action action, State& state) {
        const bool is_outermost = state.page == Page::none && state.menu == Menu::none && !state.editing_filter &&
                                  state.filter.empty() && !state.maximized;
        if (action.verb == Verb::close && is_outermost) {
            outer_->light = state.light;
            state = *std::exchange(outer_, std::nullopt);
            return Effect::none;
        }
        const Effect effect = Feed::act(action, state);
        if (effect == Effect::toggle_recording) {
            state.message = {formatted("To record this host, run `gpuscope record` on {}.", state.host), Tone::warning};
        }
        return effect;
    }

    Effect act_on_overview(Action action, State& state) {
        constexpr int lists = list_count;
        int& cursor = chosen_.cursors.at(static_cast<std::size_t>(chosen_.focus));
        const bool on_lists = state.page == Page::none;
        if (action.verb == Verb::move && on_lists) {
            const auto rows =
                static_cast<int>(overview_.tables.at(static_cast<std::size_t>(chosen_.focus)).rows.size());
            cursor = std::max(std::min(cursor + action.argument, rows - 1), 0);
        } else if (action.verb == Verb::focus) {
            chosen_.focus = static_cast<List>(action.argument);
        } else if (action.verb == Verb::cycle_focus) {
            chosen_.focus = static_cast<List>((static_cast<int>(chosen_.focus) + action.argument + lists) % lists);
        } else if (action.verb == Verb::select_row) {
            chosen_.focus = static_cast<List>(action.argument % lists);
            chosen_.cursors.at(static_cast<std::size_t>(chosen_.focus)) = action.argument / lists;
        } else if (action.verb == Verb::reverse_sort) {
            hosts_.retry_now();
            state.message = {"Connecting to the hosts that are down."};
            return Effect::none;
        } else if (action.verb == Verb::confirm && on_lists && !state.editing_filter) {
            open_row(cursor, state);
        } else if (action.verb == Verb::open_page && action.argument == static_cast<int>(Page::why)) {
            open_row(cursor, state);
            state.page = outer_ ? Page::why : state.page;
        } else {
            return change_overview(action, state);
        }
        state.message = {};
        return Effect::none;
    }

    /// For the actions that change what the tables hold, or that mean the same as in any monitor.
    Effect change_overview(Action action, State& state) {
        is_outdated_ = true;
        state.message = {};
        switch (action.verb) {
        case Verb::toggle_watch:
            chosen_.with_gpus = !overview_.with_gpus;
            return Effect::none;
        case Verb::pause:
            chosen_.paused = !chosen_.paused;
            paused_hosts_ = hosts_.all();
            paused_diagnoses_ = transformed(histories_, std::mem_fn(&HostHistories::diagnosis));
            return Effect::none;
        case Verb::open_page: {
            const auto page = static_cast<Page>(action.argument);
            return page == Page::help || page == Page::doctor ? update(state, action, {}) : Effect::none;
        }
        case Verb::quit:
        case Verb::close:
        case Verb::confirm:
        case Verb::move:
        case Verb::maximize:
        case Verb::edit_filter:
        case Verb::type:
        case Verb::erase:
        case Verb::toggle_theme:
            return update(state, action, {});
        default:
            return Effect::none;
        }
    }

    void open_row(int row, State& state) {
        const auto& users = overview_.tables[static_cast<std::size_t>(List::users)].rows;
        if (const auto target = target_of(overview_, chosen_.focus, row)) {
            open_host(*target, state);
        } else if (chosen_.focus == List::users && row < std::ssize(users)) {
            state.filter = "user:" + users[static_cast<std::size_t>(row)].cells.front().text;
            is_outdated_ = true;
        }
    }

    void open_host(const RowTarget& target, State& state) {
        const std::vector<RemoteHost>& hosts = hosts_.all();
        open_ = static_cast<std::size_t>(std::ranges::find(hosts, target.host, &RemoteHost::name) - hosts.begin());
        const Sample& sample = hosts[open_].sample;
        outer_ = state;
        // Its PIDs are not this machine's, so no signal may be sent.
        state = {.selection = state.selection, .readonly = true, .light = state.light, .host = target.host};
        if (const auto selection = selection_on_host(state.selection, sample)) {
            watch_selected(state, selected_devices(*selection, sample).value(), sample);
        }
        if (target.gpu) {
            update(state, {Verb::select_gpu, *target.gpu}, sample);
        }
        diagnoser_ = {};
    }

    Duration interval_;
    remote::Hosts hosts_;
    std::vector<HostHistories> histories_; ///< as in `hosts_`

    OverviewState chosen_;
    Overview overview_;
    Size size_;
    bool is_outdated_ = true;
    Instant renew_at_;
    std::vector<RemoteHost> paused_hosts_;
    std::vector<std::optional<Diagnosis>> paused_diagnoses_;

    std::optional<State> outer_; ///< the overview's, while a host is open
    std::size_t open_ = 0;
    Diagnoser diagnoser_;
    std::optional<HostFacts> no_facts_;
    std::optional<std::vector<DeviceHolder>> no_holders_;
};

} // namespace

Result<void> run_hosts_monitor(const remote::Options& hosts, const Selection& selection, const Appearance& appearance) {
    const SignalQueue signals = loop_signals();
    // The connections are closed before a signal is passed on, since that ends the process.
    const Result<int> ending = [&] {
        HostsFeed feed(hosts);
        return run_loop(feed, {.selection = selection, .readonly = true}, appearance, signals);
    }();
    return ending.map(pass_on);
}

} // namespace gpuscope::tui
