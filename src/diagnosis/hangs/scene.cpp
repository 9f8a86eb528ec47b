#include "diagnosis/hangs/scene.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "model/team.hpp"

namespace gpuscope::hangs {
namespace {

using Stop = Hang::Stop;
using Kind = Wait::Kind;

/// The first and last moments of a pause may show the work before it, or the ending of the job.
constexpr Duration pause_edge = 2s;
/// Every thread is sampled several times in this long.
constexpr Duration watched_time = 15s;
/// A child that failed longer than this before the pause did not cause it.
constexpr Duration longest_fuse = 1min;
constexpr std::size_t most_groups = 4;

/// How well it explains a hang, as a number that only orders. `count` processes do the same.
int suspicion(const Stop& stop, std::size_t count = 1) {
    enum Level : std::uint8_t { waits_for_ranks, crowd, unrecorded, ended, native, polls, first_kind };
    constexpr std::array kinds{Kind::unknown, Kind::lock,  Kind::listener, Kind::pipe,      Kind::child,
                               Kind::socket,  Kind::timer, Kind::file,     Kind::file_lock, Kind::signal};
    const auto level_of = [&](Kind kind) {
        return first_kind + static_cast<int>(std::ranges::find(kinds, kind) - kinds.begin());
    };
    if (stop.wait.kind == Kind::file_lock || stop.wait.kind == Kind::signal) {
        return level_of(stop.wait.kind);
    }
    if (stop.wait.other_has_ended || (stop.doing == Doing::ended && stop.has_failed())) {
        return level_of(Kind::file);
    }
    if (stop.waits_for_ranks()) {
        return waits_for_ranks;
    }
    // Several ranks that poll or read a socket at one line may be in a collective of their own making.
    if (count > 1 && (stop.doing == Doing::polls || stop.state == ThreadState::network)) {
        return crowd;
    }
    // One that runs in place may well be spinning for the GPU, and a rank that has ended may have been done.
    constexpr auto by_doing = std::to_array<std::pair<Doing, int>>(
        {{Doing::unrecorded, unrecorded}, {Doing::ended, ended}, {Doing::native, native}, {Doing::polls, polls}});
    return look_up(by_doing, stop.doing).value_or(level_of(stop.doing == Doing::sleeps ? Kind::timer : stop.wait.kind));
}

Stop stop_of(const SampledThread& thread, const Stance& stance, ThreadState state) {
    return {.thread = thread,
            .doing = stance.doing,
            .state = state,
            .line = stance.line != nullptr ? std::optional(*stance.line) : std::nullopt,
            .call = stance.call,
            .is_chore = stance.is_chore,
            .is_endless = stance.is_endless,
            .reads_input = stance.reads_input,
            .wait = {.timer = stance.sleep}};
}

class SceneReader {
public:
    SceneReader(Stacks& stacks, const Pause& pause) : stacks_(stacks), table_(*stacks.table), pause_(pause) {}

    Result<void> read();
    std::optional<Hang> finish();

private:
    struct Seen {
        const Stance* stance = nullptr;
        Stop stop;
    };

    Result<void> read_places(Instant from, Instant to);
    void add(const Wait& wait);
    [[nodiscard]] std::vector<Stop> leaders() const;
    [[nodiscard]] bool lives(std::uint32_t thread) const;
    /// Of a thread that gave no sample in the pause.
    [[nodiscard]] Stop unseen(std::uint32_t thread) const;
    [[nodiscard]] bool has_unseen_ranks(const std::vector<Stop>& leaders) const;
    [[nodiscard]] std::optional<Stop> behind(const Stop& odd) const;

    Stacks& stacks_;
    const StackTable& table_;
    const Pause& pause_;
    std::map<std::uint32_t, Seen> seen_;
    std::map<ProcessKey, ProcessEnd> ends_;
    bool was_ended_ = false;
    std::map<ProcessKey, int> ranks_; ///< of the leaders
};

/// Each thread's place is the one that it was seen in for longest.
Result<void> SceneReader::read_places(Instant from, Instant to) {
    std::map<std::tuple<std::uint32_t, const Stance*, ThreadState>, Duration> times;
    RETURN_IF_FAILED(stacks_.recording.read_stacks(
        from, to, {[&](const StackSample& sample) {
            times[{sample.thread, &stacks_.stances.of(sample), sample.state}] += sample.span + 1us;
        }}));
    std::map<std::uint32_t, Duration> longest;
    for (const auto& [key, time] : times) {
        const auto& [thread, stance, state] = key;
        if (time > longest[thread]) {
            longest[thread] = time;
            seen_[thread] = {stance, stop_of(table_.threads[thread], *stance, state)};
        }
    }
    return {};
}

void SceneReader::add(const Wait& wait) {
    // Of a compiled program, only its waits are known. A leader's must have begun with the pause.
    if (wait.stack == 0 && lives(wait.thread) &&
        (!stacks_.threads.leads(wait.thread) || wait.to >= pause_.from - watched_time)) {
        const Stance& stance = stacks_.stances.of({.thread = wait.thread, .state = ThreadState::blocked});
        seen_.try_emplace(wait.thread, &stance, stop_of(table_.threads[wait.thread], stance, ThreadState::blocked));
    }
    const auto found = seen_.find(wait.thread);
    if (found == seen_.end()) {
        return;
    }
    Stop& stop = found->second.stop;
    // Under perf a compiled program has samples with stacks, but its waits have none.
    if ((wait.stack == 0 && wait.to >= pause_.from) ||
        stacks_.stances.of({.thread = wait.thread, .stack = wait.stack, .state = stop.state}).place ==
            found->second.stance->place) {
        const Duration timer = wait.timer > 0s ? wait.timer : stop.wait.timer;
        stop.wait = wait;
        stop.wait.timer = timer;
        stop.other_rank = find_value(ranks_, ProcessKey{.pid = wait.other_pid, .host = stop.thread.host});
    }
}

Result<void> SceneReader::read() {
    const Duration edge = std::min(pause_edge, pause_.length() / 4);
    const Instant from = pause_.from + edge;
    RETURN_IF_FAILED(read_places(from, std::min(from + watched_time, pause_.to - edge)));
    for (std::uint32_t thread = 0; thread < table_.threads.size(); ++thread) {
        if (const SampledThread& each = table_.threads[thread]; each.rank && stacks_.threads.leads(thread)) {
            ranks_[lines::process_of(each)] = *each.rank;
        }
    }
    const bool is_being_ended = stacks_.recording.info().exit_code || !pause_.lasts;
    const auto add_end = [&](const ProcessEnd& end) {
        ends_[lines::process_of(table_.threads[end.thread])] = end;
        was_ended_ = was_ended_ ||
                     (stacks_.threads.leads(end.thread) && seen_.contains(end.thread) && Stop{.end = end}.has_failed());
    };
    RETURN_IF_FAILED(stacks_.recording.read_stacks(Instant(), never, {.ends = add_end}));
    return stacks_.recording.read_stacks(Instant(), is_being_ended ? pause_.to - edge : pause_.to + edge,
                                         {.waits = [&](const Wait& wait) { add(wait); }});
}

bool SceneReader::lives(std::uint32_t thread) const {
    const Instant listed =
        find_value(stacks_.census.listed_at, lines::process_of(table_.threads[thread])).value_or(Instant());
    return listed > pause_.from + std::min(watched_time, pause_.length()) / 2;
}

Stop SceneReader::unseen(std::uint32_t thread) const {
    const SampledThread& identity = table_.threads[thread];
    const ProcessEnd end = find_value(ends_, lines::process_of(identity)).value_or(ProcessEnd());
    // A process that has ended is listed until its parent asks for its status.
    const bool has_ended = !lives(thread) || (end.to != Instant() && end.to <= pause_.from + watched_time);
    return {.thread = identity, .doing = has_ended ? Doing::ended : Doing::native, .end = end};
}

bool SceneReader::has_unseen_ranks(const std::vector<Stop>& leaders) const {
    const RecordingInfo& info = stacks_.recording.info();
    const int count = static_cast<int>(leaders.size());
    // On each node, torchrun tells only its own ranks how many there are.
    const std::size_t option = info.command.find("--nnodes");
    const std::string nodes = option == std::string::npos ? "1" : info.command.substr(option + sizeof "--nnodes" - 1);
    std::string_view rest = std::string_view(nodes).substr(nodes.starts_with('=') ? 1 : 0);
    return leaders.back().thread.rank &&
           (count == 1 || leaders.back().thread.rank >= count || (!info.team && take_word(rest) != "1") ||
            Assignment::of(info.environment).size > count);
}

/// With ranks, one for each. That is its last process, as a launcher may have started it again.
std::vector<Stop> SceneReader::leaders() const {
    std::map<int, Stop> ranks;
    std::vector<Stop> others;
    for (std::uint32_t thread = 0; thread < table_.threads.size(); ++thread) {
        const auto seen = seen_.find(thread);
        const std::optional<int> rank = table_.threads[thread].rank;
        if (!stacks_.threads.leads(thread)) {
            continue;
        }
        if (seen == seen_.end()) {
            if (rank) {
                ranks.try_emplace(*rank, unseen(thread));
            }
        } else if (!rank) {
            others.push_back(seen->second.stop);
        } else if (Stop& kept = ranks.try_emplace(*rank, seen->second.stop).first->second;
                   !kept.line || seen->second.stop.thread.parent_pid == kept.thread.pid) {
            kept = seen->second.stop;
        }
    }
    if (std::ranges::all_of(ranks, [](const auto& each) { return each.second.doing == Doing::ended; })) {
        return others;
    }
    const auto& team = stacks_.recording.info().team;
    for (const int rank : team && !team->launches.empty() ? team->launches.back().missing_ranks : std::vector<int>()) {
        ranks.try_emplace(rank, Stop{.thread = {.rank = rank}, .doing = Doing::unrecorded});
    }
    return transformed(ranks, [](const auto& each) { return each.second; });
}

std::optional<Stop> SceneReader::behind(const Stop& odd) const {
    const ProcessKey leader = lines::process_of(odd.thread);
    const ProcessKey named{.pid = odd.wait.other_pid, .host = odd.thread.host};
    constexpr std::array on_helpers{Kind::unknown, Kind::lock, Kind::pipe, Kind::child, Kind::timer};
    const bool awaits_helper =
        (odd.doing == Doing::waits || odd.doing == Doing::polls) && std::ranges::count(on_helpers, odd.wait.kind) > 0;
    if (!awaits_helper || odd.other_rank || odd.state == ThreadState::network) {
        return std::nullopt;
    }
    std::optional<Stop> best;
    for (std::uint32_t thread = 0; thread < table_.threads.size(); ++thread) {
        const SampledThread& each = table_.threads[thread];
        if (stacks_.threads.leader_of(thread) != leader || stacks_.threads.leads(thread)) {
            continue;
        }
        const auto seen = seen_.find(thread);
        if (seen == seen_.end()) {
            Stop gone = unseen(thread);
            const bool is_named = odd.wait.other_has_ended && lines::process_of(each) == named;
            if (each.tid == each.pid && gone.doing == Doing::ended &&
                (is_named || (gone.has_failed() && gone.end.to >= pause_.from - longest_fuse))) {
                return gone;
            }
            continue;
        }
        const Stance& stance = *seen->second.stance;
        const Stop& stop = seen->second.stop;
        const bool paces_itself = stop.doing == Doing::sleeps && stop.wait.timer < long_sleep;
        const bool is_other_end = named.pid == each.pid || named.pid == each.parent_pid || odd.wait.kind == Kind::child;
        const bool is_stuck = !stance.is_housekeeping && !paces_itself && stop.wait.kind != Kind::listener &&
                              (stop.line ? stop.line->is_own() : is_other_end) &&
                              (!stance.is_idle || suspicion(stop) > suspicion({.wait = {.kind = Kind::socket}}));
        if (is_stuck && (!best || suspicion(stop) > suspicion(*best))) {
            best = stop;
        }
    }
    return odd.wait.other_has_ended ? std::nullopt : best;
}

std::optional<Hang> SceneReader::finish() {
    using Key = std::tuple<Doing, std::string, int, std::string, int, std::string>;
    std::map<Key, Hang::Group> groups;
    const std::vector<Stop> stops = leaders();
    for (const Stop& stop : stops) {
        const Frame line = stop.line.value_or(Frame());
        const Key key(stop.doing, line.file, line.line, stop.call, suspicion(stop),
                      stop.waits_for_ranks() ? "" : stop.wait.object);
        Hang::Group& group = groups.try_emplace(key, Hang::Group{stop}).first->second;
        (stop.thread.rank ? group.ranks : group.pids).push_back(stop.thread.rank.value_or(stop.thread.pid));
    }
    if (std::ranges::none_of(stops, [](const Stop& stop) { return stop.line || stop.wait.kind != Kind::unknown; })) {
        return std::nullopt;
    }
    Hang hang{.groups = transformed(groups, [](const auto& each) { return each.second; }),
              .has_unseen_ranks = has_unseen_ranks(stops),
              .was_ended = was_ended_,
              .table = stacks_.table,
              .directory = stacks_.recording.info().directory};
    std::ranges::stable_sort(hang.groups, std::greater(), &Hang::Group::size);
    // Of equals, it is the smallest group.
    const auto odd =
        std::ranges::max_element(hang.groups.rbegin(), hang.groups.rend(), {},
                                 [](const Hang::Group& each) { return suspicion(each.first, each.size()); });
    std::rotate(hang.groups.begin(), std::prev(odd.base()), odd.base());
    for (; hang.groups.size() > most_groups; hang.groups.pop_back()) {
        hang.left_out += hang.groups.back().size();
    }
    hang.behind = behind(hang.odd());
    hang.has_serving_parent = std::ranges::any_of(seen_, [&](const auto& each) {
        const Stop& stop = each.second.stop;
        return stop.wait.kind == Kind::listener && stop.thread.tid == stop.thread.pid &&
               lines::process_of(stop.thread) == lines::parent_of(hang.odd().thread);
    });
    return hang;
}

} // namespace

Result<std::optional<Hang>> read_scene(Stacks& stacks, const Pause& pause) {
    SceneReader reader(stacks, pause);
    return reader.read().map([&] { return reader.finish(); });
}

} // namespace gpuscope::hangs
