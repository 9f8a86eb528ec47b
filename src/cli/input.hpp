#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "inputs/logs/log.hpp"
#include "store/copy.hpp"

// What the commands that read a recording share.

namespace gpuscope::cli {

struct Input {
    std::vector<std::string> files; ///< recordings, one log, or demo:NAME
    logs::Options log;
    std::optional<Duration> from; ///< since the start
    std::optional<Duration> to;

    /// For a title.
    [[nodiscard]] std::string name() const;
    [[nodiscard]] Instant from_in(const RecordingInfo& info) const {
        return from ? info.start.instant + *from : Instant();
    }
    [[nodiscard]] Instant to_in(const RecordingInfo& info) const { return to ? info.start.instant + *to : never; }
};

struct Demo {
    std::string_view name;
    std::string_view description;
};

/// The recordings that ship with the product. The first is the default.
std::span<const Demo> demos();

/// The options that supply what a log does not say: columns, interval, date order and number of GPUs.
std::vector<Option> log_options(logs::Options& log);
/// `log_options`, the files, --from and --to.
std::vector<Option> input_options(Input& input);

store::Source imported_source(const Input& input);
/// Whether it is a profile, or a folder of them.
bool is_profile(const Input& input);
/// Fails too if --from and --to leave nothing of it.
Result<std::unique_ptr<Recording>> open_input(const Input& input);

using Readers = std::vector<std::unique_ptr<Recording>>;

/// The files, opened `fewest` times, and up to `most` times while that is quick. They are all opened before any is
/// used, because a file may be moved, and because opening one drops the locks that this process has on it.
Result<Readers> open_readers(const Input& input, std::size_t fewest, std::size_t most);

/// Fails if `output`, which was given to `option`, would overwrite one of the inputs.
Result<void> check_not_an_input(const std::string& output, std::string_view option,
                                const std::vector<std::string>& inputs);
/// The same for a page or an export, which must not take the name of a recording either.
Result<void> check_derived_output(const std::string& output, std::string_view option,
                                  const std::vector<std::string>& inputs, std::string_view extensions);

} // namespace gpuscope::cli
