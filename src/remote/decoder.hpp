#pragma once

#include <string_view>

#include "model/sample.hpp"

namespace gpuscope::remote {

/// Turns the lines that a host's program prints into samples. The lines are untrusted.
class Decoder {
public:
    enum class Outcome : std::uint8_t { nothing_new, new_sample, invalid };

    virtual ~Decoder() = default;

    /// Brings `sample` up to date, apart from its own time. It is whole after every line. `time` is when the line came.
    virtual Outcome take(std::string_view line, Instant time, Sample& sample) = 0;
    /// When the host should be sent an empty line, which asks it for more.
    [[nodiscard]] virtual Instant next_request() const { return never; }
    virtual void requested() {}
};

} // namespace gpuscope::remote
