#include "present/wording/template.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <span>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/clock_reasons.hpp"
#include "model/sample.hpp"
#include "model/team.hpp"
#include "model/vendor_terms.hpp"
#include "platform/clock.hpp"
#include "present/wording/hang_words.hpp"
#include "present/wording/phrases.hpp"
#include "present/wording/trace_words.hpp"

namespace gpuscope::wording {
namespace {

std::string number_text(std::string_view name, double value) {
    if (name.ends_with("_bytes_per_second")) {
        return value > 0 && value < mebibyte && name.starts_with("growth") ? bytes_text(value * 3600) + " an hour"
                                                                           : phrase::rate(value);
    }
    if (name.ends_with("_bytes")) {
        return bytes_text(value);
    }
    if (name.ends_with("_unix_seconds")) {
        return local_time_text(from_seconds(value));
    }
    if (name.ends_with("_seconds")) {
        return value > 0 && value < 1e-3 ? traced_time_text(value) : phrase::seconds(value);
    }
    if (name.ends_with("_percent")) {
        return phrase::percent(value / 100);
    }
    if (name.ends_with("_cores")) {
        return phrase::cores(value);
    }
    if (name.ends_with("_speedup")) {
        return formatted("{:.{}f}", value, value < 2 ? 2 : 1);
    }
    if (name.ends_with("_mask")) {
        return clock_reasons_text(static_cast<std::uint64_t>(value));
    }
    if (name.ends_with("signal")) {
        return formatted("{} ({})", value, strsignal(static_cast<int>(value)));
    }
    return name.ends_with("_count") ? traced_count_text(value) : formatted("{}", std::round(value * 10) / 10);
}

std::string thread_text(const fact::Thread& thread) {
    std::string owner = phrase::process(thread.pid, thread.identity.get());
    if (thread.tid == 0) {
        return owner;
    }
    return thread.tid == thread.pid ? "the main thread of " + owner
                                    : formatted("thread {} ({}) of {}", thread.tid, thread.thread_name, owner);
}

std::string cpu_user_text(const fact::CpuUser& user) {
    std::set<std::pair<int, int>> processes;
    std::vector<std::string> pids;
    std::set<int> ranks;
    for (const fact::Thread& thread : user.threads) {
        ranks.insert(thread.identity->rank.value_or(-1));
        if (processes.emplace(thread.identity->key.host, thread.pid).second) {
            pids.push_back(phrase::bare_pid(thread.pid, thread.identity.get()));
        }
    }
    const fact::Thread& first = user.threads.front();
    if (pids.size() > 1) {
        const std::string which = !ranks.contains(-1) ? formatted(" ({})", ranks_text({ranks.begin(), ranks.end()}))
                                  : pids.size() <= 4  ? formatted(" (PIDs {})", phrase::listed(pids))
                                                      : "";
        return formatted("{} processes named {}{} at {} each", pids.size(), first.thread_name, which,
                         phrase::percent(user.cores / static_cast<double>(pids.size())));
    }
    if (user.threads.size() > 1) {
        return formatted("{} threads named {} ({}) at {} in total", user.threads.size(), first.thread_name,
                         phrase::process_id(first.pid, first.identity->host, first.identity->rank),
                         phrase::percent(user.cores));
    }
    return formatted("{} at {}", thread_text(first),
                     phrase::percent(first.tid == 0 ? user.cores : std::min(user.cores, 1.0)));
}

std::string time_text(const fact::Time& time) {
    return phrase::seconds(time.seconds) + (time.ago ? " ago" : " after the start");
}

/// Of many GPUs, only the two at either end are named.
std::string shares_text(std::vector<fact::GpuShare> shares) {
    constexpr std::size_t most_named = 8;
    const std::size_t between = shares.size() > most_named ? shares.size() - 4 : 0;
    if (between > 0) {
        std::ranges::stable_sort(shares, std::greater(),
                                 [](const fact::GpuShare& each) { return each.share.value_or(0); });
        shares.erase(shares.begin() + 2, shares.end() - 2);
    }
    std::vector<std::string> parts = transformed(shares, [](const fact::GpuShare& each) {
        return formatted("{} {}", phrase::gpus({each.gpu}),
                         each.share.known() ? phrase::percent(each.share.value()) : "unknown");
    });
    if (between > 0) {
        parts.insert(parts.begin() + 2, formatted("{} more in between", between));
    }
    return join(parts, ", ");
}

std::string events_text(const std::vector<fact::TimedEvent>& events) {
    constexpr std::size_t most_told = 3;
    std::vector<std::string> parts = transformed(events, [](const fact::TimedEvent& each) {
        return formatted("{}: {}.", phrase::capitalised(time_text(each.time)), event_text(each.event));
    });
    if (parts.size() > most_told) {
        parts.resize(most_told);
        parts.push_back(formatted("{} more followed.", events.size() - most_told));
    }
    return join(parts, " ");
}

std::string holders_text(const MemorySplit& split) {
    std::vector<std::string> parts = transformed(split.holders, [](const MemorySplit::Holder& holder) {
        return formatted("{} by {}{}", holder.bytes.known() ? bytes_text(holder.bytes.value()) : "an unknown amount",
                         holder.owner == Owner::stranger ? "another job's " : "",
                         phrase::process(holder.pid, holder.identity.get()));
    });
    if (split.unattributed_bytes.value_or(0) >= notable_unattributed_bytes) {
        parts.push_back(bytes_text(split.unattributed_bytes.value()) + " by no listed process");
    }
    if (split.reserved_bytes.known() && !parts.empty()) {
        parts.push_back(bytes_text(split.reserved_bytes.value()) + " by the driver");
    }
    return phrase::listed(std::move(parts));
}

struct ValueText {
    std::string_view name;
    std::string_view style;
    Vendor vendor;

    std::string operator()(bool /*flag*/) const { return ""; }
    std::string operator()(Reading number) const { return number_text(name, number.value()); }
    std::string operator()(const std::string& text) const { return text; }
    std::string operator()(const fact::Time& time) const { return time_text(time); }
    std::string operator()(const std::vector<fact::Thread>& threads) const {
        return phrase::listed(transformed(threads, thread_text), 3);
    }
    std::string operator()(const std::vector<Task>& tasks) const {
        return phrase::listed(transformed(tasks, &Task::name));
    }
    std::string operator()(const std::vector<fact::CpuUser>& users) const {
        return phrase::listed(transformed(users, cpu_user_text));
    }
    std::string operator()(const std::vector<Device>& gpus) const { return phrase::gpus(gpus); }
    std::string operator()(const std::vector<fact::GpuShare>& shares) const { return shares_text(shares); }
    std::string operator()(const std::vector<fact::TimedEvent>& events) const { return events_text(events); }
    std::string operator()(const std::shared_ptr<const MemorySplit>& split) const { return holders_text(*split); }
    std::string operator()(const std::shared_ptr<const Hang>& hang) const {
        return style == "remedy" ? in_terms_of(vendor, hang_remedy(*hang)) : hang_text(*hang);
    }
    std::string operator()(health::XidKind kind) const { return health::xid_remedy(kind); }
    std::string operator()(const std::vector<Notice>& faults) const {
        return style == "remedy" ? faults.front().remedy : join(transformed(faults, &Notice::text), " ");
    }
};

} // namespace

std::string fill(std::string_view pattern, const Facts& facts, Vendor vendor) {
    const std::string in_its_terms = in_terms_of(vendor, pattern);
    pattern = in_its_terms;
    struct Part {
        std::string text;
        bool holds = true;
    };
    std::vector<Part> open(1);
    while (!pattern.empty()) {
        const char next = pattern.front();
        pattern.remove_prefix(1);
        if (next == '[') {
            open.emplace_back();
        } else if (next == ']' && open.size() > 1) {
            const Part part = std::move(open.back());
            open.pop_back();
            open.back().text += part.holds ? part.text : "";
        } else if (next != '{') {
            open.back().text += next;
        } else if (std::string_view field = take_until(pattern, '}');
                   field.starts_with('?') || field.starts_with('!')) {
            const bool is_there = facts.has(field.substr(1)) || field.substr(1) == about(vendor).id;
            open.back().holds = open.back().holds && is_there == field.starts_with('?');
        } else {
            const std::string_view name = take_until(field, ':');
            const fact::Value* const value = facts.find(name);
            const std::string text = value != nullptr ? std::visit(ValueText{name, field, vendor}, *value) : "";
            open.back().holds = open.back().holds && !text.empty();
            open.back().text += text.empty() ? "unknown" : text;
        }
    }
    return std::string(trim(open.front().text));
}

} // namespace gpuscope::wording
