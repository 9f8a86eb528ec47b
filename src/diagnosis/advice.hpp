#pragma once

#include <cstdint>
#include <string>

#include "model/frameworks.hpp"

namespace gpuscope {

enum class Topic : std::uint8_t {
    compute,
    tensor_cores,
    bandwidth,
    busy,
    underfilled,
    launch,
    transfer,
    full_link,
    pageable,
    communication,
    cpu_work,
    cpu_workers,       ///< the work is in helper processes already
    cpu_bound_workers, ///< and they have all the cores that there are
    use_a_gpu,
    storage,
    sleep,
    spin,
    more_cpus,
    reach_gpu,
    use_all_gpus,
    growth,
    less_memory,
    pool,
    host_memory,
    time_limit,
    own_gpu,
    split,
    stall,
    single_precision,
    one_process,
};

/// What to do: the general remedy, then the calls and settings of the framework that is loaded, then Slurm's.
std::string advice_on(Topic topic, Frameworks loaded, bool under_slurm);

/// "PyTorch": the one that advice is given for. Empty if none is known.
std::string_view framework_name(Frameworks loaded);

} // namespace gpuscope
