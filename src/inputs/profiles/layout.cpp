#include "inputs/profiles/layout.hpp"

#include <algorithm>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "model/secrets.hpp"
#include "store/schema.hpp"

namespace gpuscope::profiles {
namespace {

constexpr Nanos longest_profile = Nanos{7} * 24 * 3600 * 1'000'000'000;
/// A recording tells processes apart by their PIDs, so one that is taken is raised by this. No PID is as large.
constexpr int pid_step = 10'000'000;

Extent unix_window(const ProfileFile& file) {
    return {file.epoch + file.window.start, file.epoch + file.window.end};
}

std::optional<int> rank_of(const ProfileFile& file) {
    return file.processes.front().rank;
}

bool are_of_one_process(const ProfileFile& one, const ProfileFile& other) {
    return rank_of(one) == rank_of(other) &&
           (rank_of(one) || (one.host == other.host && one.processes.front().pid == other.processes.front().pid));
}

/// The files that ran together, as places in the list. A rank's first file goes with the other ranks' first files,
/// whatever their hosts' clocks say. Files without a rank go by their times.
Result<std::vector<std::vector<std::size_t>>> find_rounds(const std::vector<ProfileFile>& files) {
    std::vector<std::vector<std::size_t>> rounds;
    for (std::size_t place = 0; place < files.size(); ++place) {
        const ProfileFile& file = files[place];
        const auto overlaps = [&](std::size_t other) {
            return unix_window(file).start < unix_window(files[other]).end;
        };
        const auto is_same = [&](std::size_t other) { return are_of_one_process(files[other], file); };
        for (std::size_t other = 0; other < place; ++other) {
            if (is_same(other) && overlaps(other)) {
                return fail(formatted("{} and {} are profiles of the same process at the same time.", files[other].path,
                                      file.path),
                            "Give only one of them.");
            }
        }
        const auto round = std::ranges::find_if(rounds, [&](const std::vector<std::size_t>& each) {
            return std::ranges::none_of(each, is_same) &&
                   (rank_of(file) ? rank_of(files[each.front()]).has_value() : std::ranges::any_of(each, overlaps));
        });
        (round != rounds.end() ? *round : rounds.emplace_back()).push_back(place);
    }
    return rounds;
}

/// Sets each file's shift. The time between two rounds is left out.
Result<void> place_in_time(Collection& collection, Layout& layout) {
    const std::vector<ProfileFile>& files = collection.files;
    const auto rounds = find_rounds(files);
    RETURN_IF_FAILED(rounds);
    layout.placements.resize(files.size());
    for (const std::vector<std::size_t>& round : *rounds) {
        // Ranks leave their last collective together, so they are lined up by their ends.
        const auto end_of = [&](std::size_t place) {
            return rank_of(files[place]) ? 0 : unix_window(files[place]).end;
        };
        Extent extent;
        for (const std::size_t place : round) {
            extent.add(end_of(place) - std::min(files[place].window.length(), longest_profile + 1), end_of(place));
        }
        if (extent.length() > longest_profile - layout.length) {
            return fail(formatted("The events of {} span more than seven days, so some of their times are wrong.",
                                  files[round.back()].path),
                        "Profile the job again.");
        }
        for (const std::size_t place : round) {
            layout.placements[place].shift = layout.length + (end_of(place) - extent.start) - files[place].window.end;
        }
        layout.length += extent.length();
    }
    if (rounds->size() > 1) {
        collection.notes.push_back(formatted("The files cover {} separate stretches of time. They are shown one after "
                                             "the other, without the time between them.",
                                             rounds->size()));
    }
    return {};
}

/// Which GPU a file means by one of its numbers.
struct GpuKey {
    std::string host;
    std::optional<int> rank;
    int pid = 0; ///< only for processes that run side by side without ranks
    int number = 0;

    auto operator<=>(const GpuKey&) const = default;
};

Layout::Gpu described_gpu(const ProfileFile::Gpu& gpu, int index, Frameworks loaded) {
    // A profile may leave the GPU's name empty.
    const Vendor vendor = loaded.has(Framework::rocm)         ? Vendor::amd
                          : loaded.has(Framework::level_zero) ? Vendor::intel
                                                              : vendor_by_name(gpu.name);
    const std::string uuid = formatted("{}:{}", vendor == Vendor::nvidia ? "cuda" : "gpu", index);
    return {{.device = {.index = index, .uuid = uuid, .name = valid_utf8(gpu.name), .vendor = vendor},
             .processes_unknown = Reason::none,
             .properties = std::make_shared<const Properties>(
                 Properties{.capability_major = gpu.capability_major, .capability_minor = gpu.capability_minor}),
             .given_to_job = true,
             .used_by_job = true},
            gpu.total_bytes};
}

void name_processes(const std::vector<ProfileFile>& files, Layout& layout) {
    std::map<int, std::pair<std::string, std::optional<int>>> owners; // host and rank, by PID
    for (std::size_t i = 0; i < files.size(); ++i) {
        for (const ProfileFile::Process& process : files[i].processes) {
            const std::pair owner(files[i].host, process.rank);
            int pid = process.pid;
            while (owners.try_emplace(pid, owner).first->second != owner) {
                pid = pid < INT_MAX - pid_step ? pid + pid_step : (pid % pid_step) + 1;
            }
            layout.placements[i].processes.push_back(
                {.pid = pid, .process_name = masked(valid_utf8(process.name)), .rank = process.rank});
        }
    }
}

void name_gpus(const std::vector<ProfileFile>& files, Layout& layout) {
    const auto key_of = [&](std::size_t i, const ProfileFile::Lane& lane) {
        const ProfileFile& file = files[i];
        const auto is_beside = [&](const ProfileFile& other) {
            return &other != &file && unix_window(other).start < unix_window(file).end &&
                   unix_window(file).start < unix_window(other).end;
        };
        // Each rank may see only its own GPU, and call that 0.
        return file.numbers_gpus_by_host ? GpuKey{.host = file.host, .number = lane.gpu}
                                         : GpuKey{"", rank_of(file),
                                                  !rank_of(file) && std::ranges::any_of(files, is_beside)
                                                      ? layout.placements[i].processes.front().pid
                                                      : 0,
                                                  lane.gpu};
    };
    std::map<GpuKey, ProfileFile::Gpu> gpus;
    std::set<int> numbers;
    for (std::size_t i = 0; i < files.size(); ++i) {
        for (const ProfileFile::Lane& lane : files[i].lanes) {
            gpus.emplace(key_of(i, lane), find_value(files[i].gpus, lane.gpu).value_or(ProfileFile::Gpu()));
            numbers.insert(lane.gpu);
        }
    }
    // The GPUs keep their numbers, unless two have the same.
    const bool keeps_numbers = numbers.size() == gpus.size() && *numbers.rbegin() < store::most_gpus;
    std::map<GpuKey, std::string> uuids;
    for (const auto& [key, gpu] : gpus) {
        layout.gpus.push_back(described_gpu(gpu, keeps_numbers ? key.number : static_cast<int>(layout.gpus.size()),
                                            files.front().frameworks));
        uuids[key] = layout.gpus.back().description.device.uuid;
    }
    std::ranges::sort(layout.gpus, {}, [](const Layout::Gpu& gpu) { return gpu.description.device.index; });
    for (std::size_t i = 0; i < files.size(); ++i) {
        Placement& placement = layout.placements[i];
        for (const ProfileFile::Lane& lane : files[i].lanes) {
            TraceLane& named = placement.lanes.emplace_back(placement.processes[lane.process]);
            const GpuKey key = key_of(i, lane);
            named.gpu_uuid = uuids[key];
            // How many blocks fill the chip is known only for NVIDIA.
            named.multiprocessors = named.gpu_uuid.starts_with("cuda") ? gpus[key].multiprocessors : 0;
        }
    }
}

} // namespace

Result<Layout> lay_out(Collection& collection) {
    std::ranges::stable_sort(collection.files, {}, [](const ProfileFile& file) { return unix_window(file).start; });
    Layout layout{.start = unix_window(collection.files.front()).start};
    RETURN_IF_FAILED(place_in_time(collection, layout));
    name_processes(collection.files, layout);
    name_gpus(collection.files, layout);
    if (std::ssize(layout.gpus) > store::most_gpus) {
        return fail(formatted("The profile has more than {} GPUs.", store::most_gpus),
                    "Give the files of fewer ranks.");
    }
    return layout;
}

} // namespace gpuscope::profiles
