#pragma once

// What the error and the status of a process mean.

#include "model/reading.hpp"
#include "model/stacks.hpp"

namespace gpuscope::deaths {

bool has_failed(const ProcessEnd& end);
/// Its error says only that another process has failed or gone.
bool blames_another(const ProcessEnd& end);
/// It has an error that is neither that nor an answer to a signal.
bool has_own_error(const ProcessEnd& end);
/// It gave up waiting for something.
bool has_timed_out(const ProcessEnd& end);
bool lacked_host_memory(const ProcessEnd& end);
/// Its error is one of CUDA or NCCL.
bool speaks_of_gpu(const ProcessEnd& end);
bool is_crash(int signal);
/// The signal that killed it, or that Python turned into its exception. 0 if there was none.
int signal_of(const ProcessEnd& end);
/// "KeyError: 'cat'", in one line of a few hundred characters at most, with no full stop. Empty if it has none.
std::string error_line(const ProcessEnd& end);

/// What a framework says when a GPU's memory does not suffice. Each tells only some of it.
struct FailedAllocation {
    Reading asked_bytes;
    Reading free_bytes;
    Reading total_bytes;
    Reading process_bytes; ///< all that the process held
    Reading tensor_bytes;
    Reading cache_bytes;
    Reading limit_bytes; ///< that the program has set for itself
};

/// None unless that is its error.
std::optional<FailedAllocation> failed_allocation(const ProcessEnd& end);

} // namespace gpuscope::deaths
