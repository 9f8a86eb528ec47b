#include "host/children.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope {
namespace {

// Both allow for a tick that is early.
constexpr Duration listing_period = 2900ms;
constexpr Duration first_period = 900ms;
/// A rate over more than this would be mostly of a time when the GPU did not wait.
constexpr Duration longest_span = 15s;
constexpr std::size_t most_members = 128;
/// Asking a framework's hundred threads takes a millisecond.
constexpr Duration search_period = 30s;
constexpr std::size_t most_threads = 1024;

double difference(std::uint64_t later, std::uint64_t earlier) {
    return static_cast<double>(later) - static_cast<double>(earlier);
}

} // namespace

// The kernel lists a child under the thread that started it.
void ChildrenReader::search_threads(const HostRoot& root, int pid, Instant time) {
    search_at_ = time + search_period;
    parent_threads_ = list_directory(root.process(pid, "task")).value_or(std::vector<std::string>());
    parent_threads_.resize(std::min(parent_threads_.size(), most_threads));
    std::erase_if(parent_threads_, [&](const std::string& tid) {
        return tid == std::to_string(pid) || read_value(root.process(pid, "task/" + tid + "/children")).empty();
    });
}

std::optional<ChildrenReader::Descendants> ChildrenReader::find(const HostRoot& root, int pid,
                                                                std::span<const int> on_gpus) const {
    Descendants family;
    std::vector<int> queue{pid};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        const int member = queue[next];
        auto stat = read_proc_stat(root, member);
        auto children = read_file(root.process(member, formatted("task/{}/children", member)));
        if (next == 0 && (!stat || !children)) {
            return std::nullopt;
        }
        for (std::size_t i = 0; next == 0 && i < parent_threads_.size(); ++i) {
            *children += " " + read_value(root.process(pid, "task/" + parent_threads_[i] + "/children"));
        }
        if (stat) {
            const ProcessKey key{member, stat->start_ticks};
            family.members.emplace(key, std::move(*stat));
        }
        std::string_view words = children ? std::string_view(*children) : "";
        while (const auto child = parse_number<int>(take_word(words))) {
            if (std::ranges::binary_search(on_gpus, *child)) {
                family.left_out.push_back(*child);
            } else if (queue.size() < most_members) {
                queue.push_back(*child);
            } else {
                family.whole = false;
            }
        }
    }
    return family;
}

double ChildrenReader::ticks_until(const Descendants& present, int pid) const {
    const double ticks_at_last_read = to_seconds(read_at_.time_since_epoch()) * 100 / percent_per_tick();
    double of_the_living = 0;
    double of_the_ended = 0; // Whoever reaps a process gets all its time, of which some was counted before.
    for (const auto& [key, stat] : present.members) {
        const auto found = family_->members.find(key);
        const bool is_new = found == family_->members.end();
        if (!is_new || static_cast<double>(key.start_ticks + 1) >= ticks_at_last_read) {
            of_the_living += key.pid == pid ? 0 : difference(stat.cpu_ticks, is_new ? 0 : found->second.cpu_ticks);
            of_the_ended += difference(stat.reaped_cpu_ticks, is_new ? 0 : found->second.reaped_cpu_ticks);
        }
    }
    for (const auto& [key, stat] : family_->members) {
        if (!present.members.contains(key)) {
            of_the_ended -= static_cast<double>(stat.cpu_ticks + stat.reaped_cpu_ticks);
        }
    }
    const bool only_ours_ended = family_->whole && family_->left_out == present.left_out;
    return of_the_living + (only_ours_ended ? std::max(of_the_ended, 0.0) : 0);
}

void ChildrenReader::refresh(const HostRoot& root, int pid, std::span<const int> on_gpus, Instant time) {
    if (time >= search_at_) {
        search_threads(root, pid, time);
    }
    std::optional<Descendants> present = find(root, pid, on_gpus);
    if (!present) {
        cpu_percent_ = blocked_ = Reason::unsupported;
    } else {
        blocked_ = static_cast<double>(
            std::ranges::count(present->members, 'D', [](const auto& member) { return member.second.state; }));
        if (family_ && time - read_at_ <= longest_span) {
            cpu_percent_ = ticks_until(*present, pid) * percent_per_tick() / to_seconds(time - read_at_);
        } else {
            cpu_percent_ = present->members.size() == 1 ? Reading(0.0) : Reason::not_read;
        }
    }
    family_ = std::move(present);
    read_at_ = time;
    due_at_ = time + (cpu_percent_.reason() == Reason::not_read ? first_period : listing_period);
}

void ChildrenReader::read(const HostRoot& root, int pid, std::span<const int> on_gpus, Instant time,
                          ProcessReadings& readings) {
    if (time >= due_at_) {
        refresh(root, pid, on_gpus, time);
    }
    constexpr ProcessMetric cpu = "children_cpu_percent";
    readings[cpu] = cpu.checked(cpu_percent_);
    readings["blocked_processes"] = blocked_;
}

} // namespace gpuscope
