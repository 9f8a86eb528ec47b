#include "record/rprof.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope::record {
namespace {

/// As a frame's `library`, it makes a function the user's own.
constexpr std::string_view global_environment = ".GlobalEnv";
constexpr std::size_t most_r_names = 10'000;
constexpr std::size_t longest_r_name = 4096;

/// These only evaluate their caller's code. R reports a line of that code as if it were in them.
constexpr std::string_view evaluators =
    "gs_record gs_step eval evalq eval.parent local source sys.source withVisible force system.time try tryCatch "
    "tryCatchList tryCatchOne doTryCatch withCallingHandlers withRestarts withRestartList withOneRestart "
    "doWithOneRestart suppressWarnings suppressMessages";
constexpr std::string_view package_functions =
    "gs_start gs_stop gs_wait gs_mark gs_begin gs_end end_from update_profile end_profile stop_early";

std::string_view without_package(std::string_view function) {
    return function.substr(function.rfind(':') + 1);
}

/// R evaluates an argument when it is first used, and reports its line as if that were in the function that uses it.
void return_lines_to_callers(std::vector<Frame>& frames) {
    Frame caller;
    for (Frame& frame : frames) {
        if (frame.line > 0 && frame.line == caller.line && frame.file == caller.file) {
            frame = {.language = Language::r, .function = frame.function};
        } else if (frame.line > 0) {
            if (frame.function.empty()) {
                frame.function = frame.file == caller.file ? caller.function : "<top level>";
            }
            caller = frame;
        }
    }
    std::erase_if(frames, [](const Frame& frame) { return frame.function.empty(); });
}

} // namespace

void RprofParser::add_own_function(std::string_view name) {
    if (own_functions_.size() < most_r_names && name.size() <= longest_r_name) {
        own_functions_.emplace(name);
    }
}

void RprofParser::locate(Frame& frame, std::string_view word) const {
    const std::string file = find_value(files_, parse_number<int>(take_until(word, '#')).value_or(0)).value_or("");
    if (file.empty() || file == "<text>") { // Many pieces of the user's code have such a name, so a line means nothing.
        frame.library = global_environment;
    } else {
        frame.file = file;
        frame.line = std::max(parse_number<int>(word).value_or(0), 0);
    }
}

std::vector<Frame> RprofParser::take(std::string_view line) {
    if (constexpr std::string_view mark = "#File "; line.starts_with(mark)) {
        line.remove_prefix(mark.size());
        const auto number = parse_number<int>(take_until(line, ':'));
        if (number && files_.size() < most_r_names) {
            files_[*number] = trim(line.substr(0, longest_r_name));
        }
        return {};
    }
    if (line.starts_with("line profiling:")) { // Rprof has been started again, and numbers its files anew.
        files_.clear();
        return {};
    }
    // The innermost function comes first, and before each name stands the place in it: 1#3 "f" 1#9 "g"
    std::vector<Frame> frames;
    while (!line.empty()) {
        Frame frame{.language = Language::r};
        if (!line.starts_with('"')) {
            const std::string_view place = take_until(line, ' ');
            if (!contains(place, "#")) {
                return {};
            }
            locate(frame, place);
        }
        std::string_view name;
        if (line.starts_with('"')) { // A name may hold spaces and quotes, as in "x[["a"]]".
            const std::size_t end = line.find("\" ", 1);
            if (end == std::string_view::npos) {
                return {};
            }
            name = line.substr(1, end - 1);
            line.remove_prefix(end + 2);
        }
        if (is_one_of(without_package(name), package_functions)) {
            return {};
        }
        frame.function = is_one_of(without_package(name), evaluators) ? "" : name;
        if (frame.file.empty() && own_functions_.contains(frame.function)) {
            frame.library = global_environment;
        }
        frames.push_back(std::move(frame));
    }
    std::ranges::reverse(frames);
    return_lines_to_callers(frames);
    return frames;
}

} // namespace gpuscope::record
