#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/device_variables.hpp"

namespace gpuscope {

/// The GPUs and processes that the user asked to see. An empty list excludes nothing.
struct Selection {
    std::vector<std::string> gpus; ///< indices, UUIDs or the starts of UUIDs
    bool only_visible = false;
    DeviceVariables variables;      ///< our own environment's
    std::vector<std::string> users; ///< as typed: login names, JupyterHub names or uids
    std::vector<unsigned> uids;     ///< this machine's numbers for `users`; wrong on any other
    std::vector<int> pids;
    std::vector<std::string> namespaces;
    std::vector<std::string> pods;
    std::vector<std::string> containers; ///< names or ids

    [[nodiscard]] bool includes(const Process& process) const;
    /// The first option that leaves out processes, such as "--user"; empty if there is none.
    [[nodiscard]] std::string_view process_option() const;
    [[nodiscard]] bool filters_processes() const { return !process_option().empty(); }
    [[nodiscard]] bool needs_cuda() const { return only_visible && needs_cuda_order(variables.cuda); }
};

/// "0" is a GPU, and "0:2" a MIG slice of it.
std::optional<DeviceRef> parse_label(std::string_view label);

/// The selected devices; a failure if one that was named does not exist.
Result<VisibleDevices> selected_devices(const Selection& selection, const Sample& sample);

/// The sample without the GPUs, slices and processes that were not selected.
Result<Sample> narrowed(const Selection& selection, Sample sample);

} // namespace gpuscope
