#pragma once

// A host that has nvidia-smi, but no gpuscope.

#include <string>
#include <vector>

#include "remote/decoder.hpp"

namespace gpuscope::remote {

/// The commands for the host's /bin/sh. They print the GPUs and the processes at once, and again for each line that
/// they are sent. Starting nvidia-smi costs as much as a hundred readings, so with an `interval`, one that keeps
/// running prints the GPUs' load in between. All ends when the input does.
std::string smi_script(std::optional<Duration> interval);

/// For what that script prints.
class SmiDecoder : public Decoder {
public:
    explicit SmiDecoder(Duration interval) : interval_(interval) {}

    Outcome take(std::string_view line, Instant time, Sample& sample) override;
    [[nodiscard]] Instant next_request() const override;
    void requested() override { is_asking_ = true; }

private:
    Outcome take_load(std::string_view row, Instant time, Sample& sample);

    Duration interval_;
    std::vector<std::string> listing_; ///< the lines of the one that is arriving
    bool is_asking_ = true;
    Instant listed_at_;
    Instant read_at_;
    Instant list_at_; ///< when the processes should be listed again
};

} // namespace gpuscope::remote
