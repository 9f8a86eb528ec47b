#pragma once

// The process that times copies to and from one GPU: the only one of ours that creates a CUDA context. There is one
// for each GPU, as most jobs have, so a GPU that hangs or crashes takes no other with it.
//
// It gets a CopierSetup and then CopierOrders, and answers each with one CopierAnswer.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "model/bandwidth.hpp"
#include "platform/wire.hpp"

namespace gpuscope::cuda {

inline constexpr const char* copier_role = "gpuscope-copy";

struct CopierSetup {
    std::string uuid;       ///< of a GPU or a MIG slice
    std::string local_cpus; ///< as in sysfs: 0-15,32-47
    std::size_t copy_bytes = 0;
};

/// After `start` and `measure` it copies on until the next order, so that the GPUs' spans overlap whatever the timing.
struct CopierOrder {
    enum class Action : std::uint8_t { start, measure, rest };

    Action action = Action::rest;
    CopyKind kind;
    Duration span{}; ///< how long to copy before answering
};

struct CopierAnswer {
    Reading bytes_per_second; ///< to `measure`
    Reading allowed_cpus;     ///< to the setup
    Reading near_cpus;
    std::optional<Failure> failure; ///< It has ended.
};

[[noreturn]] void copier_main();

} // namespace gpuscope::cuda
