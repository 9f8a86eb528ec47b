#pragma once

// The options, and the first step, that several commands share.

#include <vector>

#include "cli/command.hpp"
#include "model/selection.hpp"
#include "sampler/options.hpp"
#include "sampler/snapshot.hpp"

namespace gpuscope::cli {

/// What to read, and how.
struct Scope {
    SamplerOptions sampler;
    Selection selection{.cuda_visible_devices = environment_variable("CUDA_VISIBLE_DEVICES")};
};

Option gpu_option(Scope& scope);
Option visible_option(Scope& scope);
Option user_option(Scope& scope);
Option pid_option(Scope& scope);
/// The help gives the interval that `scope` has now as the default.
Option interval_option(Scope& scope);
Option no_gpm_option(Scope& scope);
Option wake_option(Scope& scope);
Option timeout_option(Scope& scope);
Option fail_on_option(std::vector<std::string>& conditions);
Option json_option(bool& json);
Option force_option(bool& force);
/// An option that takes any text. Without a dash in `names` it is a positional argument.
Option text_option(std::string names, std::string value, std::string help, std::string& target);
/// All the arguments that are not options. At least one is required.
Option arguments(std::string name, std::string help, std::vector<std::string>& target);
Option duration_option(std::string names, std::string help, Duration& target, Duration least, Duration most);

/// One sample of every GPU; a failure if there is none.
Result<Sample> look(const Scope& scope, SnapshotExtras extras);
/// One sample of the selected GPUs and processes.
Result<Sample> look_at_selection(Scope scope, SnapshotExtras extras);
/// The failure when CUDA_VISIBLE_DEVICES leaves a command no GPU. `purpose` is a phrase such as "to measure".
tl::unexpected<Failure> none_visible(const Selection& selection, std::string_view purpose);

} // namespace gpuscope::cli
