#include "health/doctor.hpp"

#include <memory>

#include "cli/common.hpp"
#include "cli/output.hpp"
#include "host/host_facts.hpp"
#include "platform/background.hpp"
#include "present/json/json.hpp"
#include "present/terminal/health_text.hpp"

namespace gpuscope::cli {
namespace {

struct DoctorArguments {
    Scope scope;
    bool json = false;
};

Result<int> run_doctor(DoctorArguments options) {
    options.scope.sampler.wake = Vendor::nvidia;
    Pending<HostFacts> host([root = options.scope.sampler.root] { return read_host_facts(root); });
    const Sample sample =
        take_snapshot(options.scope.sampler, {.counters = true, .properties = true, .cuda = true, .xid_support = true});
    const std::vector<Check> checks = examine({sample, host.take(2s), options.scope.selection.variables});
    TextLines out = output_lines();
    write_doctor(out, checks);
    return (options.json ? print(doctor_json(checks)) : print(out)).map([&](int status) {
        return any_failed(checks) ? exit_failure : status;
    });
}

} // namespace

Command doctor_command() {
    const auto options = std::make_shared<DoctorArguments>();
    return {"doctor",
            {json_option(options->json), no_gpm_option(options->scope), timeout_option(options->scope)},
            [options] { return run_doctor(*options); }};
}

} // namespace gpuscope::cli
