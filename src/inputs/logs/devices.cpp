#include "inputs/logs/devices.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpuscope::logs {
namespace {

constexpr NoteKind renumbered{"GPU has the same index as another in the log, and was given a new one",
                              "GPUs have the same indices as others in the log, and were given new ones"};

/// nvidia-smi gives the domain eight digits, and sysfs four.
std::string pci_address(std::string_view bus) {
    return lower_case(bus.find(':') == 8 && bus.starts_with("0000") ? bus.substr(4) : bus);
}

} // namespace

std::optional<std::size_t> Devices::find(const GpuRow& row) const {
    if (row.index) {
        const auto index = static_cast<std::size_t>(*row.index);
        // A UUID that two indices share has been blanked out for sharing the log, so it only counts against one.
        if (index >= known_.size() || row.uuid.empty() || known_[index].device.uuid.empty() ||
            known_[index].device.uuid == row.uuid) {
            return index;
        }
    }
    const auto same = std::ranges::find_if(known_, [&](const Known& known) {
        return row.uuid.empty() || known.device.uuid.empty() ? !row.bus.empty() && known.bus == row.bus
                                                             : known.device.uuid == row.uuid;
    });
    return same == known_.end() ? std::nullopt : std::optional(static_cast<std::size_t>(same - known_.begin()));
}

Result<int> Devices::identify(const GpuRow& row, Notes& notes) {
    const auto found = find(row);
    const std::size_t index = found.value_or(known_.size());
    if (index >= static_cast<std::size_t>(most_gpus)) {
        return fail(formatted("The GPU on {} exceeds the limit of {} GPUs.", row.place.text(), most_gpus),
                    "Import each machine's rows separately.");
    }
    if (!found && row.index) {
        notes.count(renumbered, row.place, row.uuid);
    }
    known_.resize(std::max(known_.size(), index + 1));
    Known& known = known_[index];
    if (!std::exchange(known.present, true) && row.moment && row.moment->stepped_back) {
        return fail(formatted("The time jumps back on {}, where the rows of another GPU begin.", row.place.text()),
                    "Sort the rows by time, or put each GPU's rows in a separate file.");
    }
    known.device.index = static_cast<int>(index);
    if (known.device.uuid.empty()) {
        known.device.uuid = row.uuid;
    }
    if (known.device.name.empty()) {
        known.device.name = row.name;
    }
    if (known.bus.empty() && !row.bus.empty()) {
        known.bus = row.bus;
        known.device.pci_address = pci_address(row.bus);
    }
    return follow_file(known, row).map([&] { return known.device.index; });
}

/// A GPU may go on in another file. If it comes back to an earlier one, the files are of different machines.
Result<void> Devices::follow_file(Known& known, const GpuRow& row) {
    if (known.file == row.place.path) {
        return {};
    }
    if (std::ranges::find(known.earlier_files, row.place.path) != known.earlier_files.end()) {
        return fail(formatted("{} and {} overlap in time: both have rows for GPU {}. See line {} of the first file.",
                              row.place.path, known.file, known.device.index, row.place.line),
                    "Import them one at a time.");
    }
    known.earlier_files.push_back(std::exchange(known.file, row.place.path));
    return {};
}

} // namespace gpuscope::logs
