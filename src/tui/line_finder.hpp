#pragma once

#include "diagnosis/lines/profile.hpp"
#include "model/thread_use.hpp"
#include "platform/helper.hpp"
#include "platform/poll_set.hpp"
#include "sampler/options.hpp"

namespace gpuscope::tui {

inline constexpr const char* lines_role = "gpuscope-why";

/// Which lines of code cost GPU time: in a running process, or with a `pid` of 0 in a recording.
struct LinesQuestion {
    int pid = 0;
    SamplerOptions sampler;
    Duration duration{};
    std::vector<std::string> files;
    std::optional<Duration> from;
    std::optional<Duration> to;
};

/// A cause that has a line of code, in words.
struct FoundCause {
    std::string title;
    std::vector<std::string> tags;
    gpuscope::Frame location;
    std::string inside;
    std::string evidence;
    std::string advice;
};

struct FoundLines {
    double seconds = 0; ///< that were looked at; 0 after a failure
    bool has_stacks = false;
    bool without_gpu = false;       ///< The job used none.
    std::string directory;          ///< the job's
    std::vector<FoundCause> causes; ///< the costliest first
    std::vector<Hotspot> hotspots;  ///< that none of them explains
    std::vector<std::string> notes;
    std::vector<ThreadUse> threads; ///< only where there are no stacks
};

/// What the page "why" shows of lines.
struct ShownLines {
    std::string subject;             ///< "python (PID 12)"
    std::optional<FoundLines> found; ///< none until the first answer
};

/// Has a helper process answer one question at a time, so that the screen waits neither for a job nor for a disk.
class LineFinder {
public:
    LineFinder() = default;
    LineFinder(const LineFinder&) = delete;
    LineFinder& operator=(const LineFinder&) = delete;
    ~LineFinder() { dismiss(); }

    /// Until the answer comes, the last one stays.
    void ask(const std::string& subject, const LinesQuestion& question);
    /// Stops the helper, and forgets its answers.
    void close();
    void watch(PollSet& poll) const;
    /// True if an answer has come.
    bool advance(const PollSet& poll);

    [[nodiscard]] bool is_asking() const { return helper_.has_value(); }
    /// Null while it is closed.
    [[nodiscard]] const ShownLines* shown() const { return shown_ ? &*shown_ : nullptr; }

private:
    void dismiss();

    std::optional<Helper> helper_;
    std::optional<ShownLines> shown_;
};

} // namespace gpuscope::tui
