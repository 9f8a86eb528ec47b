#pragma once

#include <functional>

#include "model/recording.hpp"
#include "store/writer.hpp"

namespace gpuscope::store {

/// What a source knows once it has given all its samples.
struct Remainder {
    RecordingInfo info;
    std::vector<Step> steps;
    std::function<Result<void>(const TraceVisitor&)> read_trace; ///< may be null
    std::shared_ptr<Recording> stacks;                           ///< whose stacks are copied; may be null
};

/// Gives its samples to the visitor. Their `anchor` is the recording's start.
using Source = std::function<Result<Remainder>(const Recording::Visitor&)>;

/// Writes all of a source, in bounded memory, to a recording that is not published yet.
Result<Writer> write_recording(const std::string& path, IfExists if_exists, const Source& source);

/// All that can be read of a recording, however damaged. If some cannot, it says so and is not complete.
Source salvaged(const std::string& path);

} // namespace gpuscope::store
