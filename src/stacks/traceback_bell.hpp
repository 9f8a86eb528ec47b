#pragma once

#include <string>

#include "platform/file.hpp"
#include "platform/poll_set.hpp"

namespace gpuscope::stacks {

/// Python opens its source files to print a traceback, and hardly ever otherwise. So the opening of a job's script
/// wakes us at the moment when an exception can be read, at no cost to a job that raises none.
class TracebackBell {
public:
    void add_script(const std::string& path);
    void watch(PollSet& poll) const;
    /// Whether a script has been opened since the last call.
    bool has_rung(const PollSet& poll);
    /// Takes the time that answering it took. A job that keeps opening its script is then not heard for a while.
    void pay(Duration cost);

private:
    Descriptor events_;
    Instant paid_at_; ///< when the answers so far will have been earned
};

} // namespace gpuscope::stacks
