#include "record/injector.hpp"

#include "base/text.hpp"
#include "platform/environment.hpp"
#include "record/trace/wire.hpp"

namespace gpuscope::record {
namespace {

constexpr std::string_view library_name = "libgpuscope-injected.so";

} // namespace

Injector::Injector(Options wanted, Plan& plan, bool for_container) {
    if (!wanted.trace && !wanted.nvtx && !wanted.blocking_sync) {
        return;
    }
    const std::string library = formatted("{}/lib/gpuscope/{}", install_prefix(), library_name);
    if (!exists(library)) {
        plan.notes.push_back(formatted("The job is not traced: {} is missing. Reinstall gpuscope.", library));
        return;
    }
    if (sums_.emplace(for_container).path().empty() || edges_.emplace(for_container).path().empty()) {
        plan.notes.emplace_back("The job is not traced, because gpuscope cannot write to TMPDIR, /tmp or /dev/shm. Set "
                                "TMPDIR to a writable folder.");
        return;
    }
    const auto claim = [&](const char* variable, std::string_view loss) {
        const std::string tool = environment_variable(variable).value_or("");
        if (!tool.empty() && base_name(tool) != library_name) {
            plan.notes.push_back(formatted(
                "{}, because {} is set to another tool, {}. Unset that variable to fix this.", loss, variable, tool));
            return false;
        }
        variables_[variable] = library;
        return true;
    };
    const bool in_cuda =
        (wanted.trace || wanted.blocking_sync) &&
        claim("CUDA_INJECTION64_PATH", wanted.trace ? "The job is not traced" : "--blocking-sync has no effect");
    const bool in_nvtx =
        (wanted.trace || wanted.nvtx) && claim("NVTX_INJECTION64_PATH", "NVTX ranges are not recorded as steps");
    std::string options = in_cuda && wanted.trace ? trace::trace_option : "";
    options += in_nvtx && options.empty() ? trace::nvtx_option : "";
    options += in_cuda && wanted.blocking_sync ? trace::blocking_option : "";
    if (!options.empty()) {
        plan.injection = {options, sums_->path(), edges_->path()};
        variables_.insert({{trace::options_variable, options + (plan.no_stacks ? trace::no_stacks_option : "")},
                           {trace::sums_variable, sums_->path()},
                           {trace::edges_variable, edges_->path()}});
    }
}

} // namespace gpuscope::record
