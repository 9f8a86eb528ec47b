#include "stacks/watched_process.hpp"

#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "model/team.hpp"
#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// A process that is starting, ending or changing its program can look like one that cannot be read.
constexpr int most_failures = 3;
constexpr std::size_t most_watched_threads = 512;
constexpr std::size_t most_known_tids = 2048;
constexpr Duration page_check_period = 10s;
/// While the number of threads stays the same. One of them may enter Python.
constexpr Duration listing_period = 1s;

/// Its ids in each PID namespace, the outermost first.
std::vector<int> ids_in_namespaces(const std::string& status_path) {
    const std::string status = read_value(status_path);
    std::vector<int> ids;
    for (std::string_view words = value_of(status, "NSpid:").value_or("");
         const auto id = parse_number<int>(take_word(words));) {
        ids.push_back(*id);
    }
    return ids;
}

} // namespace

WatchedProcess::WatchedProcess(const Access& access, int pid)
    : access_(access), main_{.pid = pid, .tid = pid},
      stat_file_(access.root().process(pid, formatted("task/{}/stat", pid))),
      children_file_(access.root().process(pid, formatted("task/{}/children", pid))),
      stat_(parse_proc_stat(stat_file_.read().value_or("")).value_or(ProcStat())), memory_(access, pid),
      caller_{access.root(), pid, std::bind_front(&Memory::read, &memory_),
              [this](std::uint64_t address) { return interpreter_->is_gil(address); }} {
    main_.parent_pid = stat_.parent_pid;
}

bool WatchedProcess::refresh() {
    auto stat = parse_proc_stat(stat_file_.read().value_or(""));
    if (!stat || stat->state == 'Z' || stat->start_ticks != stat_.start_ticks ||
        stat->stack_address != stat_.stack_address || stat->forked_only != stat_.forked_only || memory_.is_gone()) {
        return false;
    }
    stat_ = std::move(*stat);
    return true;
}

bool WatchedProcess::lives() const {
    const auto stat = parse_proc_stat(stat_file_.read().value_or(""));
    return stat && stat->state != 'Z' && stat->start_ticks == stat_.start_ticks;
}

bool WatchedProcess::is_worth_a_search() const {
    return !interpreter_ && failures_ < most_failures &&
           (!searched_ || failures_ > 0 || searched_->virtual_bytes != stat_.virtual_bytes ||
            searched_->minor_faults != stat_.minor_faults);
}

Result<void> WatchedProcess::search(const WatchedProcess* parent) {
    const HostRoot& root = access_.root();
    // A fork has its files where its parent has them. Its own map takes milliseconds to read once a framework is
    // loaded.
    const bool is_fork = !searched_ && parent != nullptr && parent->maps_ && stat_.forked_only &&
                         stat_.stack_address == parent->stat_.stack_address;
    const auto maps = is_fork ? parent->maps_ : std::make_shared<const std::string>(read_maps(root, main_.pid));
    searched_ = stat_;
    memory_.use_map(*maps);
    auto found = python::Interpreter::find_in_maps(*maps, caller_.read);
    // Of another user's process, the kernel shows little but the name.
    const bool is_hidden = maps->empty() && stat_.stack_address == 0 && stat_.virtual_bytes > 0;
    if (is_hidden ? contains(stat_.name, "python") || stat_.name.starts_with("pt_")
                  : memory_.is_refused() && (contains(*maps, "bin/python") || contains(*maps, "/libpython"))) {
        found = tl::unexpected(access_.refusal(main_.pid, parent != nullptr && parent->has_python()));
    }
    failures_ = found ? 0 : failures_ + 1;
    if (!found || !*found) {
        return failures_ == most_failures ? tl::unexpected(found.error()) : Result<void>();
    }
    interpreter_ = std::move(*found);
    maps_ = maps;
    origin_ = Origin::of(root, main_.pid);
    environment_ = is_fork ? parent->environment_ : find_environment(*maps, caller_.read);
    has_own_pids_ = ids_in_namespaces(root.process(main_.pid, "status")).size() > 1;
    return {};
}

int WatchedProcess::outer_tid(int inner_tid) {
    if (!has_own_pids_) {
        return inner_tid;
    }
    if (!outer_tids_.contains(inner_tid)) {
        const std::string folder = access_.root().process(main_.pid, "task/");
        if (outer_tids_.size() > most_known_tids) {
            outer_tids_.clear();
        }
        for (const std::string& name : list_directory(folder).value_or(std::vector<std::string>())) {
            const auto is_it = [&](const auto& known) { return known.second == parse_number<int>(name); };
            if (std::ranges::none_of(outer_tids_, is_it)) {
                if (const std::vector<int> ids = ids_in_namespaces(formatted("{}{}/status", folder, name));
                    !ids.empty()) {
                    outer_tids_[ids.back()] = ids.front();
                }
            }
        }
    }
    return outer_tids_[inner_tid];
}

void WatchedProcess::list_threads(Instant time) {
    // A new thread gets its id in the list a moment after it has started, so the list is read twice.
    if (std::exchange(listed_count_, stat_.threads) != stat_.threads) {
        list_at_ = time;
    } else if (time >= list_at_) {
        list_at_ = time + listing_period;
    } else {
        return;
    }
    if (time - pages_checked_at_ >= page_check_period) {
        pages_checked_at_ = time;
        memory_.forget_pages();
    }
    const auto listed = interpreter_->threads();
    if (!listed) {
        return;
    }
    std::set<int> living;
    for (const python::Thread& state : *listed) {
        SampledThread identity = main_;
        identity.tid = state.tid == 0 && listed->size() == 1 ? main_.pid : outer_tid(state.tid);
        if (identity.tid <= 0 || living.size() >= most_watched_threads || !living.insert(identity.tid).second) {
            continue;
        }
        if (const auto known = threads.find(identity.tid);
            known != threads.end() && !known->second.watched.has_ended()) {
            known->second.watched.state = state;
        } else {
            threads.erase(identity.tid);
            threads.emplace(identity.tid, Thread{{access_.root(), identity, state}});
        }
    }
    std::erase_if(threads, [&](const auto& thread) { return !living.contains(thread.first); });
}

void WatchedProcess::look_at(Thread& thread, const TakeSample& take, bool counts) {
    WatchedThread& watched = thread.watched;
    const auto sample = watched.has_ended() ? std::nullopt : watched.look(*interpreter_, access_, caller_);
    if (sample && counts) {
        python::Stack stack = watched.stack();
        stack.count = [&](const python::Place& place, const python::Counter& counter) {
            const auto frame = std::ranges::find(stack.frames, &place, &python::LiveFrame::place);
            return frame == stack.frames.end() ? std::nullopt : interpreter_->count(*frame, counter);
        };
        take(watched.identity(), stack, origin_, *sample);
    } else if (sample) {
        take(watched.identity(), watched.stack(), origin_, *sample);
    }
}

std::optional<Variables> WatchedProcess::variables() {
    auto variables = read_variables(environment_, caller_.read);
    if (const Assignment own = Assignment::of(variables.value_or(Variables())); own.is_one_of_several()) {
        main_.rank = own.rank;
    }
    return variables;
}

std::optional<python::Error> WatchedProcess::handled_error() {
    const auto main = threads.find(main_.pid);
    return main == threads.end() ? std::nullopt : interpreter_->handled_error(main->second.watched.state);
}

std::vector<int> WatchedProcess::children() const {
    std::vector<int> pids;
    for (std::string_view words = children_file_.read().value_or("");
         const auto pid = parse_number<int>(take_word(words));) {
        pids.push_back(*pid);
    }
    return pids;
}

} // namespace gpuscope::stacks
