#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/frame.hpp"

namespace gpuscope::record {

/// Reads the output of R's `Rprof(line.profiling = TRUE)`, line by line.
class RprofParser {
public:
    /// Without its source, R knows a function only by its name. This name is one of the user's.
    void add_own_function(std::string_view name);
    /// The stack of a sample, the outermost frame first. It is empty for any other line, and for a sample that was
    /// taken in one of the R package's own functions.
    std::vector<Frame> take(std::string_view line);

private:
    /// Fills in the file and line from a word such as "2#14".
    void locate(Frame& frame, std::string_view word) const;

    std::map<int, std::string> files_;
    std::set<std::string, std::less<>> own_functions_;
};

} // namespace gpuscope::record
