#pragma once

// Samples as lines of text, which `gpuscope stream` writes and `--hosts` reads. The two ends may be different releases.
// docs/reference/hosts.md describes the format.

#include <optional>
#include <string>
#include <vector>

#include "remote/decoder.hpp"

namespace gpuscope::remote {

/// Raise it only for a change that an older reader would misread. New keys, metrics and kinds of line are skipped.
inline constexpr int stream_format = 1;
/// The first line is this, a space and the format.
inline constexpr std::string_view stream_greeting = "gpuscope-stream";

class StreamWriter {
public:
    /// The lines before the first sample.
    static std::string opening();
    /// The lines for the next sample. They hold only what has changed.
    std::string text_of(Sample sample);

private:
    std::optional<Sample> described_;
    std::vector<Reading> sent_;
};

/// Where each value on a line of readings belongs. A metric that this release does not know has no place.
struct StreamColumns {
    std::vector<std::optional<HostMetric>> host;
    std::vector<std::optional<GpuMetric>> gpu;
    std::vector<std::optional<ProcessMetric>> process;
};

/// For the lines after the greeting.
class StreamDecoder : public Decoder {
public:
    Outcome take(std::string_view line, Instant time, Sample& sample) override;

private:
    StreamColumns columns_;
    std::optional<Sample> described_; ///< until its readings come
    bool has_description_ = false;
};

} // namespace gpuscope::remote
