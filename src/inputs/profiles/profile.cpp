#include "inputs/profiles/profile.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "inputs/profiles/as_recording.hpp"
#include "model/command_line.hpp"
#include "platform/input_file.hpp"

namespace gpuscope::profiles {
namespace {

constexpr std::size_t most_files = 1024;
constexpr std::uintmax_t most_file_bytes = std::uintmax_t{64} << 30U;

enum class Format : std::uint8_t { none, pytorch, nsight, nsight_report, packed_nsight };

Format format_of(const std::string& path) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error) || path.ends_with(".gpuscope")) {
        return Format::none;
    }
    if (path.ends_with(".nsys-rep") || path.ends_with(".qdrep")) {
        return Format::nsight_report;
    }
    std::string start(std::size_t{1} << 16U, '\0');
    start.resize(InputFile::open(path).and_then([&](InputFile file) { return file.read(start); }).value_or(0));
    if (constexpr std::string_view sqlite = "SQLite format 3"; start.starts_with(sqlite)) {
        if (read_file(path, sqlite.size()) != sqlite) {
            return contains(start, "StringIds") ? Format::packed_nsight : Format::none;
        }
        return is_nsight_export(path) ? Format::nsight : Format::none;
    }
    const std::size_t first = start.find_first_not_of(" \t\r\n\uFEFF");
    const bool is_json = first != std::string::npos && (start[first] == '{' || start[first] == '[');
    const auto has_key = [&](std::string_view key) { return contains(start, formatted("\"{}\"", key)); };
    return is_json && (has_key("traceEvents") || has_key("deviceProperties") || (has_key("ph") && has_key("pid")))
               ? Format::pytorch
               : Format::none;
}

/// An .nsys-rep counts only where the folder has nothing that can be read.
std::vector<std::string> profiles_in(const std::string& folder, std::size_t most) {
    std::vector<std::string> readable;
    std::vector<std::string> others;
    for (const std::string& name : list_directory(folder).value_or(std::vector<std::string>())) {
        const std::string path = formatted("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
        if (const Format format = readable.size() < most ? format_of(path) : Format::none; format != Format::none) {
            (format < Format::nsight_report ? readable : others).push_back(path);
        }
    }
    return readable.empty() ? others : readable;
}

Result<void> read_one(const std::string& path, Collection& collection) {
    const Format format = format_of(path);
    if (format == Format::none) {
        return fail(formatted("{} is not a profile, but other files that were given are.", path),
                    "Give profiles, logs and recordings separately.");
    }
    if (format == Format::nsight_report) {
        const std::string exported = shell_quoted(path.substr(0, path.rfind('.')) + ".sqlite");
        return fail(formatted("{} is in Nsight Systems' own format, which only that program can read.", path),
                    formatted("Export it with `nsys export --type sqlite --output {0} {1}`, and then give {0}.",
                              exported, shell_quoted(path)));
    }
    if (format == Format::packed_nsight) {
        return fail(formatted("{} is a compressed SQLite file.", path), "Unpack it first, with gunzip.");
    }
    if (std::error_code error; std::filesystem::file_size(path, error) > most_file_bytes) {
        return fail(formatted("{} is larger than {} GiB.", path, most_file_bytes >> 30U), "Profile fewer iterations.");
    }
    collection.files.push_back({.path = path});
    RETURN_IF_FAILED(format == Format::pytorch ? read_pytorch_trace(collection) : read_nsight_export(collection));
    return collection.close_file();
}

/// Drops the files in which no GPU did anything. Fails if that leaves none.
Result<void> keep_those_with_gpu_work(Collection& collection) {
    const auto has_none = [](const ProfileFile& file) {
        // Launches without any kernel show that the kernels were not recorded.
        return file.of_gpus.empty() ||
               (!file.has_kernels && std::ranges::any_of(file.threads, &ProfileFile::Thread::launches));
    };
    if (std::ranges::all_of(collection.files, has_none)) {
        const ProfileFile& file = collection.files.front();
        return fail(formatted("{} has no GPU kernels.", file.path),
                    "If the job uses a GPU, profile it with `ProfilerActivity.CUDA` among torch.profiler's "
                    "`activities`, or with `nsys profile --trace cuda,nvtx`.");
    }
    std::vector<std::string> names;
    for (const ProfileFile& file : collection.files) {
        if (has_none(file)) {
            names.emplace_back(base_name(file.path));
        }
    }
    if (std::erase_if(collection.files, has_none) > 0) {
        collection.notes.push_back(formatted("Files without GPU work are left out: {}.", first_few(names, 3)));
    }
    return {};
}

} // namespace

bool is_profile(const std::string& path) {
    if (!is_folder(path)) {
        return format_of(path) != Format::none;
    }
    const std::vector<std::string> names = list_directory(path).value_or(std::vector<std::string>());
    return std::ranges::none_of(names, [](const std::string& name) { return name.ends_with(".gpuscope"); }) &&
           !profiles_in(path, 1).empty();
}

Result<store::Remainder> read(const std::vector<std::string>& paths, const Recording::Visitor& visit) {
    std::vector<std::string> files;
    for (const std::string& path : paths) {
        std::ranges::move(is_folder(path) ? profiles_in(path, most_files + 1) : std::vector{path},
                          std::back_inserter(files));
    }
    if (files.empty() || files.size() > most_files) {
        return fail(formatted("{} has {} profiles.", paths.front(),
                              files.empty() ? "no" : formatted("more than {}", most_files)),
                    formatted("Give the files of 1 to {} ranks.", most_files));
    }
    auto sorter = EventSorter::create();
    RETURN_IF_FAILED(sorter);
    Collection collection(std::move(*sorter));
    for (const std::string& file : files) {
        RETURN_IF_FAILED(read_one(file, collection));
    }
    RETURN_IF_FAILED(keep_those_with_gpu_work(collection));
    return as_recording(std::move(collection), visit);
}

} // namespace gpuscope::profiles
