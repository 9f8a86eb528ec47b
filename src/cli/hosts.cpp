#include "cli/hosts.hpp"

#include "remote/host_list.hpp"

namespace gpuscope::cli {

Option hosts_option(Scope& scope) {
    return {"--hosts", "[LIST]",
            "Read these machines over SSH, as in a,b,node[01-16], or those in a file, as in @hosts.txt (default: the "
            "list in GPUSCOPE_HOSTS)",
            [&scope](const std::string& given) -> Result<void> {
                const std::string list = given.empty() ? environment_variable("GPUSCOPE_HOSTS").value_or("") : given;
                if (list.empty()) {
                    return fail("No host is named.",
                                "Give a list such as node1,node2, or put one into GPUSCOPE_HOSTS.");
                }
                return remote::add_hosts(list, scope.hosts);
            }};
}

Result<void> check_scope(Scope& scope) {
    if (scope.hosts.empty()) {
        return find_local_users(scope);
    }
    if (scope.selection.only_visible) {
        return fail("--visible is about this machine's CUDA_VISIBLE_DEVICES, and cannot be combined with --hosts.",
                    "Use --gpu.");
    }
    scope.selection.variables = {};
    return {};
}

remote::Options remote_options(const Scope& scope) {
    return {.hosts = scope.hosts,
            .interval = scope.sampler.interval,
            .timeout = scope.sampler.start_timeout,
            .gpm = scope.sampler.gpm,
            .wake = scope.sampler.wake.has(Vendor::nvidia)};
}

} // namespace gpuscope::cli
