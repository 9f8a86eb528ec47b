#pragma once

// The --prometheus of `report` and `serve`.

#include <string>
#include <vector>

#include "cli/report.hpp"
#include "fleet/prometheus/reader.hpp"

namespace gpuscope::cli {

struct FleetInput {
    prometheus::Access access;
    prometheus::FleetQuery question;
    std::string option; ///< the last that was given of those that need --prometheus
    bool has_since = false;

    [[nodiscard]] bool wanted() const { return !access.url.origin.empty(); }
};

/// The URL, the ways to authenticate, and --since.
std::vector<Option> fleet_options(FleetInput& fleet);
/// `fleet_options`, and the options that narrow a report.
std::vector<Option> fleet_report_options(FleetInput& fleet);
/// For Command::check. `files` are the command's own.
Result<void> check_fleet_options(const FleetInput& fleet, const Input& files);
/// Fails if the credentials or certificates are unusable. Warns if a secret would be sent unencrypted.
Result<void> check_access(const prometheus::Access& access);

Result<int> report_fleet(const FleetInput& input, const ReportOutput& output);

} // namespace gpuscope::cli
