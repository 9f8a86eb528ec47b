#include "present/wording/phrases.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/metric_table.hpp"
#include "model/team.hpp"

namespace gpuscope::phrase {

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

std::string listed(std::vector<std::string> items, std::size_t most) {
    if (items.size() > most) {
        items[most - 1] = formatted("{} more", items.size() - most + 1);
        items.resize(most);
    }
    if (items.size() < 2) {
        return join(items, "");
    }
    const std::string last = std::move(items.back());
    items.pop_back();
    return join(items, ", ") + " and " + last;
}

std::string gpus(const std::vector<Device>& devices) {
    std::vector<std::string> labels = transformed(devices, &Device::label);
    if (devices.size() == 1 && !devices.front().ranks.empty()) {
        labels.front() += formatted(" ({})", ranks_text(devices.front().ranks));
    }
    return (devices.size() == 1 ? "GPU " : "GPUs ") + listed(std::move(labels));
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

std::string dotted(std::vector<std::string> parts) {
    std::erase(parts, "");
    return join(parts, " · ");
}

} // namespace gpuscope::phrase
