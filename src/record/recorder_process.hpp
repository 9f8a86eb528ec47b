#pragma once

#include <functional>

#include "platform/helper.hpp"
#include "record/plan.hpp"

namespace gpuscope::record {

inline constexpr const char* recorder_role = "gpuscope-record";

/// A recorder in a process of its own, so that neither a crash nor a slow file system can block its parent.
/// If the parent dies, it commits what it has and stops; the recording is then incomplete.
class RecorderProcess {
public:
    /// Without a marks file in the plan, the recorder makes its own. With a `summary_columns` above 0, it ends by
    /// sending the table of steps for a terminal that wide.
    static Result<RecorderProcess> start(Plan plan, int summary_columns = 0, bool colour = false);
    RecorderProcess(RecorderProcess&&) = default;
    RecorderProcess& operator=(RecorderProcess&&) = default;
    ~RecorderProcess() { helper_.release(); }

    /// Ready when there is news; -1 once it has stopped.
    [[nodiscard]] int fd() const { return stopped_ ? -1 : helper_.channel().fd(); }
    /// When `fd` is ready. After `failed` and `finished` it has stopped.
    News receive();
    /// Asks it to finish, and does not wait.
    void finish(const Ending& ending);
    /// After `finish`: passes on the news until it has stopped. If it falls silent for some seconds, it is left to
    /// finish alone, and the last news says so.
    void wait(const std::function<void(const News&)>& take);
    /// After the news `finished`. Empty if none comes within some seconds.
    [[nodiscard]] std::string summary() const;

private:
    explicit RecorderProcess(Helper helper) : helper_(std::move(helper)) {}

    Helper helper_;
    std::string path_;
    bool stopped_ = false;
};

/// The process's main function. `summarise` gives the table of steps for a file, a width, and colour or none.
[[noreturn]] void recorder_main(const std::function<std::string(const std::string&, int, bool)>& summarise);

} // namespace gpuscope::record
