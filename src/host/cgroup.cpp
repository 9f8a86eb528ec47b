#include "host/cgroup.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope {
namespace {

constexpr Duration limits_period = 30s;

/// No limit is written "max" or -1, and gives no number.
Reading first_number(std::string_view text) {
    return number_after(text, "");
}

Reading cpu_limit_in(const std::string& folder, bool unified) {
    const std::string quota = read_value(folder + (unified ? "cpu.max" : "cpu.cfs_quota_us"));
    const std::string period = unified ? quota.substr(quota.find(' ') + 1) : read_value(folder + "cpu.cfs_period_us");
    return percent_of(first_number(quota), first_number(period));
}

Reading memory_limit_in(const std::string& folder, bool unified) {
    const Reading limit = first_number(read_value(folder + (unified ? "memory.max" : "memory.limit_in_bytes")));
    return limit.value_or(0) > most_bytes ? Reason::unsupported : limit; // v1 writes a huge number for none.
}

/// The least limit and its folder, or else `own`.
std::pair<Reading, std::string> tightest(const std::vector<std::string>& folders, const std::string& own, bool unified,
                                         const auto& limit_in) {
    std::pair<Reading, std::string> least{Reason::unsupported, own};
    for (const std::string& folder : folders) {
        if (const Reading limit = limit_in(folder, unified);
            limit.known() && (!least.first.known() || limit.value() < least.first.value())) {
            least = {limit, folder};
        }
    }
    return least;
}

} // namespace

CgroupReader::Hierarchy CgroupReader::find(const HostRoot& root, std::string_view cgroups,
                                           std::string_view controller) {
    Hierarchy hierarchy;
    std::string_view path;
    const std::string mounts = root / "/sys/fs/cgroup";
    std::string top = exists(mounts + "/unified") ? mounts + "/unified" : mounts; // v2 beside v1, or alone
    for (std::string_view line : split(cgroups, '\n')) {
        take_until(line, ':');
        const std::string_view controllers = take_until(line, ':');
        if (std::ranges::count(split(controllers, ','), controller) > 0) {
            hierarchy.unified = false;
            path = line;
            top = formatted("{}/{}", mounts, controller); // Mostly a link to the one named after all of them.
            top = exists(top) ? top : formatted("{}/{}", mounts, controllers);
        } else if (controllers.empty() && hierarchy.unified) {
            path = line;
        }
    }
    if (std::ranges::count(split(path, '/'), "..") > 0) {
        // It lies outside our cgroup namespace, so the limits that are mounted here are not its own.
        hierarchy.folders.emplace_back("/nonexistent/");
        return hierarchy;
    }
    // A container may know its cgroup by the host's name, and yet have it mounted as the top.
    for (; path.size() > 1 && path.starts_with('/'); path = path.substr(0, path.rfind('/'))) {
        if (std::string folder = top + std::string(path) + "/"; exists(folder)) {
            hierarchy.folders.push_back(std::move(folder));
        }
    }
    hierarchy.folders.push_back(top + "/");
    return hierarchy;
}

CgroupReader::CgroupReader(const HostRoot& root, int pid) {
    const std::string cgroups = read_value(root.process(pid, "cgroup"));
    cpu_ = find(root, cgroups, "cpu");
    memory_ = find(root, cgroups, "memory");
    pressure_.emplace(find(root, cgroups, "pressure").folders.front(), ".pressure"); // No controller of v1 has it.
}

void CgroupReader::KillCounter::follow(const std::string& new_path) {
    if (new_path != path) {
        *this = {.path = new_path, .file = PolledFile(new_path), .kills = kills};
    }
}

void CgroupReader::KillCounter::read() {
    if (const Reading count = number_after(file.read().value_or(""), "oom_kill "); count.known()) {
        kills = kills.value_or(0) + count.value() - last.value_or(count.value());
        last = count;
    }
}

void CgroupReader::read_limits() {
    const auto [cpu_limit, cpu_folder] = tightest(cpu_.folders, cpu_.folders.front(), cpu_.unified, cpu_limit_in);
    cpu_limit_percent_ = cpu_limit;
    if (std::exchange(cpu_folder_, cpu_folder) != cpu_folder) {
        cpu_stat_ = PolledFile(cpu_folder + "cpu.stat");
        periods_ = {};
    }

    // In v2, a cgroup for which the controller is not enabled is charged to the nearest above for which it is.
    const char* const events = memory_.unified ? "memory.events" : "memory.oom_control";
    const auto charged =
        std::ranges::find_if(memory_.folders, [&](const std::string& each) { return exists(each + events); });
    const std::string& own = charged != memory_.folders.end() ? *charged : memory_.folders.front();
    auto [memory_limit, memory_folder] = tightest(memory_.folders, own, memory_.unified, memory_limit_in);
    if (!memory_.unified) {
        // v1 tells the limit in force. That may be set above a container's top, and one above may not be inherited.
        const Reading in_force = number_after(read_value(own + "memory.stat"), "hierarchical_memory_limit ");
        if (in_force.known() && in_force != memory_limit) {
            memory_limit = in_force.value() > most_bytes ? Reason::unsupported : in_force;
            memory_folder = own;
        }
    }
    memory_limit_bytes_ = memory_limit;
    memory_used_ = PolledFile(memory_folder + (memory_.unified ? "memory.current" : "memory.usage_in_bytes"));
    // v2 counts a kill in the cgroups above too, unless it is mounted with memory_localevents; v1 never does.
    own_kills_.follow(own + events);
    limited_kills_.follow((memory_.unified ? memory_folder : own) + events);
}

Reading CgroupReader::read_throttling() {
    if (!cpu_limit_percent_.known()) {
        return Reason::unsupported;
    }
    const std::string_view stat = cpu_stat_.read().value_or("");
    const Reading periods_before = std::exchange(periods_, number_after(stat, "nr_periods "));
    const Reading throttled_before = std::exchange(throttled_periods_, number_after(stat, "nr_throttled "));
    if (!periods_before.known() || !throttled_before.known() || !periods_.known() || !throttled_periods_.known()) {
        return periods_.known() ? Reason::not_read : Reason::unsupported;
    }
    // No period passes while nothing runs.
    return percent_of(throttled_periods_.value() - throttled_before.value(),
                      std::max(periods_.value() - periods_before.value(), 1.0));
}

bool CgroupReader::is_removed() const {
    return memory_.folders.size() > 1 && !exists(memory_.folders.front());
}

void CgroupReader::read(Instant time, JobReadings& readings) {
    // A cgroup may be removed as soon as its job has been killed. What was last known of it then stands.
    if (!limits_at_ || (time - *limits_at_ >= limits_period && !is_removed())) {
        limits_at_ = time;
        read_limits();
    }
    readings["cpu_limit_percent"] = cpu_limit_percent_;
    readings["throttled_percent"] = read_throttling();
    readings["memory_limit_bytes"] = memory_limit_bytes_;
    readings["cgroup_memory_bytes"] = first_number(memory_used_.read().value_or(""));
    own_kills_.read();
    limited_kills_.read();
    readings["oom_kills"] = std::max(own_kills_.kills, limited_kills_.kills,
                                     [](Reading a, Reading b) { return a.value_or(-1) < b.value_or(-1); });
    pressure_->read(time, readings);
}

} // namespace gpuscope
