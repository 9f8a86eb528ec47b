#include "record/files.hpp"

#include <algorithm>
#include <cctype>
#include <ctime>
#include <filesystem>

#include <fnmatch.h>
#include <unistd.h>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "platform/draft.hpp"

namespace gpuscope::record {
namespace {

constexpr std::size_t stamp_length = 16;

std::string stamp(Duration unix_time, const char* format, std::tm* (*convert)(const std::time_t*, std::tm*)) {
    const std::time_t seconds = unix_time / 1s;
    std::tm parts{};
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), format, convert(&seconds, &parts))};
}

std::string utc_stamp(Duration unix_time) {
    return stamp(unix_time, "%Y%m%dT%H%M%SZ", gmtime_r);
}

std::string folder_of(const std::string& path) {
    return path.substr(0, path.rfind('/') + 1);
}

/// Fit to be a part of a file's name.
std::string sanitised(std::string text) {
    text.resize(std::min<std::size_t>(text.size(), 64));
    std::ranges::replace_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, '-');
    return text.erase(0, text.find_first_not_of('-'));
}

std::string short_hostname() {
    const std::string name = hostname();
    return sanitised(environment_variable("SLURMD_NODENAME").value_or(name.substr(0, name.find('.'))));
}

/// The letters are those of Slurm's --output.
std::optional<std::string> placeholder(char letter) {
    const auto variable = [](const char* name, const std::string& fallback) {
        const std::string value = sanitised(environment_variable(name).value_or(""));
        return value.empty() ? fallback : value;
    };
    const Assignment own = own_assignment();
    const std::string job = sanitised(own.job).empty() ? "local" : sanitised(own.job);
    const auto values = std::to_array<std::pair<char, std::string>>({
        {'j', job},
        {'A', variable("SLURM_ARRAY_JOB_ID", job)},
        {'a', variable("SLURM_ARRAY_TASK_ID", "0")},
        {'s', variable("SLURM_STEP_ID", "0")},
        {'x', variable("SLURM_JOB_NAME", "job")},
        {'t', std::to_string(own.rank.value_or(0))},
        {'N', short_hostname()},
    });
    return look_up(values, letter);
}

} // namespace

Assignment own_assignment() {
    std::map<std::string, std::string> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        std::string_view value = *entry;
        const std::string_view name = take_until(value, '=');
        environment.emplace(name, value);
    }
    return Assignment::of(environment);
}

Duration usual_interval() {
    const Assignment own = own_assignment();
    if (!own.has_many_neighbours()) {
        return 200ms;
    }
    return own.neighbours > 8 ? 1s : 500ms;
}

std::string filled_in(std::string_view pattern) {
    // A name such as 50%slower.gpuscope has none.
    const auto value_at = [&](std::size_t at) {
        const bool in_a_word =
            at + 2 < pattern.size() && std::islower(static_cast<unsigned char>(pattern[at + 2])) != 0;
        return at + 1 < pattern.size() && pattern[at] == '%' && !in_a_word ? placeholder(pattern[at + 1])
                                                                           : std::nullopt;
    };
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        if (const auto value = value_at(at)) {
            text += *value;
            ++at;
        } else {
            text += pattern[at];
            at += pattern[at] == '%' && value_at(at + 1) ? 1U : 0U;
        }
    }
    return text;
}

void make_folders(const Plan& plan) {
    if (const std::string output = filled_in(plan.output); output.ends_with('/') || output != plan.output) {
        std::error_code error; // Making the file will tell of it.
        std::filesystem::create_directories(folder_of(output), error);
    }
}

std::string output_folder(const Plan& plan) {
    std::string output = filled_in(plan.output);
    if (output.empty() || output.ends_with('/')) {
        return output;
    }
    return is_folder(output) ? output + "/" : "";
}

std::string output_path(const Plan& plan) {
    const std::string folder = output_folder(plan);
    if (!plan.output.empty() && folder.empty()) {
        return filled_in(plan.output);
    }
    const std::string name = sanitised(plan.name.empty() ? hostname() : plan.name);
    const Assignment own = own_assignment();
    const std::string task = own.is_one_of_several() ? formatted("-{}-rank{}", short_hostname(), *own.rank) : "";
    // The parts of a rotation get their own times, and a restart must find them again.
    const std::string time =
        plan.rotation.period > 0s ? "" : stamp(plan.start.unix_time, "-%Y%m%d-%H%M%S", localtime_r);
    return formatted("{}{}{}{}.gpuscope", folder, name.empty() ? "job" : name, time, task);
}

std::string part_path(const std::string& path, Duration unix_time) {
    return with_infix(path, "." + utc_stamp(unix_time));
}

void point_at_part(const std::string& path, const std::string& part) {
    const std::string target(base_name(part));
    if (!read_link(path).empty()) {
        unlink(path.c_str());
    }
    std::ignore = symlink(target.c_str(), path.c_str());
}

void prune_parts(const std::string& path, const std::string& part, const Rotation& rotation, Duration unix_time) {
    const std::string folder = folder_of(path);
    const std::string marked = with_infix(std::string(base_name(path)), "/");
    const std::string stem = marked.substr(0, marked.find('/')) + ".";
    const std::string ending = marked.substr(marked.find('/') + 1);
    std::vector<std::pair<std::string, std::string>> parts; // The time, with any number after it, and the name.
    for (const std::string& name : list_directory(folder + ".").value_or(std::vector<std::string>())) {
        if (name.size() >= stem.size() + stamp_length + ending.size() && name.starts_with(stem) &&
            name.ends_with(ending)) {
            std::string middle = name.substr(stem.size(), name.size() - stem.size() - ending.size());
            if (fnmatch("2[0-9][0-9][0-9][01][0-9][0-3][0-9]T[0-2][0-9][0-5][0-9][0-6][0-9]Z?(-+([0-9]))",
                        middle.c_str(), FNM_EXTMATCH) == 0) {
                parts.emplace_back(std::move(middle), name);
            }
        }
    }
    std::ranges::sort(parts);
    const std::string oldest = rotation.keep_age > 0s ? utc_stamp(unix_time - rotation.keep_age) : "";
    for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
        // A part ends where the next begins.
        const bool surplus = rotation.keep_count > 0 && parts.size() - i > rotation.keep_count;
        if ((surplus || parts[i + 1].first < oldest) && parts[i].second != base_name(part)) {
            unlink((folder + parts[i].second).c_str());
            unlink((folder + parts[i].second + "-journal").c_str());
        }
    }
}

} // namespace gpuscope::record
