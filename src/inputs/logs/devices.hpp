#pragma once

#include <string>
#include <vector>

#include "inputs/logs/gpu_row.hpp"
#include "model/device.hpp"

namespace gpuscope::logs {

/// The GPUs that a log has named so far. Each keeps the index that it first had.
class Devices {
public:
    /// The index of the row's GPU.
    Result<int> identify(const GpuRow& row, Notes& notes);

    [[nodiscard]] const Device& operator[](int index) const { return known_[static_cast<std::size_t>(index)].device; }

private:
    struct Known {
        bool present = false;
        Device device;
        std::string bus; ///< as written
        std::string_view file;
        std::vector<std::string_view> earlier_files;
    };

    [[nodiscard]] std::optional<std::size_t> find(const GpuRow& row) const;
    static Result<void> follow_file(Known& known, const GpuRow& row);

    std::vector<Known> known_; ///< by index
};

} // namespace gpuscope::logs
