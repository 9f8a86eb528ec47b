// A Jetson's GPU, up to Orin. NVML is missing there, or answers "not supported" to nearly everything.

#include "gpu/tegra/backend.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "gpu/drm/clients.hpp"
#include "gpu/sysfs_reader.hpp"
#include "host/cards.hpp"
#include "host/memory_map.hpp"
#include "host/sysfs.hpp"

namespace gpuscope::tegra {
namespace {

/// The first of the folders whose file has text that `is_wanted` takes, with a slash; or a folder that does not exist.
std::string folder_where(const std::vector<std::string>& folders, const char* file, const auto& is_wanted) {
    const auto found = std::ranges::find_if(
        folders, [&](const std::string& folder) { return is_wanted(lower_case(sysfs::text(folder + file))); });
    return (found == folders.end() ? "/dev/null" : *found) + "/";
}

/// The files of the INA3221 chip that measures the supply of the GPU. On most boards that also feeds other parts.
struct Rail {
    std::string millivolts;
    std::string milliamperes;
};

Rail find_rail(const HostRoot& root) {
    for (const std::string& folder : sysfs::entries(root / "/sys/class/hwmon")) {
        for (int channel = 1; channel <= 3 && sysfs::text(folder + "/name") == "ina3221"; ++channel) {
            if (contains(sysfs::text(formatted("{}/in{}_label", folder, channel)), "GPU")) {
                return {formatted("{}/in{}_input", folder, channel), formatted("{}/curr{}_input", folder, channel)};
            }
        }
    }
    return {};
}

Device identify_board(const HostRoot& root) {
    const std::string model = sysfs::text(root / "/proc/device-tree/model");
    const std::string board(trim(model.substr(0, std::min(model.find("Developer Kit"), model.find("Engineering")))));
    return {.name = board.empty() ? "NVIDIA Jetson" : board};
}

class TegraReader final : public gpu::SysfsReader {
public:
    TegraReader(HostRoot root, const std::string& folder)
        : SysfsReader(identify_board(root), folder), root_(std::move(root)), load_(folder + "/load"),
          clock_(folder_where(sysfs::entries(folder + "/devfreq"), "/cur_freq", [](const auto&) { return true; })),
          // Reading the other zones' temperatures can hang while their part of the chip is switched off.
          zone_(folder_where(sysfs::entries(root_ / "/sys/class/thermal", "thermal_zone"), "/type",
                             [](const std::string& type) { return type.starts_with("gpu-therm"); })),
          rail_(find_rail(root_)), clients_(root_, {"/dev/nvhost-gpu", "/dev/nvhost-ctrl-gpu", "/dev/nvgpu/"}) {}

    [[nodiscard]] Properties properties(std::span<const DeviceReader* const> /*peers*/) const override {
        Properties properties = gpu::no_properties();
        properties.max_sm_clock_mhz = sysfs::number(clock_ + "max_freq").scaled(1e-6);
        return properties;
    }

private:
    [[nodiscard]] Reading momentary_utilization() const override { return sysfs::number(load_).scaled(0.1); }

    void read_into(gpu::ReadResult& result, const gpu::ReadPlan& plan) override {
        GpuReadings& readings = result.readings;
        readings["utilization_percent"] = momentary_utilization();
        readings["sm_clock_mhz"] = sysfs::number(clock_ + "cur_freq").scaled(1e-6);
        // While the GPU is switched off, its sensor fails or gives -256.
        const Reading celsius = sysfs::number(zone_ + "temp").scaled(1e-3);
        readings["temperature_celsius"] =
            celsius == -256.0 || celsius.reason() == Reason::failed ? Reason::asleep : celsius;
        const Reading volts = sysfs::number(rail_.millivolts).scaled(1e-3);
        readings["power_watts"] =
            volts.known() ? sysfs::number(rail_.milliamperes).scaled(volts.value() / 1000) : volts;
        result.shares_host_memory = true;
        if (plan.slow) {
            has_cuda_.clear();
        }
        read_processes(result);
    }

    void read_processes(gpu::ReadResult& result) {
        const bool works = result.readings["utilization_percent"].value_or(0) > 0;
        const bool worked = std::exchange(worked_, works);
        const auto found = clients_.find(result.time, works && !worked);
        // Only root may read this list. Its lines are "user python3 1234 56789K".
        const std::string list = sysfs::text(root_ / "/sys/kernel/debug/nvmap/iovmm/clients");
        for (const drm::OpenNode& open : found.nodes) {
            if (std::ranges::count(result.processes, open.pid, &Process::pid) > 0) {
                continue;
            }
            if (!has_cuda_.contains(open.pid)) {
                has_cuda_[open.pid] = read_memory_map(root_.process(open.pid, "maps")).frameworks.has(Framework::cuda);
            }
            const bool computes = has_cuda_[open.pid];
            Process& process =
                result.processes.emplace_back(Process{.pid = open.pid, .compute = computes, .graphics = !computes});
            process.readings["utilization_percent"] = Reason::unsupported;
            process.readings["memory_bytes"] = list.empty() ? Reason::no_permission : memory_of(open.pid, list);
        }
        result.readings["memory_used_bytes"] = list.empty() ? Reason::no_permission : Reason::unsupported;
        result.processes_unknown = found.all_searched ? Reason::none : Reason::no_permission;
    }

    static Reading memory_of(int pid, std::string_view list) {
        for (std::string_view line : split(list, '\n')) {
            std::string_view before;
            std::string_view last;
            for (std::string_view word; !(word = take_word(line)).empty();) {
                before = std::exchange(last, word);
            }
            if (parse_number<int>(before) == pid) {
                return parse_number<double>(take_until(last, 'K')).value_or(0) * 0x1p10;
            }
        }
        return 0.0;
    }

    HostRoot root_;
    std::string load_; ///< in thousandths
    std::string clock_;
    std::string zone_;
    Rail rail_;
    drm::Clients clients_;
    bool worked_ = false;
    std::map<int, bool> has_cuda_; ///< by PID
};

} // namespace

bool is_present(const HostRoot& root) {
    return !tegra_gpu(root).empty();
}

gpu::Driver load_driver() {
    const HostRoot root = HostRoot::from_environment();
    return gpu::driver_of({[root] { return std::make_unique<TegraReader>(root, tegra_gpu(root)); }});
}

} // namespace gpuscope::tegra
