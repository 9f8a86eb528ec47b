#pragma once

#include "support/memory_recording.hpp"

namespace gpuscope::test {

/// One of tests/data/captures, as the recorder would have kept it.
class CapturedRecording : public MemoryRecording {
public:
    /// It keeps every `stride`th of the 10 Hz samples, the first and the last, and averages GPM over the others.
    CapturedRecording(const std::string& name, int stride, bool has_gpm);

    Result<void> read(Instant from, Instant to, const Visitor& visit) override;

private:
    std::vector<Sample> samples_;
};

} // namespace gpuscope::test
