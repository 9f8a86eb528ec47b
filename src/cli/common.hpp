#pragma once

// The options, and the first step, that several commands share.

#include <span>
#include <vector>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "model/selection.hpp"
#include "sampler/options.hpp"
#include "sampler/snapshot.hpp"

namespace gpuscope::cli {

/// What to read, and how.
struct Scope {
    SamplerOptions sampler;
    std::vector<std::string> hosts; ///< empty for this machine
    Selection selection{.variables = DeviceVariables::read(environment_variable)};
};

/// An option that takes a comma-separated list and may be repeated.
template <class T, class Parse>
Option list_option(std::string names, std::string help, std::vector<T>& target, Parse parse) {
    return {std::move(names), "LIST", std::move(help), [&target, parse](const std::string& list) -> Result<void> {
                for (const std::string_view part : list.empty() ? std::vector<std::string_view>(1) : split(list, ',')) {
                    const Result<T> item = parse(std::string(trim(part)));
                    RETURN_IF_FAILED(item);
                    target.push_back(*item);
                }
                return {};
            }};
}

Option gpu_option(Scope& scope);
Option visible_option(Scope& scope);
Option user_option(Scope& scope);
Option pid_option(Scope& scope);
Option container_option(Scope& scope);
Option pod_option(Scope& scope);
Option namespace_option(Scope& scope);
/// The help gives the interval that `scope` has now as the default.
Option interval_option(Scope& scope);
Option no_gpm_option(Scope& scope);
Option wake_option(Scope& scope);
Option timeout_option(Scope& scope);
Option fail_on_option(std::vector<std::string>& conditions);
Option json_option(bool& json);
Option force_option(bool& force);
/// An option that takes any text. Without a dash in `names` it is a positional argument.
Option text_option(std::string names, std::string value, std::string help, std::string& target,
                   const std::optional<Failure>& if_empty = {});
/// All the arguments that are not options. At least one is required.
Option arguments(std::string name, std::string help, std::vector<std::string>& target);
Option duration_option(std::string names, std::string help, Duration& target, Duration least, Duration most);
/// An option whose value `parse` turns into a Result for `target`.
Option parsed_option(std::string names, std::string value, std::string help, auto& target, const auto& parse) {
    return {std::move(names), std::move(value), std::move(help), [&target, parse](const std::string& text) {
                return parse(text).map([&](auto parsed) { target = std::move(parsed); });
            }};
}

/// An option whose value is one of `choices`, such as "auto|dark|light". They name the values of `Enum` in order.
/// It has one long name, which an error uses as the word for a choice: "There is no theme 'x'."
template <class Enum> Option choice_option(std::string names, const char* choices, std::string help, auto& target) {
    const auto parse = [choices, noun = names.substr(2)](const std::string& name) -> Result<Enum> {
        const std::vector<std::string_view> all = split(choices, '|');
        if (const auto found = std::ranges::find(all, name); found != all.end()) {
            return static_cast<Enum>(found - all.begin());
        }
        return fail(formatted("There is no {} '{}'.", noun, name),
                    formatted("Give {} or {}.", join(std::span(all).first(all.size() - 1), ", "), all.back()));
    };
    return parsed_option(std::move(names), choices, std::move(help), target, parse);
}

/// Makes the option store its name in `given` when it is used, so that an error can name a misplaced option.
Option noted(Option option, std::string& given);

/// Adds this machine's uids for the names given with --user. It fails for a name that is neither an account's nor
/// that of a JupyterHub user on a GPU. Not for other hosts, whose accounts may differ.
Result<void> find_local_users(Scope& scope);

/// One sample of every GPU; a failure if there is none.
Result<Sample> look(const Scope& scope, SnapshotExtras extras);
/// One sample of the selected GPUs and processes.
Result<Sample> look_at_selection(Scope scope, SnapshotExtras extras);
/// The failure when CUDA_VISIBLE_DEVICES leaves a command no GPU. `purpose` is a phrase such as "to measure".
tl::unexpected<Failure> none_visible(const Selection& selection, Vendor vendor, std::string_view purpose);

} // namespace gpuscope::cli
