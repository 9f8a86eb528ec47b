#pragma once

// The input has a section for each file of a made-up machine, named as in `host_files`. A section named "tick" has all
// the readers look, and some of those after it rewrite files. The processes' numbers are above any that Linux gives.

#include <set>

#include "fuzz/promises.hpp"
#include "host/host_facts.hpp"
#include "host/job_tree.hpp"
#include "host/machine.hpp"
#include "host/process_table.hpp"
#include "record/marks/script.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test::fuzz {

inline constexpr int job_pid = 5'000'001;
inline constexpr int child_pid = 5'000'002;

/// By a name that is short, and so easy to hit. No path comes from the input.
inline std::map<std::string, std::string, std::less<>> host_files() {
    std::map<std::string, std::string, std::less<>> files;
    const auto add = [&](std::string_view prefix, const std::string& folder, std::string_view names) {
        for (const std::string_view name : split(names, ' ')) {
            files.emplace(formatted("{}{}", prefix, name), formatted("{}/{}", folder, name));
        }
    };
    add("", "/proc",
        "stat meminfo diskstats net/dev loadavg pressure/cpu pressure/io self/mounts driver/nvidia/version");
    for (const auto& [prefix, pid] : {std::pair("job/", job_pid), std::pair("child/", child_pid)}) {
        add(prefix, formatted("/proc/{}", pid), "stat status io cmdline environ cgroup maps");
        add(formatted("{}thread/", prefix), formatted("/proc/{0}/task/{0}", pid), "stat children");
    }
    for (const auto& [prefix, folder] : {std::pair("outer/", "/a"), std::pair("inner/", "/a/b")}) {
        add(prefix, formatted("/sys/fs/cgroup{}", folder),
            "cpu.max cpu.stat cpu.pressure memory.max memory.current memory.events");
        add(formatted("v1/{}", prefix), formatted("/sys/fs/cgroup/cpu{}", folder),
            "cpu.cfs_quota_us cpu.cfs_period_us cpu.stat");
        add(formatted("v1/{}", prefix), formatted("/sys/fs/cgroup/memory{}", folder),
            "memory.limit_in_bytes memory.usage_in_bytes memory.stat memory.oom_control");
    }
    return files;
}

/// Has the folders of all the files, and for the time of one input those of them that it names.
class FakeHost {
public:
    FakeHost() {
        for (const auto& [name, path] : files_) {
            write({name, ""});
        }
        clear();
        sandbox_.write("/sys/block/sda/device", "");
        sandbox_.write("/sys/class/net/eth0/device", "");
    }

    [[nodiscard]] HostRoot root() const { return sandbox_.root(); }

    void write(const Section& section) {
        if (const auto file = files_.find(section.name); file != files_.end()) {
            sandbox_.write(file->second, std::string(section.text));
            written_.insert(file->second);
        }
    }

    void clear() {
        for (const std::string& path : std::exchange(written_, {})) {
            sandbox_.remove(path);
        }
    }

private:
    Sandbox sandbox_;
    std::map<std::string, std::string, std::less<>> files_ = host_files();
    std::set<std::string> written_;
};

class HostReaders {
public:
    explicit HostReaders(const HostRoot& root)
        : machine_(root), tree_(root, {.pid = job_pid}),
          table_(root, {.children = true}, {}, UserNames([](unsigned) { return "someone"; })) {}

    /// Returns how many of the machine's and the GPU's process's readings are known.
    std::size_t read(Instant time) {
        tree_.read(time, true);
        require_in_range(tree_.sample().readings);
        for (const JobProcess& process : tree_.sample().processes) {
            require(process.identity != nullptr, "a job's process has an identity");
            require_in_range(process.readings);
            for (const BusyThread& thread : process.threads) {
                require_in_range(thread.readings);
            }
        }
        std::vector<GpuSample> gpus{{.processes = {{.pid = job_pid, .compute = true}}}};
        gpus[0].readings["utilization_percent"] = 0.0;
        table_.describe(gpus, time, 1s);
        return require_in_range(machine_.read(time)) + require_in_range(gpus[0].processes[0].readings);
    }

private:
    MachineReader machine_;
    JobTree tree_;
    ProcessTable table_;
};

inline std::size_t run_host(std::string_view input) {
    constexpr Instant start(1000s);
    constexpr Duration period = 10s;
    constexpr int most_ticks = 5;
    static FakeHost host;
    host.clear();
    std::optional<HostReaders> readers;
    std::size_t known = 0;
    int ticks = 0;
    for (const Section& section : sections_of(input)) {
        host.write(section);
        if (section.name == "tick" && ++ticks <= most_ticks) {
            known += (readers ? *readers : readers.emplace(host.root())).read(start + (ticks * period));
        }
    }
    require(read_host_facts(host.root()).kernel_driver_version.find_first_not_of("0123456789.") == std::string::npos,
            "the driver's version is a number");
    require(marks::calling_script(host.root(), child_pid) > 0, "a mark has a process as its writer");
    return known;
}

} // namespace gpuscope::test::fuzz
