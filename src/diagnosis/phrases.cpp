#include "diagnosis/phrases.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "diagnosis/thresholds.hpp"
#include "model/team.hpp"

namespace gpuscope::phrase {
namespace {

constexpr std::size_t most_listed = 8;

struct Namesakes {
    const evidence::Actor* first = nullptr;
    std::vector<std::string> pids;
    std::size_t count = 0;
    double cpu_seconds = 0;
};

} // namespace

std::string percent(double share) {
    const double value = 100 * share;
    return value > 0.05 && value < 0.95 ? formatted("{:.1f}%", value) : formatted("{}%", std::lround(value));
}

std::string seconds(double seconds) {
    // In a sentence, "2:19" could be hours or minutes.
    const auto whole = std::llround(std::min(seconds, most_counted));
    if (whole < 120) {
        return duration_text(from_seconds(seconds));
    }
    const auto two = [](long long large, const char* unit, long long small, const char* next) {
        return formatted("{} {}", large, unit) + (small > 0 ? formatted(" {} {}", small, next) : "");
    };
    if (whole < 7200) {
        return two(whole / 60, "min", whole % 60, "s");
    }
    return whole < 172800 ? two(whole / 3600, "h", whole / 60 % 60, "min")
                          : two(whole / 86400, "days", whole / 3600 % 24, "h");
}

std::string rate(double bytes_per_second) {
    return bytes_text(bytes_per_second) + "/s";
}

std::string cores(double count) {
    const double tenths = std::round(count * 10) / 10;
    return tenths == 0 ? "next to no CPU" : formatted("{} {}", tenths, tenths == 1 ? "core" : "cores");
}

std::string listed(std::vector<std::string> items) {
    if (items.size() > most_listed) {
        items[most_listed - 1] = formatted("{} more", items.size() - most_listed + 1);
        items.resize(most_listed);
    }
    if (items.size() < 2) {
        return join(items, "");
    }
    const std::string last = std::move(items.back());
    items.pop_back();
    return join(items, ", ") + " and " + last;
}

std::string gpus(const Setting& setting, const std::vector<std::size_t>& cards) {
    std::vector<std::string> numbers;
    numbers.reserve(cards.size());
    for (const std::size_t card : cards) {
        numbers.push_back(setting.cards[card].device.label());
    }
    if (cards.size() == 1 && !setting.cards[cards.front()].device.ranks.empty()) {
        numbers.front() += formatted(" ({})", ranks_text(setting.cards[cards.front()].device.ranks));
    }
    return (cards.size() == 1 ? "GPU " : "GPUs ") + listed(std::move(numbers));
}

std::string process_id(int pid, const std::string& host, std::optional<int> rank) {
    return formatted("PID {}{}{}", pid, host.empty() ? "" : " on " + host, rank ? formatted(", rank {}", *rank) : "");
}

std::string bare_pid(int pid, const ProcessIdentity* identity) {
    return (identity != nullptr && !identity->host.empty() ? identity->host + ":" : "") + std::to_string(pid);
}

std::string process(int pid, const ProcessIdentity* identity) {
    if (identity == nullptr) {
        return formatted("PID {} (not visible from here)", pid);
    }
    return formatted("{} ({})", identity->name, process_id(pid, identity->host, identity->rank));
}

std::string thread(const evidence::Actor& actor) {
    const int pid = actor.identity->key.pid;
    const std::string owner = process(pid, actor.identity.get());
    if (actor.tid == 0) {
        return "a thread of " + owner;
    }
    return actor.tid == pid ? "the main thread of " + owner
                            : formatted("thread {} ({}) of {}", actor.tid, actor.name, owner);
}

std::string moment(const Setting& setting, Instant time) {
    return setting.live ? seconds(to_seconds(setting.info.end - time)) + " ago"
                        : seconds(std::max(setting.info.seconds_at(time), 0.0)) + " after the start";
}

std::string capitalised(std::string text) {
    if (!text.empty()) {
        text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
    }
    return text;
}

std::string sentences(std::vector<std::string> parts) {
    std::erase(parts, "");
    return join(parts, " ");
}

std::string cpu_users(const std::vector<evidence::Actor>& actors, double over_seconds) {
    constexpr std::size_t most_named = 3;
    std::vector<Namesakes> groups;
    for (const evidence::Actor& actor : actors) {
        // A process comes without its threads once it has ended.
        const auto is_its_thread = [&](const evidence::Actor& each) {
            return each.tid != 0 && each.identity->key == actor.identity->key;
        };
        if (actor.tid == 0 && std::ranges::any_of(actors, is_its_thread)) {
            continue;
        }
        auto group = std::ranges::find_if(groups, [&](const Namesakes& each) {
            return each.first->name == actor.name &&
                   (each.first->on_gpu == actor.on_gpu || each.first->identity->key == actor.identity->key);
        });
        group = group == groups.end() ? groups.insert(group, {&actor}) : group;
        if (const std::string pid = bare_pid(actor.identity->key.pid, actor.identity.get());
            std::ranges::count(group->pids, pid) == 0) {
            group->pids.push_back(pid);
        }
        ++group->count;
        group->cpu_seconds += actor.cpu_seconds;
    }
    std::erase_if(groups,
                  [&](const Namesakes& group) { return group.cpu_seconds < threshold::quiet_cpu * over_seconds; });
    std::ranges::stable_sort(groups, std::greater(), &Namesakes::cpu_seconds);
    std::vector<std::string> named;
    for (const Namesakes& group : std::span(groups).first(std::min(groups.size(), most_named))) {
        const evidence::Actor& first = *group.first;
        const double used = group.cpu_seconds / over_seconds;
        if (group.pids.size() > 1) {
            named.push_back(formatted("{} processes named {} (PIDs {}) at {} each", group.pids.size(), first.name,
                                      listed(group.pids), percent(used / static_cast<double>(group.pids.size()))));
        } else if (group.count > 1) {
            named.push_back(formatted("{} threads named {} (PID {}) at {} together", group.count, first.name,
                                      group.pids.front(), percent(used)));
        } else {
            named.push_back(formatted(
                "{} at {}", first.tid == 0 ? process(first.identity->key.pid, first.identity.get()) : thread(first),
                percent(first.tid == 0 ? used : std::min(used, 1.0))));
        }
    }
    return listed(std::move(named));
}

} // namespace gpuscope::phrase
