#include "cli/controller.hpp"

#include <array>
#include <csignal>
#include <filesystem>

#include <unistd.h>

#include "base/text.hpp"
#include "cli/output.hpp"
#include "platform/clock.hpp"
#include "present/json/json.hpp"

namespace gpuscope::cli {
namespace {

/// A driver that hangs must not keep someone's console waiting.
constexpr Duration driver_timeout = 3s;
/// The parent's forked workers hold its end of the pipe too, so its death has to be looked for.
constexpr Duration parent_period = 1s;
/// As a shell gives it after Ctrl-C.
constexpr int interrupted_status = 128 + SIGINT;

std::string absolute(const std::string& path) {
    std::error_code error;
    const std::filesystem::path whole = std::filesystem::absolute(path, error);
    return error ? path : whole.string();
}

} // namespace

Controller::Controller() : parent_(getppid()), start_deadline_(now() + driver_timeout) {}

void Controller::watch(PollSet& poll) const {
    poll.watch(STDIN_FILENO);
    poll.wake_by(reported_start_ ? now() + parent_period : start_deadline_);
}

bool Controller::advance(const PollSet& poll, record::Recorder& recorder, const std::string& marks_path) {
    if (!reported_start_ && (recorder.driver_answered() || now() >= start_deadline_)) {
        reported_start_ = true;
        std::ignore = print(control_line("started", {{"path", absolute(recorder.path())}, {"marks_path", marks_path}}));
    }
    if (getppid() != parent_) {
        recorder.note("The program that started this recording ended without stopping it.");
        return false;
    }
    if (!poll.ready(STDIN_FILENO)) {
        return true;
    }
    std::array<char, 8> word{};
    if (const ssize_t size = read(STDIN_FILENO, word.data(), word.size()); size > 0) {
        status_ = parse_number<std::uint8_t>(trim({word.data(), static_cast<std::size_t>(size)}));
    }
    return false;
}

record::Ending Controller::ending(Instant time) const {
    return {time, status_, status_ == interrupted_status ? std::optional(SIGINT) : std::nullopt};
}

void Controller::ask_for(const std::map<std::string, std::string>& variables) {
    for (const auto& [name, value] : variables) {
        std::ignore = print(control_line("variable", {{"name", name}, {"value", value}}));
    }
}

void Controller::warn(const std::string& message) {
    std::ignore = print(control_line("warning", {{"message", message}}));
}

void Controller::report_end(const Result<std::string>& path) {
    std::ignore = print(path ? control_line("finished", {{"path", absolute(*path)}})
                             : control_line("failed", {{"message", path.error().message()}}));
}

} // namespace gpuscope::cli
