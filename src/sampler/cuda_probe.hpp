#pragma once

#include <memory>
#include <optional>

#include "base/time.hpp"
#include "model/properties.hpp"
#include "platform/helper.hpp"
#include "platform/poll_set.hpp"

namespace gpuscope {

/// Runs the CUDA helper once, under a time limit, without blocking.
class CudaProbe {
public:
    /// Does nothing the second time, unless the machine was not ready a while ago.
    void start(Instant time, Duration timeout);

    void watch(PollSet& poll) const;
    /// True when the answer has just come.
    bool advance(const PollSet& poll, Instant time);

    [[nodiscard]] bool running() const { return helper_.has_value(); }
    /// Null until it has ended.
    [[nodiscard]] const std::shared_ptr<const CudaInventory>& inventory() const { return inventory_; }

private:
    std::optional<Helper> helper_;
    Instant deadline_;
    std::shared_ptr<const CudaInventory> inventory_;
};

} // namespace gpuscope
